//! Rules on a shell command for an agent's hook. Only a risky command is sent to the session's host.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use proto::hooks::{AdmitCommand, CheckCommand, Effect, GetPatterns, Pattern, Ruling};
use proto::text::brief;
use proto::{Code, Error, Result};

use super::{Client, Selected};
use crate::rules::redact;
use crate::rules::shell::{self, Finding, OwnerPatterns, Refusal, Surroundings, Verdict};
use crate::tokens::digest;
use crate::workspace::{Proof, hooks};

/// How long a team host's patterns are used before it is asked again.
const PATTERNS_FRESH_FOR: Duration = Duration::from_secs(30);
const PATTERNS_PATIENCE: Duration = Duration::from_secs(3);
/// Up to here a command is read faster than it could be handed to another thread.
const SHORT_COMMAND_BYTES: usize = 1024;
/// How far apart the two hooks of one command can be.
const TWIN_WINDOW: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct HookState {
    /// By session, for team hosts only.
    patterns: parking_lot::Mutex<HashMap<String, (Instant, Vec<Pattern>)>>,
    /// An agent that has both the user's and a project's hook runs the two for each command. An
    /// approval that one has just spent is kept here for the other, or the command could never pass.
    owed_to_twin: tokio::sync::Mutex<HashMap<(String, bool), Instant>>,
}

pub async fn check(client: Client, request: CheckCommand) -> Result<Ruling> {
    let session = client.session(&client.scope()?).await;
    let patterns = match &session {
        Ok(session) => patterns(&client, session).await,
        Err(error) => Err(error.clone()),
    };
    let patterns = match patterns {
        Err(error) if lacks_session(&error) => every_known_addition(&client)?,
        patterns => patterns?,
    };
    let (CheckCommand { shell, from_project, .. }, verdict) = classify(request, patterns).await?;
    let why = match verdict {
        Verdict::Pass => return Ok(Ruling::Pass),
        Verdict::Refuse(refusal) => return Err(refused(refusal)),
        Verdict::Ask(findings) => explain(&findings),
    };
    let ruling =
        async { admit(&client, session?, AdmitCommand { shell, why: why.clone() }, from_project).await };
    ruling.await.map_err(|mut error| {
        error.message = format!("It needs a human's approval, as {why}. {}", error.message);
        error
    })
}

fn lacks_session(error: &Error) -> bool {
    matches!(error.code, Code::LoginRequired | Code::SessionAmbiguous | Code::AgentSessionInvalid)
}

async fn patterns(client: &Client, session: &Selected) -> Result<Vec<Pattern>> {
    let fetch =
        client.sessions.hosts.call(&session.host, Proof::Token(session.token.clone()), GetPatterns {});
    if session.host.is_local() {
        return fetch.await;
    }
    let cache = &client.sessions.hook.patterns;
    let known = cache.lock().get(&session.key).cloned();
    if let Some((_, fresh)) = known.clone().filter(|(at, _)| at.elapsed() < PATTERNS_FRESH_FOR) {
        return Ok(fresh);
    }
    let silent = |_| Err(Error::new(Code::HostUnreachable, format!("{} did not answer.", session.host)));
    let patterns = match (tokio::time::timeout(PATTERNS_PATIENCE, fetch).await.unwrap_or_else(silent), known)
    {
        // Work goes on through an outage; whatever needs approval still cannot get it.
        (Err(error), Some((_, stale))) if !lacks_session(&error) => stale,
        (fetched, _) => fetched?,
    };
    cache.lock().insert(session.key.clone(), (Instant::now(), patterns.clone()));
    Ok(patterns)
}

/// What applies without a session, so that logging out is no way around the owner's additions.
fn every_known_addition(client: &Client) -> Result<Vec<Pattern>> {
    let mut patterns = hooks::of_every_workspace(&client.sessions.hosts.local)?;
    patterns.extend(client.sessions.hook.patterns.lock().values().flat_map(|(_, patterns)| patterns.clone()));
    patterns.retain(|pattern| pattern.effect == Effect::Ask);
    Ok(patterns)
}

async fn classify(request: CheckCommand, patterns: Vec<Pattern>) -> Result<(CheckCommand, Verdict)> {
    let is_short = request.shell.command.len() <= SHORT_COMMAND_BYTES;
    let classify = move || {
        let mut owner = OwnerPatterns::default();
        for Pattern { effect, pattern, .. } in &patterns {
            match effect {
                Effect::Ask => owner.add(pattern),
                Effect::Exempt => owner.exempt(pattern),
            }
        }
        let around = Surroundings {
            folder: Path::new(&request.shell.folder),
            user_home: &request.user_home,
            dench_home: &request.dench_home,
            branch_in: &branch_in,
        };
        let verdict = shell::classify(&request.shell.command, &around, &owner).map_err(|limit| {
            Error::new(Code::TooLarge, format!("It cannot be checked: {limit}."))
                .next("Split it into simpler commands, and write long text with a file tool.")
        })?;
        Ok((request, verdict))
    };
    if is_short {
        classify()
    } else {
        tokio::task::spawn_blocking(classify).await.map_err(Error::internal)?
    }
}

/// Read from the files rather than asked of git, which a repository's own settings can make run anything.
fn branch_in(folder: &Path) -> Option<String> {
    let read = |file: &Path| {
        file.metadata().ok().filter(|about| about.is_file() && about.len() < 4096)?;
        std::fs::read_to_string(file).ok()
    };
    let tree = dench::client::work_tree(folder);
    let git = match read(&tree.join(".git")) {
        Some(link) => tree.join(link.strip_prefix("gitdir:")?.trim()),
        None => tree.join(".git"),
    };
    let head = read(&git.join("HEAD"))?;
    // A reftable repository keeps `.invalid` here, and the real branch elsewhere.
    Some(head.strip_prefix("ref: refs/heads/")?.trim().to_owned()).filter(|branch| branch != ".invalid")
}

async fn admit(
    client: &Client,
    session: Selected,
    request: AdmitCommand,
    from_project: bool,
) -> Result<Ruling> {
    let run = digest(&[&session.key, &request.shell.folder, &request.shell.command]);
    let mut owed = client.sessions.hook.owed_to_twin.lock().await;
    owed.retain(|_, since| since.elapsed() < TWIN_WINDOW);
    if owed.remove(&(run.clone(), from_project)).is_some() {
        return Ok(Ruling::Pass);
    }
    let ruling = client.sessions.hosts.call(&session.host, Proof::Token(session.token), request).await?;
    if matches!(ruling, Ruling::Pass) {
        owed.insert((run, !from_project), Instant::now());
    }
    Ok(ruling)
}

fn explain(findings: &[Finding]) -> String {
    let clause = |Finding { trigger, command }: &Finding| {
        format!("`{}` {trigger}", brief(&redact::credentials(command), 120))
    };
    findings.iter().map(clause).collect::<Vec<_>>().join(", and ")
}

fn refused(refusal: Refusal) -> Error {
    let (message, advice) = match refusal {
        Refusal::HumanCommand => {
            ("Only a human may run it.", "Ask the human to run it in their own terminal.")
        }
        Refusal::Composio => (
            "The Composio CLI goes around Dench's gate and log.",
            "Use `dench tool search` and `dench tool run`.",
        ),
        Refusal::StateFolder => {
            ("It touches Dench's own folder.", "Use Dench's commands; `dench doctor` checks the set-up.")
        }
    };
    Error::new(Code::DeniedByPolicy, message).next(advice)
}
