//! Showing other people's text without letting it act.

use std::borrow::Cow;

/// Characters that move a cursor, reorder a line or hide text. Joiners are left, as emoji and several
/// scripts need them.
pub fn is_hidden(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
        || matches!(character, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(character, '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// Spells out every hidden character, as in `\u{1b}`. Line ends become `\n`.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_hidden(character) {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// One line of at most `limit` characters.
pub fn brief(text: &str, limit: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    let mut characters = words.skip(1);
    let mut line: String = characters.by_ref().take(limit).collect();
    if characters.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// `1 tool`, `2 tools`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `Claude Code`, `claude-code` and `ClaudeCode` all give `claude_code`.
pub fn snake_case(text: &str) -> String {
    let mut snake = String::with_capacity(text.len());
    let mut previous = ' ';
    for character in text.chars() {
        if character.is_alphanumeric() {
            let starts_word =
                !previous.is_alphanumeric() || previous.is_lowercase() && character.is_uppercase();
            if starts_word && !snake.is_empty() {
                snake.push('_');
            }
            snake.extend(character.to_lowercase());
        }
        previous = character;
    }
    snake
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn kinds_become_snake_case() {
        for (typed, expected) in [
            ("Claude Code", "claude_code"),
            (" claude--code ", "claude_code"),
            ("CODEX", "codex"),
            ("?!", ""),
        ] {
            assert_eq!(snake_case(typed), expected);
        }
    }

    #[test]
    fn brief_text_is_one_marked_line() {
        assert_eq!(brief(" a\n\n b ", 3), "a b");
        assert_eq!(brief("größer als", 5), "größ…");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn nothing_hidden_is_left(text in "(?s)[\\x00-\\xff\u{202e}\u{2066}]*") {
            prop_assert!(!visible(&text).contains(is_hidden));
        }
    }
}
