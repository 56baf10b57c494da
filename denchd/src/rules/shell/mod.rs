//! Decides whether a shell command needs a human, without running any of it.
//!
//! `read` turns the text into the simple commands that it would run, and `judge` holds each of them
//! against the owner's patterns and the built-in rules in `judge/rules.txt`.

mod command;
mod judge;
mod options;
mod quoting;
mod read;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::Path;

pub use judge::OwnerPatterns;

/// The longest command that is read. Agents write whole files through here-documents.
pub const MAX_COMMAND_BYTES: usize = 1 << 20;

/// What the command's meaning depends on, beyond its text.
pub struct Surroundings<'a> {
    pub folder: &'a Path,
    pub user_home: &'a Path,
    pub dench_home: &'a Path,
    /// The git branch checked out in a folder. Asked only about a push that names no branch.
    pub branch_in: &'a dyn Fn(&Path) -> Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Pass,
    /// Needs a human's approval. Holds the first finding for each trigger.
    Ask(Vec<Finding>),
    /// No approval can unlock it.
    Refuse(Refusal),
}

#[derive(Debug, PartialEq)]
pub struct Finding {
    pub trigger: Trigger,
    /// The simple command at fault, with its wrappers and quotes removed.
    pub command: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    Merge,
    History,
    Publish,
    Deploy,
    Infrastructure,
    Spend,
    Message,
    Data,
    HttpWrite,
    RemoteShell,
    Owner,
}

/// Says what a command does, after the command itself.
impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Merge => "merges or pushes to a main branch",
            Self::History => "overwrites or deletes a remote branch",
            Self::Publish => "publishes a package, image or release",
            Self::Deploy => "deploys",
            Self::Infrastructure => "changes infrastructure, secrets or access",
            Self::Spend => "moves money or changes billing",
            Self::Message => "sends outside email or messages",
            Self::Data => "may change remote data",
            Self::HttpWrite => "writes to an outside host",
            Self::RemoteShell => "may change another machine",
            Self::Owner => "matches a pattern that the workspace's owner added",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    HumanCommand,
    Composio,
    StateFolder,
}

/// The command is past a limit, so nothing can be said about it.
#[derive(Debug, PartialEq)]
pub enum TooComplex {
    Long,
    Nested,
    Laborious,
}

impl fmt::Display for TooComplex {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Long => write!(f, "the command is longer than {} MiB", MAX_COMMAND_BYTES >> 20),
            Self::Nested => write!(f, "the command nests more than {} levels deep", read::MAX_DEPTH),
            Self::Laborious => write!(f, "the command takes too much time or memory to read"),
        }
    }
}

pub fn classify(text: &str, around: &Surroundings, owner: &OwnerPatterns) -> Result<Verdict, TooComplex> {
    if text.len() > MAX_COMMAND_BYTES {
        return Err(TooComplex::Long);
    }
    let commands = read::commands(text, around, judge::has_rules_for)?;
    Ok(judge::verdict(&commands, around, owner))
}
