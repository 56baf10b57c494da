//! Finds the verb in a slug, which may come first (`DELETE_LIST`), last (`CALENDAR_LIST_INSERT`) or between.

use super::description::Claim;
use super::lexicon::{self, Verb, among, is_article, is_conjunction, is_preposition};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action<'a> {
    Reads(&'a str),
    Changes(&'a str),
    Unclear,
}

impl Action<'_> {
    pub fn changes(self) -> bool {
        matches!(self, Self::Changes(_))
    }
}

/// To return one of these is to give it back.
const RETURNABLE: &str =
    "order item product package parcel submission payment transfer book asset device call";

pub struct Slug<'a> {
    words: Vec<&'a str>,
}

impl<'a> Slug<'a> {
    /// `name` is in lower case. The toolkit's own name is left out, as it may be a verb (Reply, Close).
    pub fn new(name: &'a str, toolkit: &str) -> Self {
        let mut words: Vec<_> = lexicon::words(name).collect();
        let prefix: Vec<_> = lexicon::words(toolkit).collect();
        let leads = |words: &[&str]| {
            words.len() > prefix.len() && prefix.iter().zip(words).all(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        if leads(&words) {
            words.drain(..prefix.len());
        }
        // Many servers repeat their name in each tool's.
        if leads(&words) && lexicon::any_form(words[0]).is_none() {
            words.drain(..prefix.len());
        }
        let qualifiers = words.iter().take_while(|word| lexicon::is_qualifier(word)).count();
        words.drain(..qualifiers);
        if let Some((verb, rest)) = words.first().and_then(|first| split_run_together(first)) {
            words.splice(..1, [verb, rest]);
        }
        Self { words }
    }

    pub fn words(&self) -> &[&'a str] {
        &self.words
    }

    /// `claim` and `hinted` (the provider says read-only) settle only what the words leave open.
    pub fn action(&self, claim: Claim, hinted: bool) -> Action<'a> {
        let described = claim == Claim::Reads;
        let mut noun_or_verb = None;
        for (at, &word) in self.words.iter().enumerate() {
            match self.verb_at(at) {
                None => {}
                Some(Verb::Create) => return Action::Changes(word),
                Some(Verb::Update) if hinted && self.only_computes(at) => {}
                Some(Verb::Update) if at == 0 || !described => return Action::Changes(word),
                Some(Verb::Update) => {}
                Some(Verb::Comment) => noun_or_verb = noun_or_verb.or(Some((at, word))),
                Some(_) if self.is_object(at) => {}
                Some(verb) => {
                    if let Some(change) = self.change_after(at, verb, described, hinted) {
                        return Action::Changes(change);
                    }
                    if self.is_surely_reading(at, verb, noun_or_verb.is_some()) || described {
                        return Action::Reads(word);
                    }
                }
            }
        }
        match noun_or_verb {
            _ if let Some(answer) = self.answer().filter(|_| described) => Action::Reads(answer),
            Some((0, word)) if !described => Action::Changes(word),
            Some((_, word)) if !described && !hinted => Action::Changes(word),
            _ => Action::Unclear,
        }
    }

    /// In `POST_SUMMARY` the summary is no answer, so no word that could be a verb may come before one.
    fn answer(&self) -> Option<&'a str> {
        let at = self.words.iter().position(|word| among(word, lexicon::ANSWERS))?;
        let may_act = |other| match self.verb_at(other) {
            Some(Verb::Update) => true,
            Some(Verb::Comment) => other < at || other == 0 && self.words.len() > 1,
            _ => false,
        };
        (!(0..self.words.len()).any(may_act)).then_some(self.words[at])
    }

    /// An "s" makes a verb of the first word ("updates a message") and a plural of the others.
    fn verb_at(&self, at: usize) -> Option<Verb> {
        let word = self.words[at];
        let next = self.words.get(at + 1).copied().unwrap_or_default();
        match (word, next) {
            ("open", _) if at > 0 && lexicon::bare(self.words[at - 1]).is_some_and(Verb::reads) => None,
            ("send", "as") if at > 0 => None,
            ("add", "on" | "ons") | ("pull" | "merge", "request" | "requests") => None,
            ("check", "in" | "out" | "off") => Some(Verb::Update),
            ("return", _)
                if self.words[at..]
                    .iter()
                    .take(3)
                    .any(|word| RETURNABLE.split(' ').any(|thing| thing == *word)) =>
            {
                Some(Verb::Update)
            }
            _ => lexicon::bare(word).or_else(|| match lexicon::third_person(word)? {
                Verb::Create if word != "sends" => Some(Verb::Create),
                Verb::Comment if !is_article(next) => None,
                verb => (at == 0 || is_article(next)).then_some(verb),
            }),
        }
    }

    /// "A list", "to list" and "as read" are not actions, though "perform a search" is.
    fn is_object(&self, at: usize) -> bool {
        match self.words[..at] {
            _ if matches!(self.words[at], "get" | "fetch" | "retrieve") && at + 1 == self.words.len() => {
                false
            }
            [.., "perform" | "performs", _] => false,
            [.., before] => is_article(before) || is_preposition(before),
            [] => false,
        }
    }

    /// Whether the reading word at `at` is the action on the slug's evidence alone. After an unknown word it
    /// may be that word's object, as in `WINNOW_LIST`; a plural there is no verb, as in `ISSUES_LIST`.
    fn is_surely_reading(&self, at: usize, verb: Verb, after_possible_verb: bool) -> bool {
        match verb {
            Verb::Get => true,
            Verb::List if at == 0 => true,
            Verb::List if after_possible_verb => false,
            Verb::List => match self.words[at] {
                "search" | "lookup" => true,
                "list" => {
                    let is_plural = |word: &&str| word.ends_with('s') && !word.ends_with("ss");
                    is_plural(&self.words[at - 1]) || self.words.get(at + 1).is_some_and(is_plural)
                }
                _ => false,
            },
            _ => false,
        }
    }

    /// A second action (`GET_OR_CREATE`, `FIND_REPLACE`), or the real one after a noun (`LIST_ITEM_UPDATE`).
    fn change_after(&self, reader_at: usize, reader: Verb, described: bool, hinted: bool) -> Option<&'a str> {
        let last = self.words.len() - 1;
        let lists_things = reader_at == 0 && self.words[last].ends_with('s');
        let mut in_phrase = false;
        (reader_at + 1..=last).find_map(|at| {
            let before = self.words[at - 1];
            let joined = is_conjunction(before);
            in_phrase |= is_preposition(before) || is_article(before);
            let Some(verb) = self.verb_at(at) else {
                // In `READ_AND_BURN` the word must be a verb, and it is no known reader.
                return (joined && at == reader_at + 2).then_some(self.words[at]);
            };
            let changes = match verb {
                Verb::Create if joined || self.words[at] == "replace" || (at == last && !in_phrase) => true,
                Verb::Create if at == reader_at + 1 => !described,
                Verb::Create => !described && !hinted && (reader != Verb::Get || before == "to"),
                Verb::Update if joined => at == reader_at + 2 || at == last || !described,
                Verb::Update => {
                    let in_verb_place = at == reader_at + 1 || at == last || !(hinted || lists_things);
                    reader != Verb::Get && !described && !in_phrase && in_verb_place
                }
                Verb::Comment => joined && (at == reader_at + 2 || !described),
                _ => false,
            };
            changes.then_some(self.words[at])
        })
    }

    /// Converting a lead changes it, converting a time does not: the object tells.
    pub fn only_computes(&self, at: usize) -> bool {
        const VALUES: &str =
            "time timezone date unit currency markdown html text id uuid url dns node query sql";
        self.words.get(at).is_some_and(|verb| among(verb, "convert generate open resolve"))
            && self.words[at + 1..]
                .iter()
                .take(2)
                .take_while(|w| !is_preposition(w))
                .any(|w| among(w, VALUES))
    }
}

/// Some catalogs lose the word breaks: `GETUSER`, `CREATEGUILD`.
fn split_run_together(word: &str) -> Option<(&str, &str)> {
    const VERBS: [&str; 8] = ["get", "list", "fetch", "create", "update", "delete", "remove", "send"];
    let verb = VERBS.into_iter().find(|verb| word.starts_with(verb))?;
    let (verb, rest) = word.split_at(verb.len());
    let is_another_word =
        ["en", "ing", "er", "ter", "ed", "es", "or", "grid"].iter().any(|end| rest.starts_with(end));
    let hides_a_change =
        ["create", "update", "delete", "remove", "add", "set"].iter().any(|v| rest.contains(v));
    ((rest.len() > 3 || rest.starts_with(|c: char| c.is_ascii_digit()))
        && !is_another_word
        && !hides_a_change)
        .then_some((verb, rest))
}
