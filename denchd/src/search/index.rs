//! The inverted index. It keeps slugs and word numbers, and no description or schema.

use foldhash::HashMap;

use super::Apps;
use super::lexicon::Action;
use super::name::Traits;

/// The number of a stem.
pub(super) type Term = u32;

/// Where a tool uses a word, most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Field {
    Slug,
    Summary,
    Detail,
}

pub(super) struct Posting {
    pub tool: u32,
    pub field: Field,
}

pub(super) struct Tool {
    pub slug: Box<str>,
    pub toolkit: usize,
    pub action: Option<Action>,
    pub telling_verb: Option<Term>,
    pub nouns: Box<[Noun]>,
    pub traits: Traits,
    pub deprecated: bool,
}

/// A word of a slug, other than its verb.
pub(super) struct Noun {
    pub term: Term,
    pub role: Role,
    /// From 0, for a word in all of its toolkit's slugs, to 1. Nobody bothers to say "repository" to GitHub.
    pub distinctness: f32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The last word of the object: "comment" in `CREATE_AN_ISSUE_COMMENT`.
    Head,
    Modifier,
    Qualifier,
}

pub(super) struct Toolkit {
    pub slug: Box<str>,
    pub size: usize,
}

#[derive(Default)]
pub struct Index {
    pub(super) tools: Vec<Tool>,
    pub(super) toolkits: Vec<Toolkit>,
    pub(super) apps: Apps,
    pub(super) terms: HashMap<Box<str>, Term>,
    /// For each term, the tools that use it.
    pub(super) postings: Vec<Vec<Posting>>,
    /// The words of slugs, and how many slugs have each: what a typo may have been meant as.
    pub(super) spellings: HashMap<Box<str>, u32>,
}

impl Index {
    pub fn len(&self) -> usize {
        self.tools.len()
    }

    /// Tools keep the order that they were added in.
    pub fn slug(&self, place: usize) -> &str {
        &self.tools[place].slug
    }

    /// The slug of the toolkit with this name, however it is spaced.
    pub fn toolkit(&self, name: &str) -> Option<&str> {
        let exact = self.toolkits.iter().position(|toolkit| *toolkit.slug == *name);
        Some(&self.toolkits[exact.or_else(|| self.apps.get(&name.replace('_', "")))?].slug)
    }

    pub(super) fn uses(&self, term: Term) -> &[Posting] {
        &self.postings[term as usize]
    }

    /// BM25's inverse document frequency, damped so that a word seen once does not drown the others.
    pub(super) fn rarity(&self, term: Term) -> f32 {
        (1.0 + self.tools.len() as f32 / (5 + self.uses(term).len()) as f32).ln()
    }
}
