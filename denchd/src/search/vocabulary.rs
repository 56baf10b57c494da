//! The words of a catalog. Most are used many times, so each is judged and stemmed once.

use std::ops::Range;

use foldhash::HashMap;

use super::index::Term;
use super::lexicon::{self, Verb};
use super::words;

pub struct Word {
    pub text: Box<str>,
    pub term: Term,
    pub verb: Option<Verb>,
    pub is_content: bool,
}

#[derive(Default)]
pub struct Vocabulary {
    pub words: Vec<Word>,
    pub terms: HashMap<Box<str>, Term>,
    /// Where in `words` a spelling is. An abbreviation may stand for two.
    places: HashMap<Box<str>, Range<usize>>,
}

impl Vocabulary {
    /// Adds the place of each word of a lower-case text to `places`, until that holds `limit`.
    pub fn read(&mut self, text: &str, places: &mut Vec<usize>, limit: usize) {
        for spelling in words::runs(text) {
            if places.len() >= limit {
                break;
            }
            let known = self.places.get(spelling).cloned();
            for place in known.unwrap_or_else(|| self.learn(spelling)) {
                places.push(place);
            }
        }
    }

    fn learn(&mut self, spelling: &str) -> Range<usize> {
        let start = self.words.len();
        for text in words::split(spelling) {
            let (stem, next) = (words::stem(text), self.terms.len() as Term);
            let verb = lexicon::verb(&stem);
            let term = *self.terms.entry(stem.into()).or_insert(next);
            self.words.push(Word { text: text.into(), term, verb, is_content: words::is_content(text) });
        }
        self.places.insert(spelling.into(), start..self.words.len());
        start..self.words.len()
    }
}
