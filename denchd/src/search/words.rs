//! Turns slugs, descriptions and queries into comparable words.

use rust_stemmers::{Algorithm, Stemmer};

use super::lexicon;

/// The runs of letters and digits in a text. This is a loop over bytes because indexing is mostly this.
pub fn runs(text: &str) -> impl Iterator<Item = &str> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let mut start = at;
        while at < bytes.len() {
            if bytes[at].is_ascii_lowercase() {
                at += 1;
                continue;
            }
            let character = text[at..].chars().next()?;
            let run = &text[start..at];
            at += character.len_utf8();
            if !character.is_alphanumeric() {
                if !run.is_empty() {
                    return Some(run);
                }
                start = at;
            }
        }
        (start < at).then(|| &text[start..at])
    })
}

/// The words of a lower-case text, with abbreviations spelt out.
pub fn split(lower_case: &str) -> impl Iterator<Item = &str> {
    runs(lower_case).flat_map(|word| lexicon::spell_out(word).split(' '))
}

/// An address is an argument for the tool, and its parts would pass for apps: "bob@gmail.com".
pub fn of_query(lower_case: &str) -> impl Iterator<Item = &str> {
    lower_case
        .split_whitespace()
        .filter(|chunk| !chunk.contains('@') && !chunk.contains("://"))
        .flat_map(split)
}

pub fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// Whether a word says what a request or a tool is about, unlike "the", "from" or "42".
pub fn is_content(word: &str) -> bool {
    !lexicon::is_filler(word) && !lexicon::is_link(word) && !word.chars().all(char::is_numeric)
}

pub fn is_plural(word: &str) -> bool {
    let only_looks_it = word == "details" || ["ss", "us", "is"].iter().any(|end| word.ends_with(end));
    word == "people" || (word.ends_with('s') && !only_looks_it)
}

/// What a description says first, in its own letter case.
pub fn summary(description: &str) -> &str {
    // ASCII case leaves every character where it was.
    let lower_case = description.to_ascii_lowercase();
    let (summary, detail) = summary_and_detail(&lower_case);
    let end = description.len() - detail.len();
    &description[end - summary.len()..end]
}

/// The first sentence of a lower-case description without its throat-clearing, and what follows it.
pub fn summary_and_detail(description: &str) -> (&str, &str) {
    let description = description.trim_start();
    let ends_sentence = |at: &usize| {
        description[at + 1..].starts_with(char::is_whitespace)
            && !["e.g", "i.e"].iter().any(|short| description[..*at].ends_with(short))
    };
    let end = (description.bytes().enumerate())
        .find(|(at, byte)| matches!(byte, b'.' | b';') && ends_sentence(at))
        .map(|(at, _)| at);
    let (summary, detail) = description.split_at(end.unwrap_or(description.len()));
    (without_preamble(summary), detail)
}

/// "This endpoint allows you to create…" and "Tool to create…" both become "create…".
fn without_preamble(sentence: &str) -> &str {
    let (mut rest, words_before_subject) = (sentence, if sentence.starts_with("th") { 2 } else { 0 });
    let has_subject = (0..=words_before_subject).any(|_| {
        let word;
        (word, rest) = rest.split_once(' ').unwrap_or_default();
        matches!(word, "tool" | "endpoint" | "action")
    });
    if !has_subject {
        return sentence;
    }
    let padding = ["to ", "allows you to ", "allows users to ", "allows for ", "is used to "];
    padding.iter().find_map(|words| rest.strip_prefix(words)).unwrap_or(rest)
}
