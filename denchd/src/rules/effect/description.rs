//! What a tool's description says that it does: its main verb, past any "This endpoint allows you to".

use super::lexicon::{self, Verb, among, is_article, is_conjunction, is_preposition};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim<'a> {
    Reads,
    Changes(&'a str),
    Unclear,
}

impl Claim<'_> {
    pub fn changes(self) -> bool {
        matches!(self, Self::Changes(_))
    }
}

/// The part worth reading, in lower case. The rest is advice on what to call next.
pub fn opening(description: &str) -> String {
    description[..description.floor_char_boundary(400)].to_ascii_lowercase()
}

pub struct Description<'a> {
    text: &'a str,
    /// The first sentence that has a main verb, from that verb on.
    predicate: Vec<&'a str>,
}

impl<'a> Description<'a> {
    pub fn new(opening: &'a str) -> Self {
        let predicate = sentences(opening).take(3).find_map(predicate).unwrap_or_default();
        Self { text: opening, predicate }
    }

    pub fn claim(&self) -> Claim<'a> {
        let Some(&verb) = self.predicate.first() else { return Claim::Unclear };
        let asks_whether =
            matches!(self.predicate[1..], ["if" | "whether", ..]) && !lexicon::always_changes(verb);
        let reports =
            among(verb, "generate build") && self.object().iter().any(|word| among(word, "list report"));
        if reads(verb) || asks_whether || reports {
            self.side_effect().map_or(Claim::Reads, Claim::Changes)
        } else {
            Claim::Changes(verb)
        }
    }

    pub fn predicate(&self) -> &[&'a str] {
        &self.predicate
    }

    /// What the main verb acts on: "the api keys" in "lists the api keys of a project".
    pub fn object(&self) -> &[&'a str] {
        let rest = self.predicate.get(1..).unwrap_or_default();
        let ends = |word: &&str| {
            (is_preposition(word) && *word != "of")
                || among(word, "about associated that which whose if whether based given including when")
        };
        &rest[..rest.iter().position(ends).unwrap_or(rest.len()).min(8)]
    }

    pub fn mentions_query_language(&self) -> bool {
        lexicon::words(self.text).any(|word| among(word, "sql graphql cypher statement mutation pipeline"))
    }

    /// "Fetches the next message and deletes it", "Finds a user. Otherwise creates one".
    fn side_effect(&self) -> Option<&'a str> {
        let is_change = |word: &str| lexicon::always_changes(word) || among(word, "mark clear reset archive");
        let inflected = self.predicate[0].ends_with('s');
        // "Posts" and "links" are verbs only before an object.
        let acts_on = |word, next: Option<&&str>| {
            lexicon::any_form(word).is_some_and(|verb| !verb.reads())
                && next.is_some_and(|next| is_article(next) || matches!(*next, "it" | "them"))
        };
        let mut clause =
            self.predicate.windows(2).take_while(|pair| !among(pair[0], "to can that which who")).zip(2..);
        let joined = clause.find(|(pair, next)| {
            is_conjunction(pair[0])
                && pair[1].ends_with('s') == inflected
                && (is_change(pair[1]) || acts_on(pair[1], self.predicate.get(*next)))
        });
        joined.map(|(pair, _)| pair[1]).or_else(|| {
            let words = || lexicon::words(self.text);
            words().zip(words().skip(1)).find_map(|(before, word)| {
                let leads =
                    matches!(before, "also" | "otherwise" | "automatically" | "exist" | "exists" | "found");
                let found = match word {
                    "creating" | "deleting" | "marking" | "removing" => before == "automatically",
                    _ => leads && word.ends_with('s') && is_change(word),
                };
                found.then_some(word)
            })
        })
    }
}

fn reads(verb: &str) -> bool {
    lexicon::any_form(verb).is_some_and(Verb::reads) || among(verb, "provide give tell access determine")
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', ';']).flat_map(|line| line.split(". ")).filter(|sentence| !sentence.trim().is_empty())
}

fn predicate(sentence: &str) -> Option<Vec<&str>> {
    let mut words: Vec<_> = lexicon::words(sentence).skip_while(|word| lexicon::is_qualifier(word)).collect();
    let at = match words[..] {
        ["use" | "call", "this" | "to" | "it", ..]
        | ["enables", "you" | "users", ..]
        | ["the" | "this" | "a" | "an" | "used" | "allows" | "lets" | "helps" | "you", ..]
        | ["tool" | "action" | "endpoint", ..] => verb_after_preamble(&words)?,
        ["perform" | "performs", ..] => {
            words.iter().take(5).position(|word| matches!(*word, "search" | "lookup"))?
        }
        // Labels such as "Note:" and "Rate limit" open a sentence as often as the verbs do.
        [first, next, ..] if lexicon::bare(first) == Some(Verb::Comment) && !is_article(next) => return None,
        [first, ..] if is_verb(first) => 0,
        _ => return None,
    };
    words.drain(..at);
    Some(words)
}

fn verb_after_preamble(words: &[&str]) -> Option<usize> {
    let is_subject =
        |word: &str| among(word, "tool action endpoint method api function operation command report");
    let is_user = |word: &str| matches!(word, "you" | "this" | "it" | "use" | "used") || word.ends_with('s');
    (1..words.len().min(16)).find(|&at| {
        let in_place = match words[..at] {
            [.., before, "to"] => is_subject(before) || is_user(before),
            [.., "can" | "you"] => true,
            [.., before] => is_subject(before) && words[at].ends_with('s') && words[at] != "enables",
            [] => false,
        };
        let is_noun = lexicon::any_form(words[at]) == Some(Verb::Comment)
            && !words.get(at + 1).is_some_and(|next| is_article(next));
        in_place && is_verb(words[at]) && !is_noun
    })
}

fn is_verb(word: &str) -> bool {
    lexicon::any_form(word).is_some() || reads(word)
}
