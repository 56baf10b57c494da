//! HTTP calls that write to an outside host.

use super::hosts::is_outside;
use crate::rules::shell::Trigger;
use crate::rules::shell::command::{Command, Stream, listed};
use crate::rules::shell::options::Options;

pub const CLIENTS: &str = "curl wget http https xh xhs";

const CURL_DATA: &str = "-d --data --data-raw --data-binary --data-ascii --data-urlencode --json";
const CURL_UPLOAD: &str = "-F --form --form-string -T --upload-file";
const CURL_OTHER: &str = "-X --request --url -H --header -u --user -o --output -w --write-out -A --user-agent \
    -b --cookie -c --cookie-jar -D --dump-header -e --referer -m --max-time --connect-timeout --retry \
    --retry-delay --retry-max-time -x --proxy -E --cert --key --cacert -K --config -r --range --resolve \
    --unix-socket --oauth2-bearer --max-redirs --limit-rate --noproxy";
const WGET_BODY: &str = "--post-data --post-file --body-data --body-file";
const FORGE_BODY: &str = "-f --raw-field -F --field --input";

struct Call<'a> {
    /// Absent when the client chooses, by whether there is a body.
    method: Option<&'a str>,
    urls: Vec<&'a str>,
    body: Vec<&'a str>,
}

pub fn trigger(command: &Command) -> Option<Trigger> {
    let call = match command.program.as_str() {
        "curl" => curl(command),
        "wget" => wget(command),
        "http" | "https" | "xh" | "xhs" => httpie(command),
        "gh" | "glab" => return forge_api(command).filter(Call::writes).map(|call| call.trigger()),
        _ => return None,
    };
    (call.writes() && call.urls.iter().any(|url| is_outside(url))).then(|| call.trigger())
}

impl Call<'_> {
    fn writes(&self) -> bool {
        let method = self.method.unwrap_or(if self.body.is_empty() { "GET" } else { "POST" }).to_uppercase();
        !(listed("GET HEAD OPTIONS", &method) || method == "POST" && self.is_query())
    }

    /// GraphQL and search engines read through POST.
    fn is_query(&self) -> bool {
        let is_graphql_query = || {
            let unseen = |part: &&str| {
                part.starts_with(['@', '$']) || part.contains("query=@") || part.contains("query=$")
            };
            self.body.iter().any(|part| part.contains("query"))
                && !self.body.iter().any(|part| unseen(part) || part.contains("mutation"))
        };
        self.urls.iter().all(|url| {
            let endpoint = url.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or(url);
            listed("_search _count _msearch", endpoint) || endpoint == "graphql" && is_graphql_query()
        })
    }

    fn trigger(&self) -> Trigger {
        match self.urls.first() {
            Some(url) if url.starts_with("smtp") => Trigger::Message,
            Some(url) if url.ends_with("/merge") => Trigger::Merge,
            _ => Trigger::HttpWrite,
        }
    }
}

fn curl(command: &Command) -> Call<'_> {
    let options = Options::parse(&command.args, &[CURL_DATA, CURL_UPLOAD, CURL_OTHER].join(" "));
    // `--get` moves the data into the URL.
    let data = options.values(CURL_DATA).filter(|_| !options.has("-G --get"));
    let body = data.chain(options.values(CURL_UPLOAD)).collect();
    let mut urls: Vec<_> = options.values("--url").chain(options.operands.iter().copied()).collect();
    if options.has("--unix-socket") && !options.has("--next -:") {
        urls.clear();
    }
    // Beside a real URL, a plain word is the value of an option that is not listed above.
    if urls.iter().any(|url| url.contains("://")) {
        urls.retain(|url| url.contains(['.', ':', '$']));
    }
    Call { method: options.value("-X --request"), urls, body }
}

fn wget(command: &Command) -> Call<'_> {
    let options = Options::parse(&command.args, &format!("{WGET_BODY} --method --header -O -o -P -T -t -U"));
    Call {
        method: options.value("--method"),
        body: options.values(WGET_BODY).collect(),
        urls: options.operands,
    }
}

fn httpie(command: &Command) -> Call<'_> {
    let options =
        Options::parse(&command.args, "-a --auth -A --auth-type -o --output -p --print --session --raw");
    let is_method = |word: &&str| listed("GET HEAD OPTIONS POST PUT PATCH DELETE", &word.to_uppercase());
    let method = options.operands.first().copied().filter(is_method);
    let mut operands = options.operands.iter().copied().skip(method.iter().count());
    let urls = operands.next().into_iter().collect();
    // `name==value` is a query parameter and `Name:value` a header.
    let is_data = |item: &&str| {
        let separator = item.trim_start_matches(|c| !matches!(c, '=' | ':' | '@'));
        separator.starts_with(":=") || separator.starts_with(['=', '@']) && !separator.starts_with("==")
    };
    let piped = (!matches!(command.setting.input, Stream::Empty)).then_some("@-");
    Call { method, urls, body: operands.filter(is_data).chain(options.value("--raw")).chain(piped).collect() }
}

/// `gh api` and `glab api`.
fn forge_api(command: &Command) -> Option<Call<'_>> {
    let valued = format!("{FORGE_BODY} -X --method -H --header -q --jq -t --template --hostname --cache -R");
    let options = Options::parse(&command.args, &valued);
    let urls = options.operands.strip_prefix(&["api"])?.to_vec();
    Some(Call { method: options.value("-X --method"), urls, body: options.values(FORGE_BODY).collect() })
}
