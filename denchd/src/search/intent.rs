//! Reads a query: which app it names, what it wants done, and to what.

use super::Index;
use super::index::{Field, Term};
use super::lexicon::{self, Action};
use super::sentence::Sentence;
use super::words::{self, is_content, stem};

/// A request is over by then, and each word costs a pass over the tools that use it.
const MAX_WORDS: usize = 48;
/// How well a synonym stands for the word that was typed.
const SYNONYM: f32 = 0.7;
/// How surely part of an app's name, such as "drive", means that app.
const HINT: f32 = 0.6;
/// What a word of an app's name still says about the tool: "calendar" in "google calendar", or "notes".
const ECHO: f32 = 0.3;

pub struct Intent {
    pub(super) typed: String,
    text: String,
    /// For each toolkit, how surely the query names it, from 0 to 1.
    pub(super) named: Vec<f32>,
    pub(super) action: Option<Action>,
    /// The action was said, and not guessed from a plural.
    pub(super) has_verb: bool,
    /// That verb, if any tool uses the word.
    pub(super) verb: Option<Term>,
    pub(super) concepts: Vec<Concept>,
    /// How many words carry meaning, including those that no tool uses.
    pub(super) content_words: usize,
    pub(super) wants_many: bool,
    pub(super) personal: bool,
    /// No tool speaks of its verb, or of any word of its object.
    foreign: bool,
}

/// One word of the query, with the terms that satisfy it and how well.
pub(super) struct Concept {
    pub terms: Vec<(Term, f32)>,
    pub weight: f32,
    pub in_object: bool,
}

impl Intent {
    /// The query with typos repaired and abbreviations spelt out, as the model should see it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the right tool is likely to be in a toolkit that the index lacks.
    pub fn looks_elsewhere(&self, found_any: bool) -> bool {
        let names_app = self.named.iter().any(|certainty| *certainty > 0.5);
        self.content_words > 0 && (!found_any || self.foreign && !names_app)
    }
}

/// A word that is not simply an app's name, and how much it still counts.
#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    weight: f32,
}

impl Index {
    pub fn interpret(&self, query: &str) -> Intent {
        self.interpret_with(query, |_| false)
    }

    /// A word in the dictionary is no typo, even if no tool uses it.
    pub fn interpret_with(&self, query: &str, in_dictionary: impl Fn(&str) -> bool) -> Intent {
        let lower_case = query.to_lowercase();
        let mut spelt = Vec::new();
        for word in words::of_query(&lower_case).take(MAX_WORDS) {
            let repaired = if in_dictionary(word) { Vec::new() } else { self.repair(word) };
            spelt.extend(if repaired.is_empty() { vec![word] } else { repaired });
        }
        let text = spelt.join(" ");

        let (named, mut rest) = self.take_apps(&spelt);
        join_phrasal_verbs(&mut rest);
        let sentence =
            Sentence::parse(&rest.iter().map(|word| word.text).collect::<Vec<_>>(), |word, next| {
                self.is_verb(word, next)
            });
        let content_words = rest.iter().filter(|word| is_content(word.text)).count();
        let concepts = self.concepts(&rest, &sentence);
        let is_unused = |at: usize| self.concept(&stem(rest[at].text), 1.0, false).is_none();
        let foreign = sentence.action == Some(Action::Other) && sentence.verb.is_some_and(is_unused)
            || !sentence.object.is_empty() && sentence.object.clone().all(is_unused);
        let Sentence { action, wants_many, personal, .. } = sentence;
        Intent {
            typed: query.trim().into(),
            text,
            named,
            action,
            concepts,
            content_words,
            wants_many,
            personal,
            foreign,
            verb: sentence.verb.and_then(|at| self.term(rest[at].text)),
            has_verb: sentence.verb.is_some(),
        }
    }

    fn term(&self, word: &str) -> Option<Term> {
        self.terms.get(stem(word).as_str()).copied()
    }

    fn take_apps<'a>(&self, spelt: &[&'a str]) -> (Vec<f32>, Vec<Word<'a>>) {
        let mut named = vec![0.0_f32; self.toolkits.len()];
        let mut rest: Vec<Word> = spelt.iter().map(|&text| Word { text, weight: 1.0 }).collect();
        for mention in self.apps.mentions(spelt) {
            let words = &mut rest[mention.words];
            let certainty = match words {
                [only] => self.how_surely_names(only.text, mention.toolkit),
                _ => 1.0,
            };
            named[mention.toolkit] = named[mention.toolkit].max(certainty);
            let floor = if words.len() == 1 && self.is_slug_word(words[0].text) { ECHO } else { 0.0 };
            words.iter_mut().for_each(|word| word.weight = ECHO);
            words[0].weight = floor.max(1.0 - certainty);
        }
        let alone = |word: &&Word| word.weight > ECHO || self.apps.get(word.text).is_some();
        for Word { text, .. } in rest.iter().filter(alone) {
            for toolkit in self.apps.hinted_by(text) {
                // "The sheet" is in Sheets, but "the team" is seldom in Teams.
                let slug = &self.toolkits[toolkit].slug;
                let is_exact = slug.starts_with(text) || slug.ends_with(text);
                let certainty = if is_exact { 1.0 } else { self.how_surely_names(text, toolkit) };
                named[toolkit] = named[toolkit].max(HINT * certainty);
            }
        }
        rest.retain(|word| word.weight > 0.0);
        (named, rest)
    }

    /// "Stripe" is used by Stripe's tools alone. "Reply" is an app too, but mostly other tools' word.
    fn how_surely_names(&self, word: &str, toolkit: usize) -> f32 {
        let Some(term) = self.term(word) else { return 1.0 };
        let uses = self.uses(term);
        let own = uses.iter().filter(|posting| self.tools[posting.tool as usize].toolkit == toolkit).count();
        (2.0 * (own + 3) as f32 / (uses.len() + 3) as f32).min(1.0)
    }

    /// Slugs use it for a thing, whereas a brand is mostly found in descriptions.
    fn is_slug_word(&self, word: &str) -> bool {
        let uses = self.term(word).map_or(&[][..], |term| self.uses(term));
        uses.iter().filter(|posting| posting.field == Field::Slug).count() * 3 > uses.len()
    }

    /// The catalog teaches the verbs that the lexicon lacks: those that slugs mostly open with, as "merge", or
    /// open with before this very noun, as in "request reviewers".
    fn is_verb(&self, word: &str, next: &str) -> bool {
        let Some(term) = self.term(word) else { return false };
        let next = self.term(next);
        let in_slugs = self.uses(term).iter().filter(|posting| posting.field == Field::Slug);
        let tools = in_slugs.map(|posting| &self.tools[posting.tool as usize]);
        let mut as_verb = tools.clone().filter(|tool| tool.telling_verb == Some(term));
        as_verb.clone().count() * 3 > tools.count()
            || as_verb.any(|tool| tool.nouns.first().is_some_and(|head| Some(head.term) == next))
    }

    fn concepts(&self, words: &[Word], sentence: &Sentence) -> Vec<Concept> {
        let typed =
            words.iter().enumerate().filter(|(_, word)| is_content(word.text)).filter_map(|(at, word)| {
                let stem = stem(word.text);
                let is_verb = sentence.verb == Some(at);
                // A plain verb is judged as an action, so that "edit" finds `UPDATE` and `MODIFY` alike.
                let only_action = is_verb && lexicon::verb(&stem).is_some_and(|verb| verb.plain);
                (!only_action).then(|| (stem, word.weight, sentence.object.contains(&at)))
            });
        // "on call" and "check list" are one word in some slugs.
        let joined = (words.windows(2).map(|pair| [pair[0].text, pair[1].text].concat()))
            .filter(|word| self.spellings.contains_key(word.as_str()) && is_content(word))
            .map(|word| (stem(&word), 1.0, false));
        let implied = sentence.implied.map(|word| (stem(word), 0.7, true));

        let (mut seen, mut concepts) = (Vec::new(), Vec::new());
        for (stem, weight, in_object) in typed.chain(joined).chain(implied) {
            if !seen.contains(&stem) {
                concepts.extend(self.concept(&stem, weight, in_object));
                seen.push(stem);
            }
        }
        // Weights add up to nearly 1, so that a long query does not outvote the app and the action.
        let total = 1.0 + concepts.iter().map(|concept| concept.weight).sum::<f32>();
        concepts.iter_mut().for_each(|concept| concept.weight /= total);
        concepts
    }

    fn concept(&self, stem: &str, weight: f32, in_object: bool) -> Option<Concept> {
        let own = self.terms.get(stem).copied();
        let synonyms =
            lexicon::synonyms(stem).iter().filter_map(|synonym| self.terms.get(synonym.as_str()).copied());
        let rarest_synonym = || synonyms.clone().map(|term| self.rarity(term)).reduce(f32::max);
        let rarity = own.map(|term| self.rarity(term)).or_else(rarest_synonym)?;
        let terms =
            own.map(|term| (term, 1.0)).into_iter().chain(synonyms.map(|term| (term, SYNONYM))).collect();
        Some(Concept { terms, weight: rarity * weight * if in_object { 1.3 } else { 1.0 }, in_object })
    }
}

fn join_phrasal_verbs(words: &mut Vec<Word>) {
    let found = words
        .windows(2)
        .zip(0..)
        .find_map(|(pair, at)| Some((at, lexicon::phrasal_verb(pair[0].text, pair[1].text)?)));
    if let Some((at, verb)) = found {
        words[at].text = verb;
        words.remove(at + 1);
    }
}
