//! Secrets known by the label before them: `API_KEY=…`, `"password": "…"`, "your password is …".

use std::ops::Range;

use super::{Pattern, Spans, after, among, before, has_random_run, words};

/// What becomes of a value that could as well be an ordinary word.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    Redact,
    Keep,
}

static PASSWORD: Pattern = Pattern::new(
    &["pass", "pw", "kennwort", "wachtwoord", "contrase", "senha", "пароль", "Пароль", "密码", "パスワード"],
    r#"(?x) (?: pass(?:word|wd|phrase|wort) (?:[_-](?:prod|production|staging|dev|live|old|new|\d))?
         | [_.-](?:pass|pwd|pw)\b | ;pwd | \bpw | kennwort | wachtwoord | contrase..a | senha | mot\ de\ passe
         | (?:п|П)ароль | 密码 | パスワード ) (?:\ tempor[^\s:]+)?
       (?: [\\"'*`]*\ * (?:=>|:=|[:=]|：)
         | (?:\ (?:for|to|of|on)(?:\ [^\s]+){1,4}?)? (?: :\s | \ (?:is(?:\ now)?|was|ist|lautet|est|es|é)\b:? )
         | \ (?:has\ been\ |was\ )?(?:re)?(?:set|changed)\ to\b:? )
       | --password\ "#,
);

/// `login: sam / hunter22`, `with the password hunter22`. Ordinary words follow these too, so doubt keeps them.
static LOGIN: Pattern = Pattern::new(
    &[" / ", "password "],
    r"\b(?:login|credentials|creds|password|user/pass)(?: (?:is|are|with|as)|:) +[\w.@+-]+ / |\b(?:with (?:the |login |encrypted )?|login [^\s]+\s+)password ",
);

static TOKEN: Pattern = Pattern::new(
    &["token", "secret", "key", "credential", "auth"],
    r#"(?x) (?: token | secret | credentials? | secret_key_base | [_"]auth
         | (?:api|access|secret|private|signing|encryption|license|auth|account|master|client|gateway|app|admin
             |role|subscription|write|shared|recovery)[\ _-]?key )
       (?:[_-]?(?:value|string|data|prod|production|staging|live|\d))?
       (?: [\\"'*`]*\ * (?:=>|:=|[:=]) | (?:\ for(?:\ [^\s]+){1,4}?)?\ is\b:? )
       | --(?:token|api-key)\ "#,
);

/// Words after which a long random string is a credential, though no colon ties it to them.
static MENTION: Pattern = Pattern::new(
    &["token", "secret", "key"],
    r"\b(?:(?:api|access|secret|license|private) key|token|secret)\b|_key=",
);
const MENTION_REACH: usize = 120;

static HEADER: Pattern = Pattern::new(
    &["bearer", "authorization", "cookie"],
    r#"\bbearer |authorization[\\"']*: *[\\"']*(?:(?:basic|token|bearer|bot) )?|cookie[\\"']*: *[\\"']*[\w.-]+="#,
);

pub fn find(text: &str, lower: &str, doubt: Doubt) -> Spans {
    let mut spans = Spans::new();
    for (pattern, is_password, doubt) in [
        (&PASSWORD, true, doubt),
        (&LOGIN, true, Doubt::Keep),
        (&TOKEN, false, doubt),
        (&HEADER, false, doubt),
    ] {
        // Labels inside a value that was already read are skipped, which keeps the time linear.
        let mut read_to = 0;
        for label in pattern.matches(lower) {
            if label.end < read_to || is_harmless(before(lower, label.start, 16)) {
                continue;
            }
            let Some(value) = Value::after(text, label.end, is_password) else { continue };
            read_to = value.span.end;
            let in_prose = !lower[label].contains([':', '=']);
            let is_secret = if is_password {
                value.is_password(doubt, in_prose)
            } else {
                value.is_token(doubt, in_prose)
            };
            if is_secret && !is_placeholder(value.text) {
                spans.push(value.span);
            }
        }
    }
    if doubt == Doubt::Redact {
        spans.extend(MENTION.matches(lower).filter_map(|mention| mentioned(text, lower, mention)));
    }
    spans
}

/// A random string right after the mention, or on a line of its own soon after.
fn mentioned(text: &str, lower: &str, mention: Range<usize>) -> Option<Range<usize>> {
    if is_harmless(before(lower, mention.start, 16)) {
        return None;
    }
    let near = after(text, mention.end, MENTION_REACH);
    let mut starts = [0].into_iter().chain(near.match_indices('\n').map(|(at, _)| at));
    starts.find_map(|at| {
        let rest = after(text, mention.end + at, 1024);
        let word = rest.trim_start_matches([' ', '\t', '\r', '\n', '`', '\'', '*']);
        let start = mention.end + at + rest.len() - word.len();
        let length =
            word.find(|c: char| !c.is_ascii_alphanumeric() && !"_-+/=".contains(c)).unwrap_or(word.len());
        let stands_alone = word[length..].lines().next().is_none_or(|tail| words(tail).next().is_none());
        let word = &word[..length];
        // On a line of its own, hexadecimal is more likely a commit or a checksum.
        let is_tied = at == 0 || stands_alone && !word.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_tied && !word.starts_with("0x") && has_random_run(word, 20)).then_some(start..start + length)
    })
}

/// An agent needs a paging token to go on, and a public key is no secret.
fn is_harmless(lead: &str) -> bool {
    let lead = lead.trim_end_matches(['_', '-', ' ']);
    ["page", "next", "sync", "continuation", "pagination", "cursor", "public", "publishable"]
        .iter()
        .any(|word| lead.ends_with(word))
}

struct Value<'a> {
    text: &'a str,
    span: Range<usize>,
    quoted: bool,
    ends_sentence: bool,
}

impl<'a> Value<'a> {
    fn after(text: &'a str, at: usize, is_password: bool) -> Option<Self> {
        let gap = after(text, at, 16);
        let start = at + gap.len() - gap.trim_start_matches([' ', '\t', '\r', '\n', '*', '\\']).len();
        let on_next_line = text[at..start].contains('\n');
        let rest = &text[start..];
        let quote = rest.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'));
        let closed = quote
            .and_then(|quote| after(rest, 1, 4096).split_once(quote))
            .filter(|(inside, _)| !inside.contains('\n'));
        let (start, value) = match closed {
            Some((inside, _)) => (start + 1, inside.trim_end_matches('\\')),
            None => {
                let skipped = usize::from(quote.is_some());
                let in_query =
                    before(text, at, 40).rsplit(char::is_whitespace).next()?.contains(['?', '&', ';']);
                let ends = |c: char| {
                    c.is_whitespace()
                        || c == '"'
                        || (matches!(c, '&' | ';' | '<' | ',') && (in_query || !is_password))
                };
                let word = rest[skipped..].split(ends).next()?;
                (start + skipped, word.trim_end_matches(['.', ',', ';', ')', '\'', '*', '}']))
            }
        };
        let span = start..start + value.len();
        let tail = after(text, span.end, 4).trim_start_matches(' ');
        let ends_sentence = tail.is_empty() || tail.starts_with(['\r', '\n', '.', ',', ';']);
        // Under an empty field stands the next field's name.
        let is_next_field =
            on_next_line && (value.ends_with(':') || value.contains('=') && !value.ends_with('='));
        (!value.is_empty() && !is_next_field).then_some(Self {
            text: value,
            span,
            quoted: closed.is_some(),
            ends_sentence,
        })
    }

    fn is_password(&self, doubt: Doubt, in_prose: bool) -> bool {
        let text = self.text;
        let is_spelled = text
            .trim_end_matches(['!', '?', ':'])
            .chars()
            .all(|c| c.is_alphabetic() || "-' ".contains(c) || in_prose && c == '/');
        let is_description = in_prose && text.contains('-') && text.ends_with("ed");
        if (!is_spelled && !is_description) || has_random_run(text, 8) {
            return text.len() >= 6 || (doubt == Doubt::Redact && !in_prose && text.len() >= 4);
        }
        let describes_it = ["ed", "ing", "ble", "ly"].iter().any(|ending| text.ends_with(ending)) && in_prose;
        let is_passphrase = text.matches('-').count() >= 3;
        is_passphrase
            || (self.quoted && (in_prose || doubt == Doubt::Redact))
            || (doubt == Doubt::Redact && self.ends_sentence && !describes_it)
    }

    fn is_token(&self, doubt: Doubt, in_prose: bool) -> bool {
        let text = self.text;
        let is_mixed = text.contains(|c: char| c.is_ascii_digit()) && !text.contains(' ');
        let is_date = text.len() >= 10 && text.as_bytes()[4] == b'-' && text.as_bytes()[7] == b'-';
        match doubt {
            _ if is_date => false,
            Doubt::Keep => {
                text.len() >= 12 && is_mixed && has_random_run(text, 6) || has_random_run(text, 20)
            }
            Doubt::Redact => {
                let stands_alone = !in_prose && (self.quoted || self.ends_sentence) && !text.contains(' ');
                text.len() >= 8 && (is_mixed || has_random_run(text, 8) || (stands_alone && text.len() >= 12))
            }
        }
    }
}

/// Text that stands for a secret, or says something about one, without being it.
pub fn is_placeholder(value: &str) -> bool {
    const WORDS: &str = "true false null none nil undefined string str text required optional hidden redacted yes
        no password pass secret incorrect invalid wrong correct valid weak strong empty blank below above secure
        safe set unset unknown here same different ok fine";
    let lower = after(value, 0, 200).to_ascii_lowercase();
    let is_variable =
        |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c == '_') && !name.is_empty();
    among(&lower, WORDS)
        || ["${", "$(", "{", "<", "[", "http://", "https://", "op://", "~/", "./", "var.", "your_", "your-"]
            .iter()
            .any(|p| lower.starts_with(p))
        || ["process.env", "os.environ", "getenv", "env::", "secrets.", "self.", "config."]
            .iter()
            .any(|part| lower.contains(part))
        || value.strip_prefix('$').is_some_and(is_variable)
        || (value.contains('_') && is_variable(value))
        || (lower.contains('(') && !lower.contains(|c: char| c.is_ascii_digit()))
        || words(&lower).all(|word| word.bytes().all(|byte| byte == b'x'))
}
