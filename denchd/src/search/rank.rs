//! Scores tools against a query.
//!
//! A score is a weighted sum. The weights were fitted together, by maximum likelihood, on the tuning half
//! of the benchmark's queries, then rounded and adjusted one at a time.

use super::index::{Field, Role, Term, Tool};
use super::intent::{Concept, Intent};
use super::lexicon::Action;
use super::{Index, Meaning};

/// For a query whose every word is in the slug, the first sentence, or the rest of the description.
const IN_SLUG: f32 = 11.0;
const IN_SUMMARY: f32 = 9.0;
const IN_DETAIL: f32 = 6.0;
const NAMED_APP: f32 = 11.0;
/// For a toolkit whose every tool uses the query's words: "email" belongs to Gmail more than to GitHub.
const TOOLKIT_TOPIC: f32 = 3.6;
const SAME_ACTION: f32 = 3.0;
const OPPOSED_ACTION: f32 = -3.0;
const PLAUSIBLE_ACTION: f32 = 0.7;
/// "Close an issue" needs one that exists, though the tool that creates one has most of the same words.
const CREATES_INSTEAD: f32 = -1.5;
/// To comment is to create a comment.
const CREATES_THE_VERB: f32 = 2.0;
const SAME_OBJECT: f32 = 1.2;
/// Each word of a slug that the query did not ask for makes it more of a niche tool.
const UNASKED_OBJECT: f32 = -2.5;
const UNASKED_QUALIFIER: f32 = -2.0;
const UNASKED_VERB: f32 = -0.8;
const UNASKED_BULK: f32 = -1.2;
const WANTED_MANY: f32 = 1.9;
const PERSONAL: f32 = 1.6;
const COSINE: f32 = 30.0;
/// A shared word also raises the cosine, so beside the model it counts for less.
const OVERLAP_WITH_MODEL: f32 = 0.8;
// These three are judgements, as the queries say nothing of them: enough to settle a close call, no more.
const DEPRECATED: f32 = -2.5;
const CONNECTED: f32 = 2.0;
const FAMILIAR: f32 = 0.7;

/// From this cosine up, a tool is a match without a word in common.
const CLOSE_IN_MEANING: f32 = 0.33;

/// Which tools a search may return, and which it prefers.
#[derive(Default)]
pub struct Scope<'a> {
    pub toolkit: Option<&'a str>,
    pub limit: usize,
    /// Toolkits that can be used now.
    pub connected: &'a [String],
    /// Slugs that have been run before, in order.
    pub familiar: &'a [String],
}

/// What the query's words say for one tool.
#[derive(Clone, Copy, Default)]
struct Overlap {
    score: f32,
    words: u8,
    words_in_slug_or_summary: u8,
}

impl Index {
    /// Slugs, best first.
    pub fn search(&self, intent: &Intent, scope: &Scope, meaning: Option<Meaning>) -> Vec<&str> {
        let (overlaps, topics) = self.overlaps(intent);
        let asked = Asked::new(intent, self.postings.len());
        let toolkit_scores: Vec<Option<f32>> = (self.toolkits.iter().zip(topics).zip(&intent.named))
            .map(|((toolkit, topic), named)| {
                let connected = scope.connected.iter().any(|slug| **slug == *toolkit.slug);
                let score = TOOLKIT_TOPIC * topic + NAMED_APP * named + CONNECTED * f32::from(connected);
                scope.toolkit.is_none_or(|only| only.eq_ignore_ascii_case(&toolkit.slug)).then_some(score)
            })
            .collect();

        let understood =
            intent.content_words > 0 && meaning.as_ref().is_some_and(|meaning| meaning.understood);
        let overlap_worth = if meaning.is_some() { OVERLAP_WITH_MODEL } else { 1.0 };
        let scored = self.tools.iter().zip(overlaps).enumerate().filter_map(|(at, (tool, overlap))| {
            let toolkit_score = toolkit_scores[tool.toolkit]?;
            if tool.slug.eq_ignore_ascii_case(&intent.typed) {
                return Some((f32::INFINITY, &*tool.slug));
            }
            let cosine = meaning.as_ref().map_or(0.0, |meaning| meaning.cosine(at));
            (understood && cosine >= CLOSE_IN_MEANING || is_relevant(intent, tool, overlap)).then(|| {
                let familiar = scope.familiar.binary_search_by(|slug| slug.as_str().cmp(&tool.slug)).is_ok();
                let by_words = overlap_worth * overlap.score + asked.fit(tool) + fit_of_form(intent, tool);
                (toolkit_score + by_words + COSINE * cosine + FAMILIAR * f32::from(familiar), &*tool.slug)
            })
        });
        best(scored.collect(), scope.limit)
    }

    /// What someone who typed an unknown slug may have meant.
    pub fn near_slugs(&self, slug: &str, limit: usize) -> Vec<&str> {
        self.search(&self.interpret(slug), &Scope { limit, ..Scope::default() }, None)
    }

    /// Each tool's overlap with the query, and how much each toolkit as a whole is about its words.
    fn overlaps(&self, intent: &Intent) -> (Vec<Overlap>, Vec<f32>) {
        let mut overlaps = vec![Overlap::default(); self.tools.len()];
        let mut topics = vec![0.0; self.toolkits.len()];
        for concept in &intent.concepts {
            let mut uses = vec![0.0; self.toolkits.len()];
            for (tool, field, fit) in self.best_uses(concept) {
                let overlap = &mut overlaps[tool];
                overlap.score += concept.weight * fit * worth(field);
                overlap.words += 1;
                overlap.words_in_slug_or_summary += u8::from(field != Field::Detail);
                uses[self.tools[tool].toolkit] += fit;
            }
            for ((topic, uses), toolkit) in topics.iter_mut().zip(uses).zip(&self.toolkits) {
                *topic += concept.weight * (uses / (toolkit.size + 3) as f32).sqrt();
            }
        }
        (overlaps, topics)
    }

    /// A tool that has both a word and its synonym is credited once, for the better.
    fn best_uses(&self, concept: &Concept) -> Vec<(usize, Field, f32)> {
        let uses_of = |&(term, fit): &(Term, f32)| {
            self.uses(term).iter().map(move |at| (at.tool as usize, at.field, fit))
        };
        let mut uses: Vec<_> = concept.terms.iter().flat_map(uses_of).collect();
        uses.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| (b.2 * worth(b.1)).total_cmp(&(a.2 * worth(a.1)))));
        uses.dedup_by_key(|(tool, ..)| *tool);
        uses
    }
}

fn worth(field: Field) -> f32 {
    match field {
        Field::Slug => IN_SLUG,
        Field::Summary => IN_SUMMARY,
        Field::Detail => IN_DETAIL,
    }
}

/// One stray word in common is not a match, or a big catalog would answer any nonsense.
fn is_relevant(intent: &Intent, tool: &Tool, overlap: Overlap) -> bool {
    let same_action =
        intent.action.filter(|_| intent.has_verb).zip(tool.action).is_some_and(|(wanted, offered)| {
            wanted == offered && wanted != Action::Other || wanted.reads() && offered.reads()
        });
    let words = usize::from(overlap.words);
    intent.named[tool.toolkit] > 0.5
        || words >= 2
        || words + usize::from(same_action) >= intent.content_words.max(1)
        || overlap.words_in_slug_or_summary == 1 && (same_action || intent.content_words <= 2)
}

/// For each term, how well the query asks for it at all, and as its object.
struct Asked(Vec<(f32, f32)>);

impl Asked {
    fn new(intent: &Intent, terms: usize) -> Self {
        let mut asked = vec![(0.0_f32, 0.0_f32); terms];
        for concept in &intent.concepts {
            for &(term, fit) in &concept.terms {
                let (at_all, as_object) = &mut asked[term as usize];
                *at_all = at_all.max(fit);
                *as_object = as_object.max(fit * f32::from(concept.in_object));
            }
        }
        Self(asked)
    }

    /// How nearly a slug says just what was asked.
    fn fit(&self, tool: &Tool) -> f32 {
        let (mut same_object, mut unasked_object, mut unasked_qualifiers) = (0.0, 0.0_f32, 0.0_f32);
        for noun in &tool.nouns {
            let (at_all, as_object) = self.0[noun.term as usize];
            let unasked = (1.0 - at_all) * noun.distinctness;
            match noun.role {
                Role::Head => (same_object, unasked_object) = (as_object, unasked_object + unasked),
                Role::Modifier => unasked_object += unasked,
                Role::Qualifier => unasked_qualifiers += unasked,
            }
        }
        let unasked_verb = tool.telling_verb.is_some_and(|verb| self.0[verb as usize].0 == 0.0);
        SAME_OBJECT * same_object
            + UNASKED_OBJECT * unasked_object.ln_1p()
            + UNASKED_QUALIFIER * unasked_qualifiers.ln_1p()
            + UNASKED_VERB * f32::from(unasked_verb)
    }
}

fn fit_of_form(intent: &Intent, tool: &Tool) -> f32 {
    let wants_list = intent.wants_many && intent.action.is_none_or(Action::reads);
    let head = tool.nouns.first().map(|noun| noun.term);
    let creates_the_verb = tool.action == Some(Action::Create) && head.is_some() && head == intent.verb;
    tool.action.map_or(0.0, |offered| fit_of_action(intent.action, offered))
        + CREATES_THE_VERB * f32::from(creates_the_verb)
        + WANTED_MANY * f32::from(wants_list && tool.traits.returns_many)
        + UNASKED_BULK * f32::from(!intent.wants_many && tool.traits.changes_many)
        + PERSONAL * f32::from(intent.personal && tool.traits.personal)
        + DEPRECATED * f32::from(tool.deprecated)
}

fn fit_of_action(wanted: Option<Action>, offered: Action) -> f32 {
    use Action::{Create, Delete, Get, List, Other, Update};
    match (wanted, offered) {
        // Someone who names only a thing most likely wants to see it.
        (None, Delete) => -PLAUSIBLE_ACTION,
        (None, _) => PLAUSIBLE_ACTION * f32::from(offered.reads()),
        (Some(wanted), _) if wanted.reads() != offered.reads() => OPPOSED_ACTION,
        (Some(Other), Delete) => OPPOSED_ACTION,
        (Some(Other), _) | (_, Other) => PLAUSIBLE_ACTION,
        (Some(Get | List), Get | List) => SAME_ACTION,
        (Some(wanted), _) if wanted == offered => SAME_ACTION,
        (Some(Delete), _) | (_, Delete) => OPPOSED_ACTION,
        (Some(Update), Create) => CREATES_INSTEAD,
        _ => 0.0,
    }
}

fn best(mut scored: Vec<(f32, &str)>, limit: usize) -> Vec<&str> {
    let order = |a: &(f32, &str), b: &(f32, &str)| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(b.1));
    if limit < scored.len() {
        scored.select_nth_unstable_by(limit, order);
        scored.truncate(limit);
    }
    scored.sort_unstable_by(order);
    scored.into_iter().map(|(_, slug)| slug).collect()
}
