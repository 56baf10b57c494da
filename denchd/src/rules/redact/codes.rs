//! One-time codes. They look like any other number, so only the words around them tell.

use std::ops::Range;

use super::{Pattern, Spans, after, among, before, words};

const NEEDLES: &[&str] = &[
    "cod",
    "kod",
    "digo",
    "otp",
    "pin",
    "2fa",
    "mfa",
    "verif",
    "time pass",
    "sign",
    "log",
    "码",
    "碼",
    "コード",
    "код",
    "인증",
];

/// Phrases after which a code is expected, though perhaps a sentence or two later.
static CUE: Pattern = Pattern::new(
    NEEDLES,
    r"(?x) \b(?: verification | verify | security | confirmation | authentication | authori[sz]ation | auth | access
               | activation | log[\ -]?[io]n | sign[\ -]?(?:in|up) | one[\ -]?time | single[\ -]use | two[\ -](?:factor|step)
               | recovery | backup | reset | temporary | digit | guard | launch | sms )[\ _-]?(?:pass)?(?:codes?|pin)\b
     | one[\ -]?time\ pass(?:word)? | \b(?:t?otp|2fa|mfa|passcode)(?:\b|_)
     | \b(?:enter|entering|use|type|paste|using|with)\ (?:this|the\ following|the)\ code\b
     | c(?:o|ó)digo\ de\ (?:verifica|seguridad|seguran|acc?es|confirma|autentica|inicio) | codice\ di\ (?:verifica|sicurezza)
     | code\ de\ (?:v..?rification|s..?curit|confirmation|connexion)
     | (?:tigungs|sicherheits|verifizierungs|anmelde|einmal|verificatie)code
     | (?:do(?:g|ğ)rulama\ |verifierings|eng..?ngs)kod | kode?\ (?:weryfikac|verifikasi)
     | 验证码 | 校验码 | 驗證碼 | 認証コード | 確認コード | 인증(?:번호|\ ?코드) | код",
);

/// Talk of signing in, near which only the commonest shape of code counts: six to eight digits.
static OCCASION: Pattern = Pattern::new(
    &["sign", "log", "verif", "confirm", "auth", "share"],
    r"(?x) \bto\ (?:sign|log)[\ -]?in\b | \b(?:finish|complete|continue)\ (?:your\ )?(?:sign|log)
     | \b(?:verify|confirm|authori[sz]e|authenticate)\ (?:your\ (?:e-?mail|identity|account|phone|device|sign|log)|this\ device|(?:that\ )?it.{1,3}s\ you)
     | \b(?:never|not|don.{1,3}t)\ share\b",
);

/// Words that make a code only of what follows at once.
static LEAD: Pattern = Pattern::new(
    NEEDLES,
    r#"\b(?:code|pin(?: number)?|código)(?: for(?: [\w.]+){1,3}?)?(?: is| ist| lautet| est| es)?[\s:="'*`]*"#,
);

/// Words that make a code of what came just before.
static TRAIL: Pattern = Pattern::new(
    NEEDLES,
    r"(?x) \b(?:is|as|ist|est|es)\ (?:[^\s.]+\ ){0,5}?(?:\w*code|código|otp|pin|password)\b
     | to\ (?:verify|confirm\ your|authenticate|(?:sign|log)[\ -]?in|reset\ your|finish\ (?:sign|logg))",
);

static CANDIDATE: Pattern =
    Pattern::new(&[""], r"\b(?:\d{3,4}[ -]\d{3,4}\b|\d(?: \d){5}\b|[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*)");

const REACH: usize = 200;

pub fn find(text: &str, lower: &str) -> Spans {
    let mut spans = Spans::new();
    let mut read_to = 0;
    for cue in CUE.matches(lower) {
        let lead = before(lower, cue.start, 30);
        if words(lead).rev().take(2).any(|word| among(word, "booking reservation flight order")) {
            continue;
        }
        // Backup codes come by the dozen.
        let reach = if lower[cue.clone()].ends_with("codes") { 2 * REACH } else { REACH };
        let end = word_end(text, cue.end + reach);
        spans.extend(codes_in(text, lower, cue.end.max(read_to).min(end)..end));
        spans.extend(code_of_words(lower, cue.end));
        read_to = read_to.max(end);
    }
    read_to = 0;
    for occasion in OCCASION.matches(lower) {
        let end = word_end(text, occasion.end + REACH / 2);
        let start =
            occasion.start.checked_sub(REACH / 2).map_or(0, |at| word_end(text, at)).max(read_to).min(end);
        spans.extend(codes_in(text, lower, start..end).filter(|code| {
            let code = &text[code.clone()];
            let digits = code.bytes().filter(u8::is_ascii_digit).count();
            digits == code.len() && (6..=8).contains(&digits) || (digits, code.len()) == (6, 7)
        }));
        read_to = end;
    }
    for lead in LEAD.matches(lower) {
        if words(before(lower, lead.start, 30)).rev().take(2).any(|word| among(word, OTHER_CODES)) {
            continue;
        }
        let is_yours = words(before(lower, lead.start, 30)).any(|word| word == "your")
            || lower[lead.clone()].starts_with("pin") && &lower[lead.clone()] != "pin "
            || text[lead.clone()].starts_with("PIN");
        let code = codes_in(text, lower, lead.end..word_end(text, lead.end + 16)).next();
        spans.extend(code.filter(|code| {
            let is_six_digits = text[code.clone()].bytes().filter(u8::is_ascii_digit).count() >= 6;
            code.start == lead.end && (is_yours || is_six_digits)
        }));
    }
    for trail in TRAIL.matches(lower) {
        let start = trail.start - before(text, trail.start, 24).len();
        let code = codes_in(text, lower, start..trail.start).last();
        spans.extend(code.filter(|code| words(&text[code.end..trail.start]).next().is_none()));
    }
    spans
}

/// As in "your login code is maple-tiger-orbit".
fn code_of_words(lower: &str, at: usize) -> Option<Range<usize>> {
    let rest = after(lower, at, 80);
    let code = rest.trim_start_matches(" is").trim_start_matches([':', ' ', '\r', '\n']);
    let start = at + rest.len() - code.len();
    let code = code.split(|c: char| !c.is_ascii_lowercase() && c != '-').next()?;
    (start > at + 1 && code.matches('-').count() >= 2).then_some(start..start + code.len())
}

const OTHER_CODES: &str =
    "zip postal post area country error status exit return response http promo promotion
    discount coupon voucher referral product item source tax bank sort swift color colour currency language
    tracking booking reservation order reference qr bar course cost billing project hs";

const OTHER_NUMBERS: &str = "order invoice ticket case issue pr ref reference account ending receipt
    call phone tel suite box zip port rfc iso commit build version usd eur gbp total amount";

/// `at`, moved on past any word that it would split.
fn word_end(text: &str, at: usize) -> usize {
    let at = text.floor_char_boundary(at);
    at + after(text, at, 40).bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'-').count()
}

fn codes_in<'a>(text: &'a str, lower: &'a str, window: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let start = window.start;
    CANDIDATE
        .matches(&text[window])
        .map(move |span| start + span.start..start + span.end)
        .filter(|span| has_code_shape(&text[span.clone()]) && !is_something_else(lower, span))
}

fn has_code_shape(word: &str) -> bool {
    let groups: Vec<_> = word.split(['-', ' ']).collect();
    let length: usize = groups.iter().map(|group| group.len()).sum();
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let even = groups.iter().all(|group| group.len() == groups[0].len());
    let capitals = !word.contains(|c: char| c.is_ascii_lowercase());
    let is_ordinal = digits + 2 == length
        && ["st", "nd", "rd", "th", "am", "pm", "px"].iter().any(|end| word.ends_with(end));
    match groups[..] {
        [_] if digits == length => (4..=10).contains(&length),
        [_] => (5..=10).contains(&length) && !is_ordinal && digits >= if capitals { 1 } else { 2 },
        [prefix, number] if prefix.len() == 1 && digits == number.len() => digits >= 5,
        _ => even && (6..=16).contains(&length) && (digits >= 2 || (capitals && length <= 8)),
    }
}

/// Part of a date, a time, an amount, an address or a numbered thing.
fn is_something_else(lower: &str, span: &Range<usize>) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let (lead, word, tail) =
        (before(lower, span.start, 24), &lower[span.clone()], after(lower, span.end, 16));
    let continues = |mut chars: std::str::Chars| match (chars.next(), chars.next()) {
        (Some('.' | ',' | ':'), Some(next)) => next.is_ascii_digit(),
        (Some(next), _) => "/@_%".contains(next),
        _ => false,
    };
    let lead_backwards: String = lead.chars().rev().take(2).collect();
    let last_words = || words(lead).rev();
    let is_year = word.len() == 4
        && (word.starts_with("19") || word.starts_with("20"))
        && (lead.trim_end().ends_with('©')
            || last_words().take(2).any(|word| {
                MONTHS.iter().any(|month| word.starts_with(month)) || among(word, "copyright c in since")
            }));
    // "Code for order 1234" numbers an order, while "code for your order: 1234" gives the code.
    let follows_its_noun = lead.trim_end().ends_with(|c: char| c.is_ascii_alphabetic());
    let is_labelled = last_words().find(|word| !among(word, "is in")).is_some_and(|noun| match noun {
        "number" | "id" | "no" => !last_words().take(3).any(|word| among(word, "pin code otp verification")),
        _ => among(noun, OTHER_NUMBERS) && follows_its_noun && !lead.ends_with("is "),
    });
    let is_short_hash = word.len() >= 7
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.contains(|c: char| c.is_ascii_alphabetic())
        && follows_its_noun
        && !lead.ends_with("is ");
    is_year
        || is_labelled
        || is_short_hash
        || lead.ends_with(['#', '$', '€', '£', '¥', '₹', '+'])
        || lead.ends_with(|c: char| c.is_ascii_alphanumeric())
        || continues(lead_backwards.chars())
        || continues(tail.chars())
        || tail
            .strip_prefix(' ')
            .and_then(|tail| words(tail).next())
            .is_some_and(|unit| among(unit, "usd eur gbp dollars euros seconds minutes users items bytes ms"))
}
