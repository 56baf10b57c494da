//! `dench integrate`: puts Dench into an agent's settings, and takes it out again.
//!
//! Every file's new text is worked out before any is written, so a file that cannot be read stops the whole.

mod disk;
mod json;
mod layout;
mod toml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dench::commands::integrate::SKILL;
use dench::output::{self, Render, Text};
use json::Theirs;
use layout::{Content, File};
use proto::home::{Home, variable};
use proto::hooks::{Harness, Integrate};
use proto::{Code, Error, Result};

const SKILL_MARK: &str = "<!-- Written by `dench integrate`. Delete this line to keep your own changes. -->";
/// A command beside its address would make an entry that the agent refuses.
const NAME_IS_TAKEN: &str = "It has a remote MCP server named \"dench\", which needs another name";
/// In [`Theirs`], stands for the file itself.
const WHOLE_FILE: &str = "";

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    request: Integrate,
    /// Where `dench` is
    #[arg(long)]
    program: PathBuf,
    /// A flag for the hook and the MCP server
    #[arg(long)]
    pass: Vec<String>,
    #[arg(long)]
    pub json: bool,
}

/// What the hook and the server need to find the daemon. One without a value is taken out of the server's
/// entry, or the two could end up at different daemons.
type Variables = [(&'static str, Option<String>); 2];

pub struct Setup {
    harness: Harness,
    project: Option<PathBuf>,
    user_home: PathBuf,
    home: Home,
    program: String,
    flags: Vec<String>,
    variables: Variables,
}

impl Setup {
    fn new(flags: &Flags) -> Result<Self> {
        let home = Home::from_environment()?;
        let user_home = proto::home::user_home().ok_or_else(|| {
            Error::new(Code::InvalidConfig, "HOME is not set.").next("Set HOME to a folder.")
        })?;
        let here = || std::env::current_dir().map_err(Error::internal);
        let project: Option<PathBuf> =
            flags.request.project.then(here).transpose()?.map(|here| dench::client::work_tree(&here).into());
        // An editor started from the desktop has neither the shell's PATH nor its variables. A project's files
        // are shared, and so can name neither.
        let own = |path: &Path| project.is_none().then(|| path.display().to_string());
        Ok(Self {
            harness: flags.request.harness,
            program: own(&disk::lasting_path(&flags.program)).unwrap_or("dench".into()),
            flags: flags.pass.clone(),
            variables: [
                ("DENCH_HOME", own(&home.root).filter(|_| home.root != user_home.join(".dench"))),
                ("DENCH_SOCKET", variable("DENCH_SOCKET").and(own(&home.socket))),
            ],
            project,
            user_home,
            home,
        })
    }

    fn base(&self) -> &Path {
        self.project.as_ref().unwrap_or(&self.user_home)
    }

    fn arguments(&self, command: &[&str]) -> Vec<String> {
        command.iter().map(|word| word.to_string()).chain(self.flags.iter().cloned()).collect()
    }
}

/// For each file that Dench is in, what was there first. Removal leaves those parts, even when empty.
type Receipts = BTreeMap<PathBuf, Theirs>;

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    ok: bool,
    dry_run: bool,
    files: Vec<Edit>,
    next_actions: Vec<&'static str>,
}

#[derive(serde::Serialize)]
struct Edit {
    path: PathBuf,
    purpose: &'static str,
    change: &'static str,
    /// None for no file.
    #[serde(skip)]
    old: Option<String>,
    #[serde(skip)]
    new: Option<String>,
}

pub fn run(flags: &Flags) -> Result<()> {
    let (setup, request) = (Setup::new(flags)?, &flags.request);
    let receipts_file = setup.home.root.join("integrations.json");
    // Without them, removal only tidies away a little more.
    let old_receipts: Receipts =
        disk::read(&receipts_file)?.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
    let mut receipts = old_receipts.clone();
    let plan = |file| plan(file, &setup, request.remove, &mut receipts);
    let files = layout::files(&setup).into_iter().map(plan).collect::<Result<Vec<_>>>()?;

    let changed: Vec<_> = files.iter().filter(|edit| edit.new != edit.old).collect();
    if !request.dry_run {
        if receipts != old_receipts {
            disk::write(&receipts_file, &output::to_json(&receipts), disk::PRIVATE)?;
        }
        let mode = if request.project { disk::SHARED } else { disk::PRIVATE };
        for Edit { path, new, .. } in &changed {
            match new {
                Some(text) => disk::write(path, text, mode)?,
                None => disk::delete(path, setup.base())?,
            }
        }
    }
    let next_actions = if changed.is_empty() || request.dry_run { Vec::new() } else { next_actions(request) };
    let report = Report { ok: true, dry_run: request.dry_run, files, next_actions };
    output::print(&if flags.json { output::to_json(&report) + "\n" } else { report.to_text() });
    Ok(())
}

fn plan(
    File { path, purpose, content }: File,
    setup: &Setup,
    remove: bool,
    receipts: &mut Receipts,
) -> Result<Edit> {
    let old = disk::read(&path)?;
    let whole = old.as_deref().unwrap_or_default();
    let (bom, text) = whole.split_at(whole.len() - whole.trim_start_matches('\u{feff}').len());
    let mut theirs = if remove { receipts.remove(&path).unwrap_or_default() } else { Theirs::new() };
    let edited = match (&content, remove) {
        (Content::Json(entries), false) => json::add(text, entries, &mut theirs),
        (Content::Json(entries), true) => json::remove(text, entries, &theirs),
        (Content::CodexConfig, false) => toml::add(text, setup),
        (Content::CodexConfig, true) => toml::remove(text),
        (Content::Skill, _) if old.is_some() && !text.contains(SKILL_MARK) => Ok(text.into()),
        (Content::Skill, false) => Ok(format!("{SKILL}\n{SKILL_MARK}\n")),
        (Content::Skill, true) => Ok(String::new()),
    };
    let edited = edited.map_err(|problem| {
        Error::new(Code::InvalidConfig, format!("Cannot edit {}: {problem}.", path.display()))
            .next("Repair that file and run this again. No file was changed.")
    })?;
    let new = match edited.trim().is_empty() {
        _ if edited == text => old.clone(),
        true if !theirs.contains(WHOLE_FILE) && !path.is_symlink() => None,
        true if matches!(content, Content::Json(_)) => {
            text.rsplit('}').next().map(|end| format!("{bom}{{}}{end}"))
        }
        _ => Some(format!("{bom}{edited}")),
    };
    // On a later run, what is found there may be Dench's own.
    let is_first_run = !(text.contains("dench") && receipts.contains_key(&path));
    if !remove && is_first_run && new != old && !matches!(content, Content::Skill) {
        theirs.extend(old.iter().map(|_| WHOLE_FILE.into()));
        receipts.insert(path.clone(), theirs);
    }
    let change = match (&old, &new) {
        _ if old == new => "unchanged",
        (None, _) => "created",
        (_, None) => "deleted",
        _ => "updated",
    };
    Ok(Edit { path, purpose, change, old, new })
}

fn next_actions(request: &Integrate) -> Vec<&'static str> {
    let mut actions = vec!["Restart the agent."];
    if !request.remove {
        if request.harness == Harness::Codex {
            actions.push("In Codex, open /hooks and trust Dench's hooks: until then it does not run them.");
        }
        if request.project {
            actions.push("Everyone who uses these files needs `dench` on their PATH, or their agent's shell is blocked.");
        }
        actions.push("Ask the agent to log in to Dench, and approve its link.");
    }
    actions
}

impl Render for Report {
    fn render(&self, text: &mut Text) {
        for Edit { path, purpose, change, .. } in &self.files {
            text.line(format_args!("{change:9} {} ({purpose})", path.display()));
        }
        if self.dry_run {
            text.line("This was a dry run: nothing was written.");
        }
        text.next_actions(&self.next_actions);
    }
}
