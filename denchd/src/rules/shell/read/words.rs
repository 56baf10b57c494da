//! Quote removal and expansion. Reading a word also reads the commands substituted into it.

use super::syntax::Node;
use super::{Reader, Result};

/// Stands for the output of a command that cannot be known.
const UNKNOWN_OUTPUT: &str = "$(…)";

impl Reader {
    /// Expands a command's words. An unquoted expansion splits at spaces, as in a shell.
    pub(super) fn words(&mut self, nodes: &[Node]) -> Result<Vec<String>> {
        let mut words = Vec::new();
        // The grammar ends a word at an escaped line end, where a shell carries on.
        for pieces in nodes.chunk_by(|a, b| matches!(a.gap_to(*b), "" | "\\\n")) {
            let word = pieces.iter().map(|piece| self.word(*piece)).collect::<Result<String>>()?;
            if splits(pieces[0]) {
                self.spend(word.split_whitespace().count() * size_of::<String>())?;
                words.extend(word.split_whitespace().map(String::from));
            } else {
                let expanded = expand_braces(pieces[0], word);
                self.spend(expanded.iter().skip(1).map(String::len).sum())?;
                words.extend(expanded);
            }
        }
        Ok(words)
    }

    pub(super) fn word(&mut self, node: Node) -> Result<String> {
        let text = node.text();
        let word = self.deeper(|reader| match node.kind() {
            "word" => Ok(reader.expand_tilde(&unescape(text, |_| true))),
            "raw_string" => Ok(between(text, "'", "'").into()),
            "ansi_c_string" => Ok(unescape_c(between(text, "$'", "'"))),
            "string" => reader.double_quoted(node),
            "simple_expansion" | "expansion" => reader.variable(node),
            "command_substitution" | "process_substitution" => reader.substitution(node),
            "command_name" | "concatenation" | "translated_string" => reader.join(node, ""),
            "array" => reader.join(node, " "),
            "regex" => reader.substitutions_in(text).map(|()| text.into()),
            _ => reader.sequence(node).map(|_| text.into()),
        })?;
        self.spend(word.len())?;
        Ok(word)
    }

    pub(super) fn assignment(&mut self, node: Node) -> Result<(String, String)> {
        let name = node.field("name").map(|name| self.word(name)).transpose()?.unwrap_or_default();
        let mut value = node.field("value").map(|value| self.word(value)).transpose()?.unwrap_or_default();
        if let Some(old) = self.variables.get(&name).filter(|_| node.child("+=").is_some()) {
            let separator = if node.child("array").is_some() { " " } else { "" };
            value = format!("{old}{separator}{value}");
            self.spend(value.len())?;
        }
        Ok((name, value))
    }

    pub(super) fn expand_tilde(&self, word: &str) -> String {
        match (word.strip_prefix('~'), self.variables.get("HOME")) {
            (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => format!("{home}{rest}"),
            _ => word.into(),
        }
    }

    /// Reads the `$(…)` and backquotes in text that the grammar leaves whole or reads only in part.
    pub(super) fn substitutions_in(&mut self, text: &str) -> Result<()> {
        let mut rest = text;
        while let Some(at) = rest.find(['\\', '`', '$']) {
            let mut chars = rest[at..].chars();
            let (script, after) = match (chars.next(), chars.next()) {
                (Some('`'), _) => rest[at + 1..].split_once('`').unwrap_or_default(),
                (Some('$'), Some('(')) => split_at_closing_parenthesis(chars.as_str()),
                (Some('\\'), _) => ("", chars.as_str()),
                _ => ("", &rest[at + 1..]),
            };
            if !script.is_empty() {
                self.subshell(|reader| reader.script(script))?;
            }
            rest = after;
        }
        Ok(())
    }

    fn join(&mut self, node: Node, separator: &str) -> Result<String> {
        let pieces =
            node.children().into_iter().filter(|child| child.is_named() && child.kind() != "comment");
        Ok(pieces.map(|piece| self.word(piece)).collect::<Result<Vec<_>>>()?.join(separator))
    }

    fn double_quoted(&mut self, node: Node) -> Result<String> {
        let mut word = String::new();
        for pair in node.children().windows(2) {
            let piece = pair[1];
            // Spaces and line ends lie between the pieces.
            word += pair[0].gap_to(piece);
            match piece.kind() {
                "\"" => {}
                "string_content" => word += &unescape(piece.text(), |c| "$`\"\\\n".contains(c)),
                _ => word += &self.word(piece)?,
            }
        }
        Ok(word)
    }

    /// The value of `$NAME` or `${NAME…}`: what the text assigned, or else its default, or else `$NAME`.
    fn variable(&mut self, node: Node) -> Result<String> {
        let mut parts = node.children().into_iter().filter(|child| child.is_named());
        let Some(first) = parts.next() else { return Ok(node.text().into()) };
        self.word(first)?;
        let name = first.field("name").unwrap_or(first).text();
        let operand = parts.map(|part| self.word(part)).collect::<Result<String>>()?;
        let has_default = [":-", "-", ":=", "="].iter().any(|operator| node.child(operator).is_some());
        Ok(match self.variables.get(name) {
            Some(value) => value.clone(),
            None if has_default => operand,
            None => format!("${name}"),
        })
    }

    fn substitution(&mut self, node: Node) -> Result<String> {
        let text = node.text();
        let output = self.subshell(|reader| match text.starts_with('`') && text.contains("\\`") {
            true => reader.script(&unescape(between(text, "`", "`"), |c| "$`\\".contains(c))),
            false => reader.sequence(node),
        })?;
        let known = output.text().filter(|_| node.kind() == "command_substitution");
        Ok(known.map_or(UNKNOWN_OUTPUT, |output| output.trim_end_matches('\n')).into())
    }
}

/// Whether a word is an expansion that becomes several words: `$X`, `$(x)` or `"${X[@]}"`.
fn splits(node: Node) -> bool {
    let text = node.text();
    text.starts_with('`')
        || text.starts_with('$') && !text.contains(['\'', '"'])
        || text.starts_with("\"${") && text.ends_with("[@]}\"")
}

/// Expands one unquoted `{a,b}`.
fn expand_braces(node: Node, word: String) -> Vec<String> {
    let parts = word.split_once('{').and_then(|(head, rest)| Some((head, rest.split_once('}')?)));
    match parts {
        Some((head, (choices, tail)))
            if word.len() < 1024 && choices.contains(',') && !node.text().contains(['\'', '"', '\\']) =>
        {
            choices.split(',').map(|choice| format!("{head}{choice}{tail}")).collect()
        }
        _ => vec![word],
    }
}

fn between<'a>(text: &'a str, open: &str, close: &str) -> &'a str {
    let text = text.strip_prefix(open).unwrap_or(text);
    text.strip_suffix(close).unwrap_or(text)
}

fn split_at_closing_parenthesis(text: &str) -> (&str, &str) {
    let mut open = 1;
    let end = text.find(|c| {
        open += i32::from(c == '(') - i32::from(c == ')');
        open == 0
    });
    text.split_at(end.unwrap_or(text.len()))
}

/// Drops the backslash before each character that it escapes.
fn unescape(text: &str, escapes: fn(char) -> bool) -> String {
    let mut word = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && escapes(next)) {
            Some('\n') => {}
            escaped => word.push(escaped.unwrap_or(c)),
        }
    }
    word
}

/// The escapes of `$'…'` and `printf` that separate or spell words.
pub fn unescape_c(text: &str) -> String {
    let mut pieces = text.split('\\');
    let mut word = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let number = |digits: Option<&str>, radix| u8::from_str_radix(digits?, radix).ok().map(char::from);
        let (character, length) = match piece.chars().next() {
            Some('n') => (Some('\n'), 1),
            Some('t') => (Some('\t'), 1),
            Some('\'') => (Some('\''), 1),
            Some('x') => (number(piece.get(1..3), 16), 3),
            _ => (number(piece.get(..3), 8), 3),
        };
        word.push(character.unwrap_or('\\'));
        word += character.map_or(piece, |_| &piece[length..]);
    }
    word
}
