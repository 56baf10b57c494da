//! Reads a slug as a phrase: `GITHUB_LIST_COMMENTS_FOR_AN_ISSUE` lists, acts on comments, and narrows that
//! to an issue.

use super::index::Term;
use super::lexicon::{self, Action};
use super::vocabulary::Word;
use super::words::is_plural;

pub struct Name<'a> {
    /// Unknown when neither slug nor description opens with a verb.
    pub action: Option<Action>,
    /// The verb, where it says more than the action does.
    pub telling_verb: Option<Term>,
    /// What is acted on, ending with the main noun.
    pub object: Vec<&'a Word>,
    pub qualifiers: Vec<&'a Word>,
    pub traits: Traits,
}

#[derive(Clone, Copy)]
pub struct Traits {
    pub returns_many: bool,
    pub changes_many: bool,
    /// About the signed-in user.
    pub personal: bool,
}

/// A slug without its toolkit's prefix.
pub fn own_part<'a>(slug: &'a str, toolkit: &str) -> &'a str {
    slug.strip_prefix(toolkit).and_then(|rest| rest.strip_prefix('_')).unwrap_or(slug)
}

impl<'a> Name<'a> {
    pub fn read(slug: &[&'a Word], summary: &[&Word]) -> Self {
        let opening = summary.first().copied();
        let verb = find_verb(slug, opening);
        let verb_at = verb.map(|(at, _)| at);
        let action = verb.map(|(_, action)| action).or_else(|| Some(opening?.verb?.action));
        let telling_verb = verb_at
            .map(|at| slug[at])
            .filter(|word| word.verb.is_none_or(|verb| !verb.plain))
            .map(|word| word.term);

        let (mut object, mut qualifiers, mut past_object) = (Vec::new(), Vec::new(), false);
        for (_, &word) in slug.iter().enumerate().filter(|(at, _)| Some(*at) != verb_at) {
            past_object |= !word.is_content && !object.is_empty() && lexicon::is_link(&word.text);
            if word.is_content && !lexicon::is_api_jargon(&word.text) && !is_personal(word) {
                if past_object { &mut qualifiers } else { &mut object }.push(word);
            }
        }

        let mentions = |text: &[&Word], any: &[&str]| text.iter().any(|word| any.contains(&&*word.text));
        // `FETCH_INCIDENT_LIST` gets incidents and `GET_TASK_LIST` gets a list, as only the description tells.
        let is_listing = action == Some(Action::Get)
            && matches!(object[..], [_, .., last] if &*last.text == "list")
            && summary.windows(2).take(6).any(|pair| [&*pair[0].text, &*pair[1].text] == ["list", "of"]);
        if is_listing {
            object.pop();
        }
        let ends_in_plural = |text: &[&Word]| text.last().is_some_and(|word| is_plural(&word.text));
        let gets_several = || {
            is_listing
                || ends_in_plural(&object)
                || mentions(slug, &["all", "multiple"])
                || mentions(slug, &["of"]) && ends_in_plural(slug)
                || mentions(&summary[..summary.len().min(5)], &["list", "lists", "paginated", "all"])
                    && !mentions(&object, &["list"])
        };
        let traits = Traits {
            returns_many: action
                .is_some_and(|action| action.reads() && (action != Action::Get || gets_several())),
            changes_many: !action.is_some_and(Action::reads)
                && mentions(slug, &["batch", "bulk", "multiple"]),
            personal: slug.iter().any(|word| is_personal(word)),
        };
        Self { action, telling_verb, object, qualifiers, traits }
    }
}

fn is_personal(word: &Word) -> bool {
    matches!(&*word.text, "authenticated" | "current" | "me" | "my")
}

/// Most slugs open with their verb, but some put it after the object: `ISSUES_CREATE`, `POST_DELETE_BY_ID`.
fn find_verb(slug: &[&Word], summary_opening: Option<&Word>) -> Option<(usize, Action)> {
    let first = slug.first()?;
    let opens_summary = summary_opening.is_some_and(|word| word.term == first.term);
    let certain = || {
        let mut verbs = slug.iter().enumerate().filter_map(|(at, word)| Some((at, word.verb?)));
        verbs.find(|(_, verb)| !verb.also_noun).map(|(at, verb)| (at, verb.action))
    };
    let has_article = slug.get(1).is_some_and(|word| matches!(&*word.text, "a" | "an" | "the"));
    match first.verb {
        Some(verb) if !verb.also_noun => Some((0, verb.action)),
        Some(_) if is_plural(&first.text) && !opens_summary => certain(),
        Some(verb) => {
            // "LIST_UPDATES" and "LIST_FILE_CHANGES" end in nouns.
            let takes_over = |&(at, _): &(usize, _)| {
                let text = &slug[at].text;
                (at == 1 || at == slug.len() - 1) && !is_plural(text) && !text.ends_with("ed")
            };
            certain().filter(takes_over).or(Some((0, verb.action)))
        }
        None if matches!(&*first.text, "is" | "has") => Some((0, Action::Get)),
        None if slug.len() > 1 && (has_article || opens_summary) => Some((0, Action::Other)),
        None => certain(),
    }
}
