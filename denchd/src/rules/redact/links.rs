//! Links that sign their holder in. The host stays, so that a reader can tell where one leads.

use super::{Pattern, Spans, among, before, has_random_run, words};

static URL: Pattern = Pattern::new(&["://"], r#"https?://[^\s/?\#<>"']+[/?\#]([^\s<>"'\\)\]]+)"#);

const PURPOSES: &str =
    "reset resetpassword passwordreset password passwords passwort magic magiclink login signin verify
    verification confirm confirmation activate activation invite invitation invitations recover recovery auth
    authenticate otp sso token unlock passwordless";
const FILLERS: &str =
    "link email account user accept new edit sign log in my your forgot set callback php html";
const PARAMETERS: &str =
    "token code key apikey secret otp oobcode sig signature password pwd ticket jwt auth";
const INVITATIONS: [&str; 16] = [
    "to sign in",
    "to log in",
    "to login",
    "sign in:",
    "log in:",
    "sign in here",
    "log in here",
    "sign-in link",
    "sign in link",
    "login link",
    "magic link",
    "reset link",
    "your password",
    "new password",
    "reset password",
    "your email",
];

pub fn find(text: &str, lower: &str) -> Spans {
    let mut last_end = 0;
    URL.captures(lower)
        .filter_map(|url| {
            let (start, rest) = (url.get_match().start(), url.get(1)?.range());
            let rest = rest.start..rest.start + lower[rest].trim_end_matches(['.', ',', ';', '!']).len();
            let lead = before(lower, start, (start - last_end).min(120));
            last_end = rest.end;
            signs_in(&text[rest.clone()], &lower[rest.clone()], lead).then_some(rest)
        })
        .collect()
}

fn signs_in(rest: &str, lower: &str, lead: &str) -> bool {
    let (path, query) = lower.split_once(['?', '#']).unwrap_or((lower, ""));
    let names_purpose = |segment: &str| {
        words(segment).any(|word| among(word, PURPOSES))
            && words(segment).all(|word| among(word, PURPOSES) || among(word, FILLERS))
    };
    let has_purpose = path.split('/').any(names_purpose);
    let has_secret_parameter =
        lower.split(['?', '#', '&', ';']).filter_map(|pair| pair.split_once('=')).any(|(name, value)| {
            let is_secret = words(name)
                .next_back()
                .is_some_and(|word| among(word, PARAMETERS) || word.ends_with("token"));
            let is_paging = ["page", "next", "sync"].iter().any(|word| name.contains(word));
            is_secret
                && !is_paging
                && (has_purpose || value.len() >= 12 || name.ends_with("token") || name == "otp")
        });
    // A repository may well be called "auth", and its commits have random names.
    let is_source =
        path.split('/').any(|segment| among(segment, "commit commits blob tree compare pull issues"));
    let is_invited = || INVITATIONS.iter().any(|phrase| lead.contains(phrase));
    let is_opaque = has_random_run(rest, 10)
        || (has_purpose && (has_random_run(rest, 6) || query.contains(|c: char| c.is_ascii_digit())));
    has_secret_parameter || (is_opaque && !is_source && (has_purpose || is_invited()))
}
