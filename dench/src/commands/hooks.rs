//! The hook that an agent runs before each shell command and at the start of a conversation.
//!
//! Agents let a command through when its hook crashes or is slow, so every failure here is a block.

use std::io::Read;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use clap::Args;
use proto::context::GetContext;
use proto::hooks::*;
use proto::{Code, Error, Named, Result, limits};
use serde_json::json;
use serde_json::value::RawValue;

use super::Exit;
use crate::client::{Client, work_tree};
use crate::output::{self, Render};

const INTRODUCTION: &str = "This project uses Dench for shared tasks, logging, outside tools and approvals. \
    Its MCP tools or the `dench` command reach it, and `dench skill` explains how.";

#[derive(Args)]
pub struct Flags {
    /// Whose hook input is on stdin
    #[arg(value_name = "AGENT")]
    harness: Harness,
    /// Marks a project's hook, so that it and the user's own share one approval
    #[arg(long)]
    project: bool,
    /// Block if there is no answer in this time; keep it below the agent's own limit
    #[arg(long, value_name = "MS", default_value_t = 15_000)]
    timeout_ms: u64,
}

/// The fields that Dench needs from any of the three dialects.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Input {
    hook_event_name: Option<String>,
    cwd: Option<PathBuf>,
    tool_name: Option<String>,
    tool_input: Option<Box<RawValue>>,
    command: Option<String>,
    workspace_roots: Vec<PathBuf>,
}

#[derive(serde::Deserialize)]
struct ToolInput {
    command: Option<String>,
}

enum Answer {
    Pass,
    Block(String),
    Context(String),
}

pub fn hook(flags: Flags, client: Result<Client>) -> Exit {
    let Flags { harness, timeout_ms, .. } = flags;
    let watchdog = move || {
        std::thread::sleep(Duration::from_millis(timeout_ms));
        let message = format!("Dench gave no answer in {timeout_ms} ms.");
        reply(harness, Err(Error::new(Code::DaemonUnavailable, message)));
        std::process::exit(0)
    };
    let outcome = std::panic::catch_unwind(AssertUnwindSafe(|| {
        std::thread::spawn(watchdog);
        answer(&flags, client)
    }));
    reply(harness, outcome.unwrap_or_else(|_| Err(Error::internal("The hook crashed."))));
    Exit::Done
}

/// Only the first reply is given, whether it is the answer or the watchdog's.
fn reply(harness: Harness, answer: Result<Answer>) {
    static REPLIED: Once = Once::new();
    let answer = answer.unwrap_or_else(|error| Answer::Block(blocked(&error.message, &error.next_actions())));
    REPLIED.call_once(|| {
        if let Some(reply) = in_dialect(harness, answer) {
            output::print(&(output::to_json(&reply) + "\n"));
        }
    });
}

fn answer(flags: &Flags, client: Result<Client>) -> Result<Answer> {
    let malformed = |cause: &dyn std::fmt::Display| {
        Error::invalid(format!("The hook's input is not what {} sends: {cause}.", flags.harness)).next(
            format!("Ask the human to update Dench and run `dench integrate {}`.", flags.harness.name()),
        )
    };
    let mut json = String::new();
    std::io::stdin()
        .take(limits::REQUEST as u64)
        .read_to_string(&mut json)
        .map_err(|cause| malformed(&cause))?;
    limits::within("hook's input", &json, limits::REQUEST - 1)?;
    let input: Input =
        serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(|cause| malformed(&cause))?;

    // Cursor may leave `cwd` empty, and runs the user's own hooks in its settings folder.
    let named = input.cwd.iter().chain(&input.workspace_roots).find(|folder| !folder.as_os_str().is_empty());
    let folder = std::path::absolute(named.map_or(Path::new("."), PathBuf::as_path))
        .map_err(|cause| malformed(&cause))?;
    let folder: PathBuf = folder.components().collect();
    let client = client.map(|mut client| {
        client.caller.folder = work_tree(&folder).display().to_string();
        client
    });

    let is_shell = input.tool_name.as_deref().is_none_or(|tool| matches!(tool, "Bash" | "Monitor"));
    let command = match (flags.harness, input.hook_event_name.as_deref()) {
        (Harness::Cursor, Some("sessionStart"))
        | (Harness::ClaudeCode | Harness::Codex, Some("SessionStart")) => {
            let context = client.and_then(|client| client.call(&GetContext {}));
            let briefing = context.map_or_else(|error| error.to_text(), |context| context.to_text());
            return Ok(Answer::Context(format!("{INTRODUCTION}\n{briefing}")));
        }
        (Harness::Cursor, None | Some("beforeShellExecution")) => input.command,
        (_, None | Some("PreToolUse")) if is_shell => {
            let tool_input = input.tool_input.as_ref().map_or("{}", |raw| raw.get());
            match serde_json::from_str::<ToolInput>(tool_input).map_err(|cause| malformed(&cause))?.command {
                // Monitor can also watch things that are not commands.
                None if input.tool_name.as_deref() == Some("Monitor") => return Ok(Answer::Pass),
                command => command,
            }
        }
        // Other events and tools, and Cursor running Claude Code's hooks beside its own.
        _ => return Ok(Answer::Pass),
    };
    let command = command.ok_or_else(|| malformed(&"it names no command"))?;
    if is_repair(&command) {
        return Ok(Answer::Pass);
    }
    check(&client?, ShellCommand { command, folder: folder.to_string_lossy().into() }, flags.project)
}

fn check(client: &Client, shell: ShellCommand, from_project: bool) -> Result<Answer> {
    let (user_home, dench_home) = (proto::home::user_home().unwrap_or_default(), client.home.root.clone());
    Ok(match client.call(&CheckCommand { shell, from_project, user_home, dench_home })? {
        Ruling::Pass => Answer::Pass,
        Ruling::Wait(approval) => {
            let why = approval.why.unwrap_or_default();
            let asks =
                approval.question.map(|question| format!(" The human asks: {question}")).unwrap_or_default();
            let message = format!("It needs approval {}, as {why}.{asks}", approval.id);
            Answer::Block(blocked(&message, &approval.next_actions))
        }
    })
}

/// The commands that mend Dench, which must pass even when nothing else can be checked.
fn is_repair(command: &str) -> bool {
    let words: Vec<_> =
        command.trim().split(' ').filter(|word| !["", "--json", "2>&1"].contains(word)).collect();
    let is_plain = |path: &str| path.chars().all(|c| c.is_alphanumeric() || "/._-~".contains(c));
    match words[..] {
        [program, "doctor"] | [program, "daemon", "start" | "status" | "restart" | "logs"] => {
            is_plain(program) && program.rsplit('/').next() == Some("dench")
        }
        _ => false,
    }
}

fn blocked(message: &str, next_actions: &[impl AsRef<str>]) -> String {
    let steps = next_actions.iter().map(|action| format!("\nnext: {}", action.as_ref()));
    proto::text::visible(&format!("Dench blocked this command. {message}{}", steps.collect::<String>()))
        .into()
}

/// To Claude Code and Codex a pass is silence, since "allow" would skip the user's own prompt.
/// Cursor, told to fail closed, takes silence for a failure.
fn in_dialect(harness: Harness, answer: Answer) -> Option<serde_json::Value> {
    Some(match (harness, answer) {
        (Harness::Cursor, Answer::Pass) => json!({ "permission": "allow" }),
        (Harness::Cursor, Answer::Block(reason)) => {
            json!({ "permission": "deny", "user_message": reason, "agent_message": reason })
        }
        (Harness::Cursor, Answer::Context(context)) => json!({ "additional_context": context }),
        (_, Answer::Pass) => return None,
        (_, Answer::Block(reason)) => json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason,
        } }),
        (_, Answer::Context(context)) => {
            json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": context } })
        }
    })
}
