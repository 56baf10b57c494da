//! Tells code from strings and comments in the languages that commands carry: SQL, Python, JavaScript.

pub struct Dialect {
    /// What opens each kind of comment, and what closes it.
    pub comments: &'static [(&'static str, &'static str)],
    pub quotes: &'static [&'static str],
    pub backslash_escapes: bool,
}

/// Some code, and the string that follows it. The string is empty where a comment or the end does.
pub struct Piece<'a> {
    pub code: &'a str,
    pub string: &'a str,
}

impl Dialect {
    /// From a string or comment that never closes, the rest counts as code, so that it hides nothing.
    pub fn pieces<'a>(&self, text: &'a str) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        let (mut start, mut at) = (0, 0);
        while at < text.len() {
            let rest = &text[at..];
            let quote = self.quotes.iter().map(|&quote| (quote, quote));
            let Some((open, close)) =
                quote.chain(self.comments.iter().copied()).find(|(open, _)| rest.starts_with(open))
            else {
                at = text.ceil_char_boundary(at + 1);
                continue;
            };
            let (inside, is_string) = (&rest[open.len()..], open == close);
            let is_escaped = |end: usize| {
                let backslashes = inside[..end].bytes().rev().take_while(|&byte| byte == b'\\').count();
                is_string && self.backslash_escapes && backslashes % 2 == 1
            };
            let end = inside.match_indices(close).map(|(end, _)| end).find(|&end| !is_escaped(end));
            let Some(end) = end.or((close == "\n").then_some(inside.len())) else { break };
            pieces
                .push(Piece { code: &text[start..at], string: if is_string { &inside[..end] } else { "" } });
            // A comment leaves its line end to the code.
            at += open.len() + end + close.trim_end().len();
            start = at;
        }
        pieces.push(Piece { code: &text[start..], string: "" });
        pieces
    }
}
