//! What a command that is no known wrapper probably runs.

use super::Reader;
use super::wrappers::{CONTAINER, Wrapped};
use crate::rules::shell::command::{Command, INTERPRETERS, listed, program_name};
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
    /// `written` is the command's own content, where the same text has just written it.
    pub(super) fn implied_by(&self, command: &Command, written: Option<&str>) -> Vec<Wrapped> {
        if let Some(content) = written {
            return written_script(&command.path, content);
        }
        if command.is(INTERPRETERS) {
            const INLINE: &str = "-c -e -p -r --eval";
            let options = Options::parse(&command.args, INLINE);
            return options.values(INLINE).chain(command.setting.input.text()).flat_map(calls_in).collect();
        }
        let as_program = |program: &str, args: &[String]| {
            let words = || [program.to_owned()].into_iter().chain(args.iter().cloned());
            (self.has_rules_for)(program).then(|| Wrapped::Words(words().collect()))
        };
        let inner = match &command.args[..] {
            // As in `docker run hashicorp/terraform:1.9 apply`.
            [run, rest @ ..] if run == "run" && command.is("docker podman") => {
                let image = Options::default().read_leading(rest, CONTAINER).split_first();
                image.and_then(|(image, args)| as_program(image_program(image)?, args))
            }
            _ if command.is_wrapper || (self.has_rules_for)(&command.program) => None,
            // As in `retry 3 kubectl apply`.
            args => (0..args.len()).find_map(|at| {
                let is_value = args[..at].last().is_some_and(|last| last.starts_with('-') && last != "--");
                // A script's own argument may well be a vendor's name: `build.js vercel --minify`.
                let is_bare =
                    is_code(&command.path) && args.get(at + 1).is_none_or(|next| next.starts_with('-'));
                if is_value || is_bare { None } else { as_program(&args[at], &args[at + 1..]) }
            }),
        };
        inner.into_iter().collect()
    }
}

/// The `aws` in `amazon/aws-cli:2`.
fn image_program(image: &str) -> Option<&str> {
    Some(image.rsplit_once('/')?.1.split([':', '@']).next()?.trim_end_matches("-cli"))
}

fn is_code(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| listed("py js mjs cjs ts rb pl php", extension))
}

fn written_script(path: &str, content: &str) -> Vec<Wrapped> {
    let shebang = content.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    match is_code(path) || shebang.split(' ').any(|word| listed(INTERPRETERS, &program_name(word))) {
        true => calls_in(content),
        false => vec![Wrapped::Script(content.into())],
    }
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
    let rest = rest.iter().take(CALL_STRINGS);
    if listed(SPAWNERS, name) || callee.ends_with("subprocess.run") || callee.ends_with("subprocess.call") {
        let later = rest.take_while(|piece| !piece.code.contains([')', '=', '{']));
        let words: Vec<_> = [first].into_iter().chain(later).map(|piece| piece.string.to_owned()).collect();
        return Some(if words.len() == 1 { Wrapped::Script(words.concat()) } else { Wrapped::Words(words) });
    }
    // As in `{method: "POST"}`, `{"method": "POST"}` or `method="POST"`.
    let options =
        rest.zip(pieces).take_while(|(piece, _)| listed("fetch Request", name) && !piece.code.contains(';'));
    let named = options.filter(|(piece, before)| {
        before.string == "method"
            || piece.code.rsplit([',', '{', '}']).take(1).any(|key| key.contains("method"))
    });
    let method = [name].into_iter().chain(named.map(|(piece, _)| piece.string));
    let method = method.map(str::to_uppercase).find(|method| listed(WRITING_METHODS, method))?;
    first.string.starts_with("http").then(|| Wrapped::Words(vec!["http".into(), method, first.string.into()]))
}
