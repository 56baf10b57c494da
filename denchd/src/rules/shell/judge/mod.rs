//! Holds each simple command against the rules.

mod aim;
mod database;
mod git;
mod hosts;
mod http;
mod off_limits;
mod pattern;
mod scripts;
mod table;

use wildmatch::WildMatch;

use self::pattern::Pattern;
use self::table::Section;
use super::command::{Command, listed};
use super::{Finding, Surroundings, Trigger, Verdict};

/// The owner's changes to the built-in rules. Each kind errs towards asking.
#[derive(Default)]
pub struct OwnerPatterns {
    /// Matched loosely, like the built-in rules.
    added: Vec<Pattern>,
    /// Matched against the whole command, so that an exempt push is not exempt with `--force` too.
    exempt: Vec<WildMatch>,
}

impl OwnerPatterns {
    pub fn add(&mut self, pattern: &str) {
        self.added.push(Pattern::new(pattern));
    }

    pub fn exempt(&mut self, pattern: &str) {
        let pattern = pattern.split_whitespace().collect::<Vec<_>>().join(" ");
        // A last `*` also stands for no more words.
        self.exempt.extend(pattern.strip_suffix(" *").map(WildMatch::new));
        self.exempt.push(WildMatch::new(&pattern));
    }

    fn exempts(&self, command: &Command) -> bool {
        let matches = |first| self.exempt.iter().any(|pattern| pattern.matches(&command.line(first)));
        matches(&command.program) || matches(&command.path)
    }
}

pub fn verdict(commands: &[Command], around: &Surroundings, owner: &OwnerPatterns) -> Verdict {
    if let Some(refusal) = commands.iter().find_map(|command| off_limits::refusal(command, around)) {
        return Verdict::Refuse(refusal);
    }
    let mut branches = git::Branches::new(around);
    let mut exempt: Vec<bool> = Vec::with_capacity(commands.len());
    let mut findings: Vec<Finding> = Vec::new();
    for command in commands {
        let is_exempt =
            command.setting.wrapper.is_some_and(|wrapper| exempt[wrapper]) || owner.exempts(command);
        exempt.push(is_exempt);
        branches.follow(command);
        if !is_exempt
            && let Some(trigger) = trigger(command, owner, &branches)
            && findings.iter().all(|finding| finding.trigger != trigger)
        {
            findings.push(Finding { trigger, command: command.line(&command.path) });
        }
    }
    if findings.is_empty() { Verdict::Pass } else { Verdict::Ask(findings) }
}

pub fn has_rules_for(program: &str) -> bool {
    table::mentions(program)
        || [database::CLIENTS, http::CLIENTS, scripts::RUNNERS, off_limits::PROGRAMS]
            .iter()
            .any(|programs| listed(programs, program))
}

fn trigger(command: &Command, owner: &OwnerPatterns, branches: &git::Branches) -> Option<Trigger> {
    if is_rehearsal(command) {
        return None;
    }
    if owner.added.iter().any(|pattern| pattern.matches(command)) {
        return Some(Trigger::Owner);
    }
    let sections = table::sections(command);
    if sections.contains(&Section::Harmless) {
        return None;
    }
    if let Some(uploads) = hosts::copies_outside(command) {
        return uploads.then_some(Trigger::Deploy).or(command.setting.remote.then_some(Trigger::RemoteShell));
    }
    let listed_trigger = sections.iter().find_map(|section| match section {
        Section::Asks(trigger) => Some(*trigger),
        Section::Migration => aim::is_outside(command).then_some(Trigger::Data),
        Section::Harmless | Section::Reads | Section::Utility => None,
    });
    let only_reads =
        command.is_wrapper || command.is(database::CLIENTS) || sections.contains(&Section::Reads);
    let changes_remote = command.setting.remote && !(only_reads && command.writes.is_empty());
    listed_trigger
        .or_else(|| git::trigger(command, branches))
        .or_else(|| database::writes_outside(command).then_some(Trigger::Data))
        .or_else(|| http::trigger(command))
        .or_else(|| scripts::trigger(command))
        .or(changes_remote.then_some(Trigger::RemoteShell))
}

/// Whether the command only asks for help or is a dry run.
fn is_rehearsal(command: &Command) -> bool {
    /// After one of these, `--help` is text.
    const TAKE_TEXT: &str = "-m --message -b --body -t --title -s --subject --notes --text --description \
        -d --data -o --push-option -c -e -H -A --comment";
    const REHEARSALS: &str = "--help -help --dry-run --dry_run --dryrun -dry-run --dry --what-if --dry-run=true \
        --dry-run=client --dry-run=server";
    // To these, any word after the first operand is data.
    if command.is("redis-cli valkey-cli") {
        return command.args == ["--help"];
    }
    let own = command.args.split(|arg| arg == "--").next().unwrap_or_default();
    // Elsewhere in a line `-h` names a host, and to these it never means help.
    let ends_in_help =
        command.args.last().is_some_and(|arg| arg == "-h") && !command.is("rsync shutdown chown ln");
    let cancelled =
        own.iter().any(|arg| listed("--no-dry-run --dry-run=false --dry-run=none --help=false", arg));
    let asked = own.iter().enumerate().any(|(at, arg)| {
        (listed(REHEARSALS, arg) || ends_in_help && at + 1 == command.args.len())
            && (at == 0 || !listed(TAKE_TEXT, &own[at - 1]))
            && own.get(at + 1).is_none_or(|next| next != "false")
    });
    asked && !cancelled || own == ["--version"]
}
