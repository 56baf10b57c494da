//! One simple command, as far as it can be known without running anything.

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

/// Programs whose arguments or input are code.
pub const INTERPRETERS: &str = "python python3 node bun deno ruby perl php";

/// Expansions whose value is unknown stay in words as written, so `$` marks an unknown.
#[derive(Clone)]
pub struct Command {
    /// The first word, as written.
    pub path: String,
    /// The name that rules know the program by: see [`program_name`].
    pub program: String,
    pub args: Vec<String>,
    /// Variables set for this command, or exported earlier in the same text.
    pub env: Vec<(String, String)>,
    /// Files that redirections read.
    pub reads: Vec<String>,
    /// Files that redirections write.
    pub writes: Vec<String>,
    pub setting: Setting,
    /// Whether it only runs other commands, which follow it in the list.
    pub is_wrapper: bool,
}

/// What a command inherits from whatever runs it.
#[derive(Clone)]
pub struct Setting {
    pub input: Stream,
    pub folder: Rc<Path>,
    /// On another machine, as through `ssh`.
    pub remote: bool,
    /// The position in the list of the wrapper that runs it.
    pub wrapper: Option<usize>,
}

/// What flows through standard input or output.
#[derive(Clone)]
pub enum Stream {
    Empty,
    Text(Rc<str>),
    /// A file's content or a program's output.
    Unseen,
}

impl Stream {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Empty | Self::Unseen => None,
        }
    }
}

impl Command {
    pub fn new(words: impl IntoIterator<Item = String>, setting: Setting) -> Self {
        let mut words = words.into_iter();
        let path = words.next().unwrap_or_default();
        Self {
            program: program_name(&path),
            path,
            args: words.collect(),
            env: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            setting,
            is_wrapper: false,
        }
    }

    pub fn is(&self, programs: &str) -> bool {
        listed(programs, &self.program)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.iter().rfind(|(set, _)| set == name).map(|(_, value)| value.as_str())
    }

    /// The words joined by spaces, starting with `first`.
    pub fn line(&self, first: &str) -> String {
        self.args.iter().fold(first.to_owned(), |line, arg| line + " " + arg)
    }

    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        let env = self.env.iter().flat_map(|(name, value)| [name, value]);
        let words = self.args.iter().chain(env).chain(&self.reads).chain(&self.writes);
        size_of::<Self>()
            + self.path.len()
            + words.map(|word| size_of::<String>() + word.len()).sum::<usize>()
    }
}

/// Whether `word` is in a space-separated list.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|item| item == word)
}

/// The lower-case runs of letters and digits in a name such as `PROD_DB_URL` or `deploy:web`.
pub fn name_parts(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).map(str::to_lowercase)
}

/// Reduces `/usr/bin/git`, `wrangler@3`, `@railway/cli`, `deploy.sh` and an unknown `$KUBECTL` to a bare name.
/// Letter case is dropped because macOS finds programs without it.
pub fn program_name(path: &str) -> String {
    let scope = path.strip_prefix('@').and_then(|package| package.split_once("/cli")).map(|(scope, _)| scope);
    let file = scope.or(path.rsplit('/').next()).unwrap_or(path).trim_start_matches('$');
    let name = file.split_once('@').map_or(file, |(name, _version)| name).to_lowercase();
    match name.rsplit_once('.') {
        Some(("python3", _minor)) => "python3".into(),
        Some((stem, extension))
            if listed("sh bash zsh py rb js mjs cjs ts mts go ps1 exe cmd", extension) =>
        {
            stem.into()
        }
        _ => name,
    }
}

/// Joins `path` to `folder` and resolves `.` and `..`, without looking at the disk.
pub fn resolve(folder: &Path, path: &str) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in folder.join(path).components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}

/// Splits `NAME=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').filter(|(name, _)| is_name(name))
}
