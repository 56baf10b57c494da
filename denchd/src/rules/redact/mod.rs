//! Takes secrets out of text.
//!
//! Each finder reports byte ranges of the original text, so no finder sees another's marks. Patterns are
//! compiled on first use, and only once the text holds one of their needles: most text compiles none.

mod codes;
mod fields;
mod labelled;
mod links;
mod shapes;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

use labelled::Doubt;

const MARK: &str = "[redacted]";

type Spans = Vec<Range<usize>>;

/// For a tool's result or error: credentials, one-time codes, passwords and sign-in links.
pub fn output(text: &str) -> Cow<'_, str> {
    let lower = text.to_ascii_lowercase();
    let mut spans = shapes::find(text);
    spans.extend(labelled::find(text, &lower, Doubt::Redact));
    spans.extend(fields::find(text, &lower));
    spans.extend(codes::find(text, &lower));
    spans.extend(links::find(text, &lower));
    replace(text, spans)
}

/// For what agents write: only what is recognisably a credential, since the rest is their record.
pub fn credentials(text: &str) -> Cow<'_, str> {
    replace(text, find_credentials(text))
}

pub fn looks_secret(text: &str) -> bool {
    !find_credentials(text).is_empty()
}

fn find_credentials(text: &str) -> Spans {
    let mut spans = shapes::find(text);
    spans.extend(labelled::find(text, &text.to_ascii_lowercase(), Doubt::Keep));
    spans
}

fn replace(text: &str, mut spans: Spans) -> Cow<'_, str> {
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    spans.sort_by_key(|span| span.start);
    let mut redacted = String::with_capacity(text.len());
    let mut done = 0;
    for span in spans {
        if span.start >= done {
            redacted.push_str(&text[done..span.start]);
            redacted.push_str(MARK);
        }
        done = done.max(span.end);
    }
    redacted.push_str(&text[done..]);
    Cow::Owned(redacted)
}

/// A pattern over bytes, whose classes are ASCII: Unicode's tables would cost megabytes.
struct Pattern {
    needles: &'static [&'static str],
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    const fn new(needles: &'static [&'static str], source: &'static str) -> Self {
        Self { needles, source, compiled: OnceLock::new() }
    }

    fn regex_for(&self, text: &str) -> Option<&Regex> {
        let compile = || RegexBuilder::new(self.source).unicode(false).build().expect("a valid pattern");
        self.needles.iter().any(|needle| text.contains(needle)).then(|| self.compiled.get_or_init(compile))
    }

    fn matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> {
        self.regex_for(text).into_iter().flat_map(|regex| regex.find_iter(text.as_bytes())).map(|m| m.range())
    }

    fn captures<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Captures<'a>> {
        self.regex_for(text).into_iter().flat_map(|regex| regex.captures_iter(text.as_bytes()))
    }
}

/// At most `bytes` of the text before `at`.
fn before(text: &str, at: usize, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(at.saturating_sub(bytes))..at]
}

/// At most `bytes` of the text from `at` on.
fn after(text: &str, at: usize, bytes: usize) -> &str {
    &text[at..text.floor_char_boundary(at + bytes)]
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

fn among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

/// Whether some run of `length` letters and digits looks made by a machine rather than spelled.
fn has_random_run(text: &str, length: usize) -> bool {
    words(text).any(|run| {
        let count = |test: fn(&u8) -> bool| run.bytes().filter(test).count();
        let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
        let mixes_case = capitals * 3 >= run.len() && capitals < run.len();
        run.len() >= length && digits < run.len() && (digits > 0 || mixes_case)
    })
}
