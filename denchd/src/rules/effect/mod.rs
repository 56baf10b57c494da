//! Whether a tool may run unasked, and how much is at stake when it may not.
//!
//! There are three witnesses: the provider's tags, the slug and the description. Any one of them can make a
//! tool ask, since a writer that runs unasked is far worse than a reader that asks.

mod description;
mod lexicon;
mod risk;
mod slug;
#[cfg(test)]
mod tests;

use proto::Risk;
use serde::{Deserialize, Serialize};

use description::{Claim, Description};
use slug::{Action, Slug};

/// What a provider says of its own tool. All false means that it said nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hints {
    pub read_only: bool,
    pub writes: bool,
    pub destructive: bool,
}

pub struct ToolFacts<'a> {
    pub slug: &'a str,
    pub toolkit: &'a str,
    pub description: &'a str,
    pub hints: Hints,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub asks: bool,
    pub risk: Risk,
    /// A clause for people, such as `its action is "delete"`.
    pub why: String,
}

pub fn judge(tool: &ToolFacts) -> Judgement {
    let name = tool.slug.to_ascii_lowercase();
    let opening = description::opening(tool.description);
    let slug = Slug::new(&name, tool.toolkit);
    let description = Description::new(&opening);
    let claim = description.claim();
    let action = slug.action(claim, tool.hints.read_only);

    let asks = |why: String, stake: Option<&str>| match stake {
        Some(stake) => {
            Judgement { asks: true, risk: Risk::High, why: format!("{why}, and it involves {stake}") }
        }
        None => Judgement { asks: true, risk: Risk::Medium, why },
    };
    let writes = |why: String| asks(why, risk::stake(&slug, &description, tool.toolkit));
    let runs = |why: String| Judgement { asks: false, risk: Risk::Low, why };

    if tool.hints.destructive {
        return asks("its provider marks it destructive".into(), Some("deleting or overwriting"));
    }
    if tool.hints.writes && (action.changes() || claim.changes()) {
        return writes("its provider marks it as a writer".into());
    }
    if tool.hints.writes {
        let stake = risk::stake(&slug, &description, tool.toolkit);
        return asks("its provider marks it as a writer".into(), stake.or(Some(risk::UNKNOWN)));
    }
    if let Action::Changes(verb) = action {
        return writes(format!("its action is \"{verb}\""));
    }
    if let Claim::Changes(verb) = claim {
        // "Generates a report" is how many readers describe themselves, so two witnesses outweigh it.
        let name_is_harmless = action != Action::Unclear || slug.only_computes(0);
        if !(tool.hints.read_only && name_is_harmless) || lexicon::always_changes(verb) {
            return writes(format!("its description says \"{verb}\""));
        }
    }
    if risk::reads_credentials(slug.words()) || risk::reads_credentials(description.object()) {
        return Judgement { asks: true, risk: Risk::High, why: "it may return credentials".into() };
    }
    match action {
        Action::Reads("query" | "queries" | "aggregate")
            if !tool.hints.read_only && description.mentions_query_language() =>
        {
            asks("it takes a query language, which can also write".into(), Some(risk::UNKNOWN))
        }
        Action::Reads(verb) => runs(format!("its action is \"{verb}\"")),
        _ if tool.hints.read_only => runs("its provider marks it read-only".into()),
        _ => asks("nothing shows that it only reads".into(), Some(risk::UNKNOWN)),
    }
}
