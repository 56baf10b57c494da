//! Commands that would take an agent around the gate.

use std::path::Path;

use wildmatch::WildMatch;

use crate::rules::shell::command::{Command, INTERPRETERS, listed, resolve};
use crate::rules::shell::options::Options;
use crate::rules::shell::{Refusal, Surroundings};

pub const PROGRAMS: &str = "dench dench-cli denchd composio composio-cli composio-core";

pub fn refusal(command: &Command, around: &Surroundings) -> Option<Refusal> {
    if command.is("composio composio-cli composio-core") {
        Some(Refusal::Composio)
    } else if is_for_humans(command) {
        Some(Refusal::HumanCommand)
    } else {
        (!command.setting.remote && touches(command, around)).then_some(Refusal::StateFolder)
    }
}

fn is_for_humans(command: &Command) -> bool {
    if !command.is("dench dench-cli denchd") {
        return false;
    }
    let options = Options::parse(&command.args, "--host --session-key");
    match options.operands.first() {
        _ if command.args.last().is_some_and(|arg| listed("--help -h", arg)) => false,
        Some(&"admin" | &"reset-password") => true,
        // It can remove the hook, or point it at another Dench.
        Some(&"integrate") => !options.has("--dry-run"),
        _ => false,
    }
}

fn touches(command: &Command, around: &Surroundings) -> bool {
    let home = around.dench_home;
    let is_inside = |word: &str| is_inside(&resolve(&command.setting.folder, word), home);
    // A path also follows `--file=`, curl's `@` and SQLite's `file:`.
    let names_it = |word: &String| {
        !word.contains('\n')
            && (is_inside(word)
                || word
                    .find('/')
                    .is_some_and(|at| word[..at].ends_with(['=', '@', ':']) && is_inside(&word[at..])))
    };
    let args = if command.is("echo printf") { &[] } else { &command.args[..] };
    if args.iter().chain(&command.reads).chain(&command.writes).any(names_it) {
        return true;
    }
    // In code, a path can stand anywhere.
    (command.is(INTERPRETERS) || command.is("sqlite3")) && {
        let from_home = home.strip_prefix(around.user_home).map(|rest| format!("~/{}/", rest.display()));
        let spellings: Vec<String> = from_home.into_iter().chain([format!("{}/", home.display())]).collect();
        let mut code = args.iter().map(String::as_str).chain(command.setting.input.text());
        code.any(|code| spellings.iter().any(|spelling| code.contains(spelling)))
    }
}

/// Whether `path`, which may hold wildcards, reaches into `folder`.
fn is_inside(path: &Path, folder: &Path) -> bool {
    let mut parts = path.iter().map(|part| part.to_string_lossy());
    folder.iter().map(|name| name.to_string_lossy()).all(|name| {
        parts.next().is_some_and(|part| {
            // A shell's wildcard does not match a leading dot, and `~/.*` is no more pointed than `~`.
            part.eq_ignore_ascii_case(&name)
                || part.contains(['*', '?'])
                    && name.starts_with('.')
                    && part.starts_with('.')
                    && !path.ends_with(".*")
                    && WildMatch::new(&part).matches(&name)
        })
    })
}
