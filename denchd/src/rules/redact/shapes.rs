//! Credentials that their own shape gives away, wherever they stand.

use super::{Pattern, Spans, labelled};

/// Where a pattern has a group, only the group is secret.
static SHAPES: [Pattern; 31] = [
    Pattern::new(&["dench_"], r"dench_[0-9a-f]{64}"),
    // A key that was cut short has no end line, and is taken as far as it looks like one.
    Pattern::new(
        &["PRIVATE KEY"],
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:(?:\s|\\[rn]|>)*(?:[A-Za-z-]+: [^\n\\]*|[A-Za-z0-9+/=]{16,}))*(?:(?:\s|\\[rn]|[>A-Za-z0-9+/=]){0,80}-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----)?",
    ),
    Pattern::new(&["eyJ"], r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    // GitHub, GitLab
    Pattern::new(
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",
    ),
    Pattern::new(&["glpat-", "glrt-", "gldt-", "glptt-"], r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}"),
    // Slack, Discord, Telegram
    Pattern::new(&["xox", "xapp-"], r"(?:xox[a-z]|xapp)-[0-9][A-Za-z0-9-]{9,}"),
    Pattern::new(&["hooks.slack.com/"], r"hooks\.slack\.com/[a-z]+/([\w/]{20,})"),
    Pattern::new(&["/api/webhooks/"], r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})"),
    Pattern::new(&[".G"], r"\b[MNO][\w-]{23,27}\.G[\w-]{5}\.[\w-]{27,}"),
    Pattern::new(&[":AA"], r"\d{8,10}:AA[\w-]{30,}"),
    // Stripe, whose publishable keys are no secret
    Pattern::new(&["k_live_", "k_test_", "whsec_"], r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{10,}"),
    // OpenAI, Anthropic and those who copy them
    Pattern::new(&["sk-"], r"\bsk-(?:(?:proj|ant|or|svcacct|admin|live|test)-[\w-]{16,}|[A-Za-z0-9]{20,})"),
    // AWS, Google
    Pattern::new(&["AKIA", "ASIA"], r"\bA[KS]IA[A-Z0-9]{16}\b"),
    Pattern::new(
        &["AIza", "ya29.", "GOCSPX-", "1//0"],
        r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|\b1//0[\w-]{30,}",
    ),
    // SendGrid, Brevo, Mailchimp
    Pattern::new(&["SG."], r"\bSG\.[\w-]{16,}\.[\w-]{16,}"),
    Pattern::new(&["xkeysib-"], r"xkeysib-[\w-]{32,}"),
    Pattern::new(&["-us"], r"\b[0-9a-f]{32}-us\d{1,2}\b"),
    // Package registries and model hosts
    Pattern::new(
        &["npm_", "hf_", "gsk_", "r8_", "xai-", "pplx-"],
        r"\b(?:npm_|hf_|gsk_|r8_|xai-|pplx-)[A-Za-z0-9]{30,}",
    ),
    Pattern::new(&["pypi-AgE", "dckr_pat_"], r"(?:pypi-AgE|dckr_pat_)[\w-]{20,}"),
    // Linear, Notion, PostHog, Shopify, Supabase, DigitalOcean, HubSpot
    Pattern::new(
        &["lin_api_", "lin_oauth_", "ntn_", "secret_", "phx_", "shpat_", "shpss_", "sbp_", "_v1_"],
        r"\b(?:lin_api|lin_oauth|ntn|secret|phx|shpat|shpss|sbp|do[opr]_v1)_[A-Za-z0-9]{30,}",
    ),
    Pattern::new(&["pat-na", "pat-eu"], r"\bpat-(?:na|eu)\d-[0-9a-f-]{36}"),
    // Atlassian, Vault, age, Figma, Sentry
    Pattern::new(
        &["ATATT", "hvs.", "AGE-SECRET-KEY-", "figd_", "sntry"],
        r"\b(?:ATATT|hvs\.|AGE-SECRET-KEY-|figd_|sntry[su]_)[\w=+/-]{24,}",
    ),
    // Doppler, Grafana, PlanetScale, Postman, Square, Netlify, Pulumi, Tailscale, New Relic, Heroku, RubyGems
    Pattern::new(
        &[
            "dp.",
            "glsa_",
            "glc_",
            "pscale_",
            "PMAK-",
            "sq0",
            "nfp_",
            "pul-",
            "tskey-",
            "NRAK-",
            "HRKU-",
            "rubygems_",
        ],
        r"\b(?:dp\.(?:pt|st|sa)\.(?:\w+\.)?|glsa_|glc_|pscale_(?:tkn|pw)_|PMAK-|sq0(?:atp|csp)-|nfp_|pul-|tskey-|NRAK-|HRKU-|rubygems_)[\w=-]{22,}",
    ),
    // Databricks, Mailgun, Supabase, Resend, Airtable, Terraform Cloud, Microsoft Entra, Meta
    Pattern::new(&["dapi", "key-"], r"\b(?:dapi|key-)[0-9a-f]{32}\b"),
    Pattern::new(&["sb_secret_", "re_"], r"\b(?:sb_secret_[\w-]{20,}|re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b)"),
    Pattern::new(&["pat", ".atlasv1."], r"\bpat[A-Za-z0-9]{14}\.[0-9a-f]{64}|\w{14}\.atlasv1\.[\w=-]{40,}"),
    Pattern::new(&["Q~", "EAA"], r"[\w~.]{3}\dQ~[\w~.-]{31,34}|\bEAA[A-Za-z0-9]{90,}"),
    // A password given to curl or to MySQL. With a colon, what follows `-p` is Docker's ports.
    Pattern::new(
        &["curl "],
        r#"\bcurl(?: +[^\s|;&]+){0,12}? +(?:-u *|--user[ =])["']?[^\s:"']+:([^\s"'$<{][^\s"']{3,})"#,
    ),
    Pattern::new(
        &["mysql", "mariadb"],
        r#"(?:^|[^/\w]|bin/)(?:mysql|mariadb)\w*(?: +[^\s|;&]+){0,8}? +-p["']?([^\s"'$<{:][^\s"':]{3,})(?:[\s"']|$)"#,
    ),
    Pattern::new(
        &["IDENTIFIED BY", "identified by"],
        r#"(?i)\b(?:user|exists|to) +[^\s]+\s+identified by +["']([^"'\n$<{][^"'\n]{3,})["']"#,
    ),
    // Composio
    Pattern::new(&["ak_"], r"\bak_[A-Za-z0-9]*[0-9A-Z][\w-]{15,}"),
];

static URL_PASSWORD: Pattern = Pattern::new(&["@"], r#"://[^\s:/@"']*:([^\s/"']+)@[\w\[]"#);

pub fn find(text: &str) -> Spans {
    let secret = |found: regex::bytes::Captures| found.get(1).unwrap_or(found.get_match()).range();
    let shaped = SHAPES.iter().flat_map(|shape| shape.captures(text)).map(secret);
    let in_urls = URL_PASSWORD.captures(text).map(secret);
    shaped.chain(in_urls.filter(|span| !labelled::is_placeholder(&text[span.clone()]))).collect()
}
