//! Secrets whose label stands apart from them: in a sibling field, a tag or a table's heading.

use super::labelled::is_placeholder;
use super::{Pattern, Spans, among, has_random_run, words};

/// `{"name": "API_TOKEN", "value": "…"}`, as JSON, YAML or an outline.
static PAIR: Pattern = Pattern::new(
    &["value"],
    r#"(?x) (?:name|key)[\\"']*:\ *[\\"']*([\w.-]+)[\\"']*,?\s*
       (?:[\\"']*\w+[\\"']*:\ *[^\s,{}]+,?\s*){0,3}?
       [\\"']*(?:\w*value)[\\"']*:\ *[\\"']*([^\s"'\\]+)"#,
);

static TAG: Pattern = Pattern::new(&["</"], r"<([\w:.-]+)>\s*([^\s<]+)\s*</");

pub fn find(text: &str, lower: &str) -> Spans {
    let named = PAIR.captures(lower).chain(TAG.captures(lower)).filter_map(|found| {
        let (name, value) = (found.get(1)?.range(), found.get(2)?.range());
        is_secret(&lower[name], &text[value.clone()]).then_some(value)
    });
    named.chain(in_tables(text, lower)).collect()
}

fn in_tables(text: &str, lower: &str) -> Spans {
    let mut spans = Spans::new();
    // The latest heading: its separator, and its cells.
    let mut table: Option<(char, Vec<&str>)> = None;
    for line in lower.lines() {
        table = table.filter(|(separator, heading)| {
            // Outside Markdown, the line before a heading may have had a comma by chance.
            let stands = *separator == '|' || heading.iter().any(|name| words(name).any(is_secret_word));
            stands && line.split(*separator).count() == heading.len()
        });
        let Some((separator, heading)) = &table else {
            table = heading_in(line);
            continue;
        };
        for (name, cell) in heading.iter().zip(line.split(*separator)) {
            let cell = cell.trim_matches([' ', '"', '`']);
            let start = cell.as_ptr().addr() - lower.as_ptr().addr();
            let value = &text[start..start + cell.len()];
            if !value.contains(' ') && is_secret(name, value) {
                spans.push(start..start + cell.len());
            }
        }
    }
    spans
}

fn heading_in(line: &str) -> Option<(char, Vec<&str>)> {
    let separator =
        ['|', '\t', ','].into_iter().find(|&separator| line.len() < 400 && line.contains(separator))?;
    let is_name = |cell: &str| words(cell).count() <= 3 && !cell.contains([':', '=', '(', '{', ';', '.']);
    // Names that end in a comma are a line of code.
    let is_heading = line.split(separator).all(is_name) && !line.trim_end().ends_with(',');
    is_heading.then(|| (separator, line.split(separator).collect()))
}

fn is_secret_word(word: &str) -> bool {
    ["password", "passwd", "passphrase", "secret", "token", "apikey"].iter().any(|end| word.ends_with(end))
        || among(word, "pass pwd key")
}

fn is_secret(name: &str, value: &str) -> bool {
    names_secret(name, value) && !is_placeholder(value)
}

fn names_secret(name: &str, value: &str) -> bool {
    match words(name).next_back().filter(|word| is_secret_word(word)) {
        None => false,
        Some(_) if ["page", "next", "public"].iter().any(|word| name.contains(word)) => false,
        // A key is as often an issue's or a file's.
        Some("key") => words(name).count() > 1 && has_random_run(value, 16),
        Some(word) if word.ends_with("token") => has_random_run(value, 8),
        Some("pass") if words(name).count() == 1 => false,
        Some(_) => value.len() >= 6,
    }
}
