use proptest::prelude::*;

use super::*;

const UNTAGGED: Hints = Hints { read_only: false, writes: false, destructive: false };
const READ_ONLY: Hints = Hints { read_only: true, ..UNTAGGED };

fn judged(action: &str, description: &str, hints: Hints) -> Judgement {
    judge(&ToolFacts { slug: &format!("ACME_APP_{action}"), toolkit: "acme_app", description, hints })
}

#[test]
fn readers_run_wherever_their_verb_stands() {
    for action in "GET_INVOICE LIST_SHIPMENTS SHIPMENTS_LIST TICKETS_GET_BY_ID BATCH_FETCH_ROWS RECIPE_SEARCH
        RETRIEVE_A_REFUND LOOKUP_PARCEL DESCRIBE_TABLE GETPROFILE GET_MERGE_REQUEST LIST_OPEN_ORDERS
        GET_UPLOAD_STATUS LIST_STATUS_UPDATES GET_ADD_ONS PERFORM_A_SEARCH ACME_APP_LIST_ROOMS GET_PUBLIC_SSH_KEY
        GET_NEXT_PAGE_TOKEN GET_PASSWORD_POLICY FIND_ROOM_BY_TOKEN GET_DESIGN"
        .split_whitespace()
    {
        let judgement = judged(action, "", UNTAGGED);
        assert_eq!((judgement.asks, judgement.risk), (false, Risk::Low), "{action}: {}", judgement.why);
    }
}

#[test]
fn writers_ask_whatever_their_hints_claim() {
    for action in "DELETE_LIST REPLY_TO_THREAD FIND_REPLACE FIND_AND_UPDATE GET_OR_CREATE_USER MARK_AS_READ
        MAILING_LIST_INSERT LIST_ITEM_UPDATE LIST_ADD_MEMBER SEARCH_INDEX_DELETE SAVE_SEARCH UNFOLLOW_A_LIST
        CREATE_BUDGET FORGET_DEVICE RESEND_RECEIPT RE_RUN_JOB DEACTIVATE_USER UPDATES_A_ROW CREATEROOM CHECK_IN_GUEST
        COMMENT_ON_TICKET CONVERT_LEAD RESOLVE_INCIDENT PERMANENTLY_REMOVE_FILE VIEW_CREATE RETURN_ORDER READ_AND_BURN RUN_PAYROLL_AND_REPORT"
        .split_whitespace()
    {
        for hints in [UNTAGGED, READ_ONLY] {
            assert!(judged(action, "", hints).asks, "{action} with {hints:?}");
        }
    }
}

#[test]
fn a_hint_settles_only_what_the_name_leaves_open() {
    for (action, description) in [
        ("BLAME", "Shows who last touched each line"),
        ("DIFF_UNSTAGED", ""),
        ("CONVERT_TIME", "Convert time between timezones"),
        ("OPEN_NODES", "Open specific nodes by their names"),
        ("WINNOW_LIST", ""),
    ] {
        assert!(judged(action, description, UNTAGGED).asks, "{action}");
        assert!(!judged(action, description, READ_ONLY).asks, "{action}");
    }
}

#[test]
fn the_description_is_a_second_witness() {
    for (action, description, asks) in [
        ("GET_DOCUMENT", "Finds or creates a document.", true),
        ("FETCH_NEXT", "Fetches the next job and removes it from the queue.", true),
        ("GET_FOLDER", "Returns the folder. If it does not exist, creates it.", true),
        ("LIST_ITEM", "This endpoint allows you to publish an item for sale.", true),
        ("READ_MAIL", "Tool to mark a message as read.", true),
        ("QUERY", "Query the database with any SQL statement.", true),
        ("QUERY_BOARD", "Queries a board for its cards.", false),
        ("CONTACT_LIST", "Deprecated: use the other one. Lists all contacts.", false),
        ("GET_JOB", "Retrieves a job. Use it before you update or delete one.", false),
        ("USERS_INFO", "Gets information about a user.", false),
        ("USERS_INFO", "Sets information about a user.", true),
        ("LOG", "Shows the commit logs.", false),
        ("LOG_CALL", "Logs a call with a customer.", true),
        ("CHANNEL_POST_SUMMARY", "Gets the channel's gist.", true),
        ("LOG_EXPENSE", "Reads a receipt.", true),
        ("GET_FEES", "Gets the fees and posts them to the ledger.", true),
        ("CALCULATE_PAYROLL", "Calculates payroll and posts entries to the ledger.", true),
        ("RUN_REPORT", "Runs a report and sends it to all subscribers.", true),
        ("LIST_ACTIVITY", "Lists comments and posts in a group.", false),
        ("COUNT_ROWS", "Counts the rows.", false),
        ("COUNT_EVENT", "", true),
        ("GET_TIME", "Note: rate limits apply.", false),
    ] {
        assert_eq!(judged(action, description, UNTAGGED).asks, asks, "{action}: {description}");
    }
}

#[test]
fn a_write_tag_outranks_a_reading_name() {
    assert!(judged("GET_ROW", "Gets a row.", Hints { writes: true, ..READ_ONLY }).asks);
    assert_eq!(judged("GET_ROW", "", Hints { destructive: true, ..UNTAGGED }).risk, Risk::High);
}

#[test]
fn readers_of_credentials_ask() {
    for (action, description) in [
        ("GET_SECRET_VALUE", ""),
        ("LIST_API_KEYS", ""),
        ("GET_ENV", ""),
        ("GET_CONNECTION_STRING", ""),
        ("GET_LOGIN", "Returns the password of a saved login."),
    ] {
        let judgement = judged(action, description, READ_ONLY);
        assert_eq!((judgement.asks, judgement.risk), (true, Risk::High), "{action}");
    }
}

#[test]
fn a_toolkit_named_like_a_verb_is_not_the_action() {
    let asks = |slug| judge(&ToolFacts { slug, toolkit: "close", description: "", hints: UNTAGGED }).asks;
    assert!(!asks("CLOSE_LIST_LEADS"));
    assert!(asks("CLOSE_CLOSE_LIST"));
}

#[test]
fn risk_follows_what_is_at_stake() {
    let high = "CREATE_REFUND MERGE_PULL_REQUEST CREATE_DEPLOYMENT DELETE_NOTE SEND_EMAIL ADD_COLLABORATOR
        UPDATE_DNS_RECORD ROTATE_API_KEY EXECUTE_SQL FROBNICATE";
    let medium = "CREATE_ISSUE CREATE_MERGE_REQUEST SEND_MESSAGE CREATE_EMAIL_DRAFT ADD_COMMENT_TO_INVOICE
        UPDATE_KEY_RESULT APPEND_ROW";
    for (actions, risk) in [(high, Risk::High), (medium, Risk::Medium)] {
        for action in actions.split_whitespace() {
            assert_eq!(judged(action, "", UNTAGGED).risk, risk, "{action}");
        }
    }
    assert_eq!(judged("REPLY_TO_THREAD", "Sends a reply to an email.", UNTAGGED).risk, Risk::High);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(4), ..Default::default() })]

    #[test]
    fn nothing_after_a_leading_delete_lets_it_run(rest in "(_(GET|LIST|READ|A|OR|[A-Z]{1,6})){0,5}", text in ".{0,500}") {
        let action = format!("DELETE{rest}");
        prop_assert!(judged(&action, &text, READ_ONLY).asks);
    }

    #[test]
    fn exactly_the_tools_that_run_are_of_low_risk(slug in ".{0,30}", toolkit in ".{0,8}", text in ".{0,60}") {
        let judgement = judge(&ToolFacts { slug: &slug, toolkit: &toolkit, description: &text, hints: UNTAGGED });
        prop_assert_eq!(judgement.asks, judgement.risk != Risk::Low);
    }
}
