//! `git push`, whose risk lies in where it pushes.

use std::path::PathBuf;

use crate::rules::shell::command::{Command, listed, name_parts, resolve};
use crate::rules::shell::options::Options;
use crate::rules::shell::{Surroundings, Trigger};

/// Branches that others build on or that deploy. So is anything under `release/`.
const MAIN_BRANCHES: &str = "main master trunk develop production prod staging stable release live gh-pages";
/// Remotes that deploy whatever is pushed to them.
const DEPLOYING_REMOTES: &str = "heroku dokku production prod staging live azure";

/// Knows which branch a folder will be on by the time that a push runs.
pub struct Branches<'a> {
    around: &'a Surroundings<'a>,
    /// The folder of the latest `git switch`, and the branch that it named.
    switched: Option<(PathBuf, String)>,
}

struct Git<'a> {
    folder: PathBuf,
    subcommand: &'a str,
    options: Options<'a>,
}

impl<'a> Git<'a> {
    fn parse(command: &'a Command) -> Option<Self> {
        if !command.is("git hub") {
            return None;
        }
        let mut global = Options::default();
        let (subcommand, args) =
            global.read_leading(&command.args, "-C -c --git-dir --work-tree --namespace").split_first()?;
        let folder = resolve(&command.setting.folder, global.value("-C --git-dir").unwrap_or("."));
        let options = Options::parse(args, "-o --push-option --repo --receive-pack --exec -b -B -c -C");
        Some(Self { folder, subcommand, options })
    }
}

impl<'a> Branches<'a> {
    pub fn new(around: &'a Surroundings) -> Self {
        Self { around, switched: None }
    }

    pub fn follow(&mut self, command: &Command) {
        let Some(git) = Git::parse(command).filter(|git| listed("switch checkout", git.subcommand)) else {
            return;
        };
        let branch = match git.options.operands[..] {
            _ if git.options.has("-b -B -c -C") => git.options.value("-b -B -c -C"),
            // `git checkout` also restores files.
            [name] if !git.options.has("--") && (git.subcommand == "switch" || !name.contains('.')) => {
                Some(name)
            }
            [] if command.args.last().is_some_and(|arg| arg == "-") => Some("$PREVIOUS"),
            _ => None,
        };
        if let Some(branch) = branch {
            self.switched = Some((git.folder, branch.into()));
        }
    }

    /// A branch that cannot be known counts as a main one.
    fn is_on_main(&self, git: &Git) -> bool {
        match &self.switched {
            Some((folder, branch)) if *folder == git.folder => branch == "$PREVIOUS" || is_main(branch),
            _ => (self.around.branch_in)(&git.folder).is_none_or(|branch| is_main(&branch)),
        }
    }
}

pub fn trigger(command: &Command, branches: &Branches) -> Option<Trigger> {
    let git = Git::parse(command).filter(|git| git.subcommand == "push" && !git.options.has("-n"))?;
    let (remote, refspecs) = git.options.operands.split_first().unwrap_or((&"origin", &[]));
    let targets = || refspecs.iter().map(|refspec| refspec.rsplit(':').next().unwrap_or(refspec));

    // git accepts any unambiguous start of an option's name.
    let forces =
        |arg: &String| ["--force", "--mir", "--del", "--pru"].iter().any(|start| arg.starts_with(start));
    if git.options.has("-f -d")
        || command.args.iter().any(forces)
        || refspecs.iter().any(|refspec| refspec.starts_with(['+', ':']))
    {
        Some(Trigger::History)
    } else if listed(DEPLOYING_REMOTES, remote) {
        Some(Trigger::Deploy)
    } else if git.options.has("--tags --follow-tags") || targets().any(is_release_tag) {
        Some(Trigger::Publish)
    } else {
        let to_main = git.options.has("--all --branches")
            || listed("$@ $*", remote)
            || git
                .options
                .values("-o --push-option")
                .any(|option| option.contains("merge_when") || option.contains("auto_merge"))
            || targets().any(|target| is_main(target) || target.contains('*'))
            || targets().any(|target| target.starts_with('$') && !is_current(target))
            || (refspecs.is_empty() || targets().any(is_current)) && branches.is_on_main(&git);
        to_main.then_some(Trigger::Merge)
    }
}

/// Of unknown values, `$(git branch --show-current)` and `$BRANCH` are, and `$BASE_BRANCH` is not.
fn is_current(target: &str) -> bool {
    let says_so = |part: String| listed("branch name ref current cur head git feature topic pr new", &part);
    listed("HEAD @ $(…)", target)
        || target.starts_with('$') && target != "$@" && name_parts(target).all(says_so)
}

fn is_main(branch: &str) -> bool {
    let branch = branch.trim_start_matches("refs/").trim_start_matches("heads/");
    listed(MAIN_BRANCHES, branch) || branch.starts_with("release/")
}

/// Pushing a version's tag is how most projects release.
fn is_release_tag(target: &str) -> bool {
    let version = target.trim_start_matches('v');
    target == "tag"
        || target.starts_with("refs/tags/")
        || target.starts_with("v$")
        || version.split_once('.').is_some_and(|(major, rest)| {
            major.parse::<u32>().is_ok() && rest.starts_with(|c: char| c.is_ascii_digit() || c == '$')
        })
}
