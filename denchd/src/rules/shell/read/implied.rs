//! What a command that is no known wrapper probably runs.

use super::Reader;
use super::wrappers::Wrapped;
use crate::rules::shell::command::{Command, INTERPRETERS, listed, program_name, resolve};
use crate::rules::shell::options::Options;
use crate::rules::shell::quoting::{Dialect, Piece};

const CODE: Dialect = Dialect {
    comments: &[("# ", "\n"), ("// ", "\n")],
    quotes: &["\"\"\"", "'''", "\"", "'", "`"],
    backslash_escapes: true,
};
const SPAWNERS: &str = "system popen Popen check_call check_output getoutput exec execSync execFile \
    execFileSync spawn spawnSync shell_exec passthru";
const WRITING_METHODS: &str = "POST PUT PATCH DELETE";
/// How many of a call's strings are read.
const CALL_STRINGS: usize = 32;

impl Reader {
    pub(super) fn implied_by(&self, command: &Command) -> Vec<Wrapped> {
        if let Some(content) = self.written.get(&resolve(&command.setting.folder, &command.path)) {
            return written_script(&command.path, content);
        }
        if command.is(INTERPRETERS) {
            const INLINE: &str = "-c -e -p -r --eval";
            let options = Options::parse(&command.args, INLINE);
            return options.values(INLINE).chain(command.setting.input.text()).flat_map(calls_in).collect();
        }
        let is_container = command.is("docker podman") && command.args.iter().take(1).any(|arg| arg == "run");
        if !is_container && (command.is_wrapper || (self.has_rules_for)(&command.program)) {
            return Vec::new();
        }
        // As in `retry 3 kubectl apply`, or `docker run hashicorp/terraform:1.9 apply`.
        let inner = (1..command.args.len()).find_map(|next| {
            let (word, before) = (&command.args[next - 1], &command.args[..next - 1]);
            let program = match is_container {
                true => image_program(word)?,
                false if before.last().is_some_and(|last| last.starts_with('-') && last != "--") => {
                    return None;
                }
                false => word,
            };
            let words = || [program.to_owned()].into_iter().chain(command.args[next..].iter().cloned());
            (self.has_rules_for)(program).then(|| Wrapped::Words(words().collect()))
        });
        inner.into_iter().collect()
    }
}

/// The `aws` in `amazon/aws-cli:2`.
fn image_program(word: &str) -> Option<&str> {
    let (_, name) = word.rsplit_once('/').filter(|_| word.starts_with(char::is_alphabetic))?;
    Some(name.split([':', '@']).next()?.trim_end_matches("-cli"))
}

/// A script that the same text has just written.
fn written_script(path: &str, content: &str) -> Vec<Wrapped> {
    let shebang = content.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    let is_code = shebang.split(' ').any(|word| listed(INTERPRETERS, &program_name(word)))
        || path
            .rsplit_once('.')
            .is_some_and(|(_, extension)| listed("py js mjs cjs ts rb pl php", extension));
    if is_code { calls_in(content) } else { vec![Wrapped::Script(content.into())] }
}

/// The programs that Python, JavaScript and their kin start, and their HTTP writes, where a literal names them.
fn calls_in(code: &str) -> Vec<Wrapped> {
    let pieces = CODE.pieces(code);
    (0..pieces.len()).filter_map(|at| call(&pieces[at..])).collect()
}

fn call(pieces: &[Piece]) -> Option<Wrapped> {
    let (first, rest) = pieces.split_first()?;
    let callee = first.code.trim_end_matches([' ', '\n', '[', 'f']).strip_suffix('(')?;
    let name = callee.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    let later_strings = |ends: &'static [char]| {
        rest.iter()
            .take(CALL_STRINGS)
            .take_while(move |piece| !piece.code.contains(ends))
            .map(|piece| piece.string)
    };
    if listed(SPAWNERS, name) || callee.ends_with("subprocess.run") || callee.ends_with("subprocess.call") {
        let words: Vec<_> =
            [first.string].into_iter().chain(later_strings(&[')', '=', '{'])).map(String::from).collect();
        return Some(if words.len() == 1 { Wrapped::Script(words.concat()) } else { Wrapped::Words(words) });
    }
    let method = [name].into_iter().chain(later_strings(&[';']).filter(|_| listed("fetch Request", name)));
    let method = method.map(str::to_uppercase).find(|method| listed(WRITING_METHODS, method))?;
    first.string.starts_with("http").then(|| Wrapped::Words(vec!["http".into(), method, first.string.into()]))
}
