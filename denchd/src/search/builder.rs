//! Makes an index. The first search after a start waits for this.

use foldhash::HashMap;

use super::index::{Field, Noun, Posting, Role, Term, Tool, Toolkit};
use super::name::{self, Name};
use super::vocabulary::Vocabulary;
use super::{Apps, Document, Index, words};

/// Later words of a description are examples and caveats, and would only take memory.
const MAX_DESCRIPTION_WORDS: usize = 120;

#[derive(Default)]
pub struct IndexBuilder {
    index: Index,
    toolkits: HashMap<Box<str>, usize>,
    vocabulary: Vocabulary,
    /// How many slugs have each word of the vocabulary.
    slug_uses: Vec<u32>,
}

impl IndexBuilder {
    pub fn add(&mut self, document: Document) {
        let (slug, description) = (document.slug.to_lowercase(), document.description.to_lowercase());
        let (summary, detail) = words::summary_and_detail(&description);
        let toolkit = self.count_in(document.toolkit);

        let mut places = Vec::with_capacity(MAX_DESCRIPTION_WORDS);
        let app = document.toolkit.to_lowercase();
        self.vocabulary.read(name::own_part(&slug, &app), &mut places, usize::MAX);
        // Some slugs repeat their toolkit's name.
        let app_word = app.replace('_', "");
        places.retain(|&at| *self.vocabulary.words[at].text != app_word);
        let slug_end = places.len();
        self.vocabulary.read(summary, &mut places, slug_end + MAX_DESCRIPTION_WORDS);
        let summary_end = places.len();
        self.vocabulary.read(detail, &mut places, slug_end + MAX_DESCRIPTION_WORDS);

        self.post(&places[..slug_end], Field::Slug);
        self.post(&places[slug_end..summary_end], Field::Summary);
        self.post(&places[summary_end..], Field::Detail);
        self.slug_uses.resize(self.vocabulary.words.len(), 0);
        places[..slug_end].iter().for_each(|&at| self.slug_uses[at] += 1);

        let opening: Vec<_> = places[..summary_end].iter().map(|&at| &self.vocabulary.words[at]).collect();
        let name = Name::read(&opening[..slug_end], &opening[slug_end..]);
        self.index.tools.push(Tool {
            slug: document.slug.into(),
            toolkit,
            action: name.action,
            telling_verb: name.telling_verb,
            nouns: nouns(&name),
            traits: name.traits,
            deprecated: document.deprecated || says_deprecated(&slug, &description),
        });
    }

    pub fn finish(self) -> Index {
        let Self { mut index, vocabulary, slug_uses, .. } = self;
        let mut slugs_with = HashMap::<(usize, Term), f32>::default();
        for tool in &index.tools {
            for noun in &tool.nouns {
                *slugs_with.entry((tool.toolkit, noun.term)).or_default() += 1.0;
            }
        }
        for tool in &mut index.tools {
            let size = index.toolkits[tool.toolkit].size as f32;
            for noun in &mut tool.nouns {
                noun.distinctness = 1.0 - (slugs_with[&(tool.toolkit, noun.term)] / (size + 1.0)).sqrt();
            }
        }
        for (word, uses) in vocabulary.words.into_iter().zip(slug_uses).filter(|(_, uses)| *uses > 0) {
            *index.spellings.entry(word.text).or_default() += uses;
        }
        index.terms = vocabulary.terms;
        index.apps = Apps::new(index.toolkits.iter().map(|toolkit| &*toolkit.slug));
        index.tools.shrink_to_fit();
        index.postings.iter_mut().for_each(Vec::shrink_to_fit);
        index
    }

    /// Records words for the tool being added. Fields come most telling first, and the first use stands.
    fn post(&mut self, places: &[usize], field: Field) {
        let Index { tools, postings, .. } = &mut self.index;
        let tool = tools.len() as u32;
        postings.resize_with(self.vocabulary.terms.len(), Vec::new);
        for word in places.iter().map(|&at| &self.vocabulary.words[at]) {
            let uses = &mut postings[word.term as usize];
            if word.is_content && uses.last().is_none_or(|last| last.tool != tool) {
                uses.push(Posting { tool, field });
            }
        }
    }

    fn count_in(&mut self, slug: &str) -> usize {
        let toolkits = &mut self.index.toolkits;
        let toolkit = *self.toolkits.entry(slug.into()).or_insert_with(|| {
            toolkits.push(Toolkit { slug: slug.into(), size: 0 });
            toolkits.len() - 1
        });
        toolkits[toolkit].size += 1;
        toolkit
    }
}

fn nouns(name: &Name) -> Box<[Noun]> {
    let roles = std::iter::once(Role::Head).chain(std::iter::repeat(Role::Modifier));
    let qualifiers = name.qualifiers.iter().map(|word| (word, Role::Qualifier));
    let mut nouns = Vec::<Noun>::with_capacity(name.object.len() + name.qualifiers.len());
    for (word, role) in name.object.iter().rev().zip(roles).chain(qualifiers) {
        if nouns.iter().all(|noun| noun.term != word.term) {
            nouns.push(Noun { term: word.term, role, distinctness: 1.0 });
        }
    }
    nouns.into()
}

/// Many retired tools carry no flag and only say so. One that mentions a deprecated parameter is not retired.
fn says_deprecated(slug: &str, description: &str) -> bool {
    let is_notice = |(at, _): (usize, &str)| {
        let (before, after) = description.split_at(at);
        at < 60
            || before.ends_with('(')
            || after.starts_with("deprecated:")
            || before.ends_with("endpoint is ")
    };
    slug.ends_with("_legacy")
        || slug.ends_with("_deprecated")
        || description.contains("deprecat") && description.match_indices("deprecat").any(is_notice)
}
