//! The verbs of tool names, sorted by what they do and by how often they are nouns instead.

use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, OnceLock};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    /// Reads, and is hardly ever a noun.
    Get,
    /// Reads, but also names things: a mailing list, a saved search, a read receipt.
    List,
    /// Often reads, but not always ("check in", "return an order"), so it needs a second witness.
    Check,
    /// Changes something, and is hardly ever a noun.
    Create,
    /// Changes something, but also names things: a status update, a merge request.
    Update,
    /// Usually names a thing, but can be the act of making one: a comment, a label.
    Comment,
}

impl Verb {
    pub fn reads(self) -> bool {
        matches!(self, Self::Get | Self::List | Self::Check)
    }
}

const GET: &str = "get fetch find retrieve describe browse inspect enumerate obtain geocode geolocate";
const LIST: &str = "list search read lookup view show compare";
const CHECK: &str =
    "check query count return download preview display look peek autocomplete grep filter aggregate explore";
/// What a reader gives back, which some catalogs name in place of the reading: `USERS_INFO`.
pub const ANSWERS: &str =
    "detail info information summary overview status stat statistic metric analytics insight
    history usage timeline retrieval explorer log diff schema tree";

const CREATE: &str = "
    abort accept acknowledge activate add adjust allocate alter amend annotate append apply approve assert
    assign associate attach authenticate authorize begin buy cancel choose compose configure confirm connect
    consume create customize decrement dedupe deduplicate define delete demote deny deprecate dequeue destroy
    detach disable disassociate discard disconnect dismiss dissociate enable enqueue enroll ensure erase
    establish evict execute expire expunge finalize flush forget fulfil fulfill give hide ignore increment interrupt
    initialize initiate insert install instantiate invalidate invoke kick kill make manage migrate mkdir modify
    mutate notify nuke obliterate overwrite pay persist populate prepend promote prune publish purge put
    rearrange redact redeem register reject remember remind remove rename renew reorder replace replicate restrict
    resume retire retract revert revoke rm rmdir rotate save scrub sell send shred shuffle shutdown spawn
    submit subscribe supersede suppress suspend swap terminate toggle truncate undo upsert wipe withdraw write";

const UPDATE: &str = "
    ack advance answer archive ban block boost bump capture change charge checkin checkout claim clean cleanup
    clear click clone close collapse combine complete convert copy crosspost decline decrease delegate deliver
    deploy delist dispatch drain drop duplicate edit empty end escalate exchange exclude exec extend favorite fill
    finish fix follow force fork forward freeze generate grant halt hold import increase ingest init invite join
    launch leave like lock login logout mark merge mint move mute nudge offboard onboard open override patch
    pause pin ping place pop press provision push quit raise react rebase reboot reconcile recover refresh
    refund reply reserve reset resize resolve respond restore retry retweet rollback re rsvp scale set settle setup
    share ship sign skip snooze sort split squash star start stash stop switch sync synchronize take transfer
    trash trigger trim turn update upgrade downgrade upload upvote downvote void vote watch";

const COMMENT: &str = "
    alert backup bill book bookmark branch broadcast build call comment commit credit debit deposit dial draft
    email file flag format fund grade index issue label link log mail message note order pick play post process
    pull purchase queue rate record release report request review run schedule seed sms snapshot stage store tag
    test text track trade transition tweet type verify";

static VERBS: LazyLock<HashMap<&str, Verb>> = LazyLock::new(|| {
    use Verb::*;
    [(GET, Get), (LIST, List), (CHECK, Check), (CREATE, Create), (UPDATE, Update), (COMMENT, Comment)]
        .into_iter()
        .flat_map(|(words, verb)| words.split_ascii_whitespace().map(move |word| (word, verb)))
        .collect()
});

/// A verb in its bare form. "Un", "re" or "de" before one that changes something makes another.
pub fn bare(word: &str) -> Option<Verb> {
    VERBS.get(word).copied().or_else(|| {
        let (prefix, stem) = word.split_at_checked(2)?;
        match (prefix, *VERBS.get(stem)?) {
            ("un", _) if stem != "read" => Some(Verb::Create),
            ("re" | "de", Verb::Create) => Some(Verb::Create),
            ("re", Verb::Update | Verb::Comment) => Some(Verb::Update),
            _ => None,
        }
    })
}

/// The bare form of a verb in the third person: "creates", "fetches", "modifies".
pub fn third_person(word: &str) -> Option<Verb> {
    let stem = word.strip_suffix('s')?;
    bare(stem)
        .or_else(|| bare(stem.strip_suffix('e')?))
        .or_else(|| bare(&format!("{}y", stem.strip_suffix("ie")?)))
}

pub fn any_form(word: &str) -> Option<Verb> {
    bare(word).or_else(|| third_person(word))
}

pub fn always_changes(word: &str) -> bool {
    any_form(word) == Some(Verb::Create)
}

/// A list long enough to be worth hashing.
pub struct WordSet(&'static str, OnceLock<HashSet<&'static str>>);

impl WordSet {
    pub const fn new(list: &'static str) -> Self {
        Self(list, OnceLock::new())
    }

    /// Whether it has `word` or its singular.
    pub fn has(&self, word: &str) -> bool {
        let set = self.1.get_or_init(|| self.0.split_ascii_whitespace().collect());
        set.contains(word) || word.strip_suffix('s').is_some_and(|singular| set.contains(singular))
    }
}

/// Whether `word`, or its singular, is in a list of words separated by white space.
pub fn among(word: &str, list: &str) -> bool {
    let singular = word.strip_suffix('s').unwrap_or(word);
    list.split_ascii_whitespace().any(|entry| entry == word || entry == singular)
}

pub fn is_conjunction(word: &str) -> bool {
    matches!(word, "and" | "or" | "then")
}

pub fn is_article(word: &str) -> bool {
    matches!(word, "a" | "an" | "the")
}

pub fn is_preposition(word: &str) -> bool {
    matches!(word, "as" | "by" | "for" | "from" | "in" | "into" | "of" | "on" | "to" | "using" | "with")
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

/// A word that may stand before the verb without being its subject.
pub fn is_qualifier(word: &str) -> bool {
    matches!(word, "batch" | "bulk" | "alpha" | "beta" | "deprecated" | "api" | "v1" | "v2" | "v3")
        || (word.ends_with("ly") && bare(word).is_none())
}
