//! Lists the simple commands that a text would run, in order, on every branch.
//!
//! It follows what the text itself settles: quotes, variables, `cd`, short loops, what is piped or
//! substituted, scripts that it writes, and wrappers such as `sudo` and `sh -c`.

mod implied;
mod simple;
mod statements;
mod syntax;
mod words;
mod wrappers;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::command::{Command, Setting, Stream, program_name};
use super::{Surroundings, TooComplex};

/// Bounds this module's recursion. The parser itself does not recurse.
pub const MAX_DEPTH: usize = 64;
/// Bounds expansion: each `a=$a$a` doubles a value.
const MAX_EXPANDED_BYTES: usize = 16 << 20;
/// Well inside the hook's own deadline.
const MAX_TIME: Duration = Duration::from_secs(4);
/// How many words of a command are considered where the text did not parse.
const SALVAGED_WORDS: usize = 32;

type Result<T> = std::result::Result<T, TooComplex>;

struct Reader {
    commands: Vec<Command>,
    /// The variables whose value is known.
    variables: HashMap<String, String>,
    exported: BTreeSet<String>,
    /// The files that the text writes, where their content is known.
    written: HashMap<PathBuf, String>,
    setting: Setting,
    /// Whether the statement being read might not run.
    conditional: bool,
    /// How many times the loops around this statement have it read.
    repeats: usize,
    depth: usize,
    expanded_bytes: usize,
    deadline: Instant,
    has_rules_for: fn(&str) -> bool,
}

pub fn commands(text: &str, around: &Surroundings, has_rules_for: fn(&str) -> bool) -> Result<Vec<Command>> {
    let homes = [("HOME", around.user_home), ("DENCH_HOME", around.dench_home)];
    let mut reader = Reader {
        commands: Vec::new(),
        variables: homes.map(|(name, path)| (name.into(), path.display().to_string())).into(),
        exported: BTreeSet::new(),
        written: HashMap::new(),
        setting: Setting { input: Stream::Empty, folder: around.folder.into(), remote: false, wrapper: None },
        conditional: false,
        repeats: 1,
        depth: 0,
        expanded_bytes: 0,
        deadline: Instant::now() + MAX_TIME,
        has_rules_for,
    };
    reader.script(text)?;
    Ok(reader.commands)
}

impl Reader {
    fn script(&mut self, text: &str) -> Result<Stream> {
        self.spend(text.len())?;
        let tree = syntax::parse(text, self.deadline)?;
        let root = syntax::Node::root(&tree, text);
        let output = self.statement(root)?;
        if root.has_error() {
            self.salvage(text)?;
        }
        Ok(output)
    }

    /// A shell may accept what the parser does not, such as zsh's own syntax. In such text, every
    /// word that names a program with rules is taken to start a command, even inside quotes.
    fn salvage(&mut self, text: &str) -> Result<()> {
        let unquoted = text.replace("\\\n", "").replace(['\'', '"', '\\'], "");
        for piece in unquoted.split(['\n', ';', '&', '|', '(', ')', '`']) {
            let words: Vec<&str> = piece.split_whitespace().collect();
            for (at, word) in words.iter().enumerate() {
                if at == 0 || (self.has_rules_for)(&program_name(word)) {
                    let words = words[at..].iter().take(SALVAGED_WORDS).map(|word| self.expand_tilde(word));
                    let command = Command::new(words, self.setting.clone());
                    self.spend(command.bytes())?;
                    self.commands.push(command);
                }
            }
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.expanded_bytes += bytes;
        if self.expanded_bytes > MAX_EXPANDED_BYTES || Instant::now() > self.deadline {
            return Err(TooComplex::Laborious);
        }
        Ok(())
    }

    /// Every cycle of calls in this module passes through here.
    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(TooComplex::Nested);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads something that runs in a process of its own, whose `cd` does not outlast it.
    fn subshell<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let setting = self.setting.clone();
        let result = self.perhaps(read);
        self.setting = setting;
        result
    }

    /// Reads something whose assignments might not take effect.
    fn perhaps<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let conditional = std::mem::replace(&mut self.conditional, true);
        let result = read(self);
        self.conditional = conditional;
        result
    }

    fn assign(&mut self, name: &str, value: String) {
        // Either value could be the one in force afterwards.
        let in_doubt = self.conditional && self.variables.get(name).is_some_and(|old| *old != value);
        self.variables.insert(name.into(), if in_doubt { format!("${name}") } else { value });
    }
}
