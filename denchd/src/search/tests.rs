use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::meaning::DIMENSIONS;
use super::*;

const CATALOG: &[(&str, &str, &str)] = &[
    ("FORGE_CREATE_AN_ISSUE", "forge", "Opens an issue in a repository."),
    ("FORGE_CREATE_AN_ISSUE_COMMENT", "forge", "Adds a comment to an issue."),
    ("FORGE_ISSUES_CREATE", "forge", "Deprecated: use create an issue. Opens an issue in a repository."),
    ("FORGE_GET_AN_ISSUE", "forge", "Returns one issue."),
    ("FORGE_LIST_ISSUES", "forge", "Returns a repository's issues."),
    (
        "FORGE_UPDATE_AN_ISSUE",
        "forge",
        "Changes an issue. Its `assignee` field is kept for old clients, but deprecated.",
    ),
    ("FORGE_DELETE_AN_ISSUE", "forge", "Deletes an issue for good."),
    ("FORGE_MERGE_A_PULL_REQUEST", "forge", "Merges a pull request."),
    ("FORGE_GET_A_PULL_REQUEST", "forge", "Returns one pull request."),
    ("FORGE_GET_A_USER", "forge", "Returns a user."),
    ("FORGE_GET_THE_AUTHENTICATED_USER", "forge", "Returns the user who is signed in."),
    ("TRACKER_CREATE_ISSUE", "tracker", ""),
    ("TRACKER_CREATE_BATCH_OF_ISSUES", "tracker", ""),
    ("TRACKER_LIST_ONCALL", "tracker", ""),
    ("TRACKER_FETCH_ALERT_LIST", "tracker", "Returns a list of alerts."),
    ("TRACKER_FETCH_RELATED_ALERTS", "tracker", "Returns the alerts that resemble one."),
    ("GOOGLECALENDAR_CREATE_EVENT", "googlecalendar", "Tool to create an event. Guests get an invitation."),
    ("STATS_CREATE_EVENT", "stats", "This endpoint allows you to record an event."),
    ("POST_OFFICE_SEND_EMAIL", "post_office", "Sends an email."),
    ("POST_OFFICE_FETCH_EMAILS", "post_office", "Fetches emails from the inbox."),
];

fn index() -> Index {
    let mut builder = IndexBuilder::default();
    for &(slug, toolkit, description) in CATALOG {
        builder.add(Document { slug, toolkit, description, deprecated: false });
    }
    builder.finish()
}

fn find(query: &str, scope: Scope) -> Vec<String> {
    let index = index();
    let found = index.search(&index.interpret(query), &Scope { limit: 20, ..scope }, None);
    found.into_iter().map(String::from).collect()
}

#[test]
fn the_tool_that_was_asked_for_comes_first() {
    for (query, slug) in [
        ("create a forge issue", "FORGE_CREATE_AN_ISSUE"),
        ("file a bug in tracker", "TRACKER_CREATE_ISSUE"),
        ("tracker issue create", "TRACKER_CREATE_ISSUE"),
        ("add a comment to an issue", "FORGE_CREATE_AN_ISSUE_COMMENT"),
        ("comment on an issue", "FORGE_CREATE_AN_ISSUE_COMMENT"),
        ("close an issue", "FORGE_UPDATE_AN_ISSUE"),
        ("open alerts", "TRACKER_FETCH_ALERT_LIST"),
        ("edit a ticket", "FORGE_UPDATE_AN_ISSUE"),
        ("take down an issue", "FORGE_DELETE_AN_ISSUE"),
        ("show an issue", "FORGE_GET_AN_ISSUE"),
        ("open issues", "FORGE_LIST_ISSUES"),
        ("which issues are there?", "FORGE_LIST_ISSUES"),
        ("Merge PR #12", "FORGE_MERGE_A_PULL_REQUEST"),
        ("get a pullrequest", "FORGE_GET_A_PULL_REQUEST"),
        ("get a user", "FORGE_GET_A_USER"),
        ("who am I", "FORGE_GET_THE_AUTHENTICATED_USER"),
        ("who is on call", "TRACKER_LIST_ONCALL"),
        ("set up a meeting in Google Calendar", "GOOGLECALENDAR_CREATE_EVENT"),
        ("new calendar event", "GOOGLECALENDAR_CREATE_EVENT"),
        ("guest invitation", "GOOGLECALENDAR_CREATE_EVENT"),
        ("snd mail", "POST_OFFICE_SEND_EMAIL"),
        ("show stale issues", "FORGE_LIST_ISSUES"),
        ("sned emial", "POST_OFFICE_SEND_EMAIL"),
        ("send mail to kim@tracker.example", "POST_OFFICE_SEND_EMAIL"),
        ("post office", "POST_OFFICE_FETCH_EMAILS"),
        (" forge_issues_create ", "FORGE_ISSUES_CREATE"),
    ] {
        assert_eq!(find(query, Scope::default()).first().map(String::as_str), Some(slug), "{query}");
    }
}

#[test]
fn nonsense_finds_nothing() {
    for query in [
        "",
        "?!",
        "the of and",
        "12345",
        "xyzzy plugh",
        "create zzqx",
        "purple inbox elephants dance",
        "发送邮件",
    ] {
        assert_eq!(find(query, Scope::default()), [""; 0], "{query}");
    }
}

#[test]
fn a_word_in_the_dictionary_is_not_repaired() {
    let index = index();
    assert_eq!(index.interpret("commend an isue").text(), "comment an issue");
    assert_eq!(index.interpret_with("commend an isue", |word| word == "commend").text(), "commend an issue");
}

#[test]
fn a_connected_app_wins_a_close_call_but_not_against_a_named_one() {
    for (toolkit, slug) in
        [("stats", "STATS_CREATE_EVENT"), ("googlecalendar", "GOOGLECALENDAR_CREATE_EVENT")]
    {
        let connected = [toolkit.to_owned()];
        let scope = || Scope { connected: &connected, ..Scope::default() };
        assert_eq!(find("create an event", scope())[0], slug);
        assert_eq!(find("create a stats event", scope())[0], "STATS_CREATE_EVENT");
    }
}

#[test]
fn a_tool_that_was_run_before_wins_a_close_call() {
    for slug in ["STATS_CREATE_EVENT", "GOOGLECALENDAR_CREATE_EVENT"] {
        assert_eq!(
            find("create an event", Scope { familiar: &[slug.to_owned()], ..Scope::default() })[0],
            slug
        );
    }
}

#[test]
fn a_toolkit_narrows_the_results() {
    let found = find("create issue", Scope { toolkit: Some("Tracker"), ..Scope::default() });
    assert_eq!(found, ["TRACKER_CREATE_ISSUE", "TRACKER_CREATE_BATCH_OF_ISSUES"]);
}

#[test]
fn an_unknown_slug_suggests_its_neighbours() {
    let index = index();
    assert_eq!(index.near_slugs("FORGE_CREATE_ISSUE", 1), ["FORGE_CREATE_AN_ISSUE"]);
    assert_eq!(index.near_slugs("POST_OFFICE_SEND_EMIAL", 1), ["POST_OFFICE_SEND_EMAIL"]);
    assert_eq!(index.near_slugs("QQQ_ZZZ", 3), [""; 0]);
}

#[test]
fn meaning_finds_a_tool_that_shares_no_word_unless_the_query_is_gibberish() {
    let axis = |at| Vector::quantize(std::array::from_fn(|dimension| f32::from(dimension / 16 == at) / 4.0));
    assert!(CATALOG.len() * 16 <= DIMENSIONS);
    let (index, tools) = (index(), (0..CATALOG.len()).map(axis).collect::<Vec<_>>());
    let search = |understood| {
        let meaning = Meaning { query: axis(13), understood, tools: &tools };
        index.search(&index.interpret("pager duty"), &Scope { limit: 5, ..Scope::default() }, Some(meaning))
    };
    assert_eq!(search(true), ["TRACKER_LIST_ONCALL"]);
    assert_eq!(search(false), [""; 0]);
}

#[test]
fn a_summary_is_the_first_sentence_without_its_preamble() {
    for (description, expected) in [
        ("Tool to list Labels. Use when you need them.", "list Labels"),
        (" This endpoint allows you to add a user; admins only.", "add a user"),
        ("Finds files (e.g. *.rs) in İzmir", "Finds files (e.g. *.rs) in İzmir"),
        ("Runs a tool on a file.", "Runs a tool on a file."),
        ("", ""),
    ] {
        assert_eq!(summary(description), expected);
    }
}

#[test]
fn apps_are_named_however_they_are_spaced() {
    let apps = Apps::new(["one_drive", "clickup", "googledocs"]);
    assert_eq!(apps.named_in("From OneDrive to Click-Up, then a Google Doc"), [0, 1, 2]);
    assert_eq!(apps.named_in("drive one click to kim@clickup.example"), [0; 0]);
}

#[test]
fn a_query_looks_elsewhere_when_no_tool_has_its_verb_or_its_object() {
    let index = index();
    for (query, elsewhere) in [
        ("create a playlist", true),
        ("translate an email", true),
        ("create a forge playlist", false),
        ("send an email to Priya about the picnic", false),
        ("edit a ticket", false),
    ] {
        assert_eq!(index.interpret(query).looks_elsewhere(true), elsewhere, "{query}");
    }
    assert!(!index.interpret("?!").looks_elsewhere(false));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_tool_is_found_by_its_slug(slug in "[A-Z_é]{1,24}", toolkit in "\\PC{0,8}", description in "(\\PC{0,9}|\\. |tool |deprecat){0,9}") {
        let mut builder = IndexBuilder::default();
        let document = Document { slug: &slug, toolkit: &toolkit, description: &description, deprecated: false };
        builder.add(document);
        prop_assert!(description.contains(summary(&description)));
        let index = builder.finish();
        prop_assert_eq!(index.near_slugs(&slug, 5), [slug.as_str()]);
    }

    #[test]
    fn runs_are_what_lies_between_punctuation(text in "(\\PC|[a-z .]){0,30}") {
        let expected = text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty());
        prop_assert!(words::runs(&text).eq(expected));
    }

    #[test]
    fn a_smaller_limit_gives_the_head_of_the_same_list(
        query in "((issue|create|forge|who|my|up|set|google|calendar|e?mails?|\\PC{0,6}) ){0,7}",
        limit in 0_usize..6,
    ) {
        let index = index();
        let search = |limit| index.search(&index.interpret(&query), &Scope { limit, ..Scope::default() }, None);
        let all = search(100);
        prop_assert_eq!(search(limit), &all[..limit.min(all.len())]);
    }
}
