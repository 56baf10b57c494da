//! The apps that a workspace can reach.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::{Done, Secret};

operations! {
    read "apps": ListApps => Vec<App>;
    read "apps/wait": AwaitApp => App;
    write "tool/connect": RequestConnection => ConnectLink;
    write "admin/connect": ConnectApp => Connected;
    write "admin/gateway/set": SetGateway => Done;
    write "admin/gateway/remove": RemoveGateway => Done;
    write "admin/mcp/add": AddMcpServer => Connected;
    write "admin/mcp/import": ImportMcpServers => Imported;
    write "admin/disconnect": Disconnect => Done;
}

/// The status of an account that calls can use. The others are the gateway's own words, such as `EXPIRED`.
pub const ACTIVE: &str = "ACTIVE";
const AUTHORIZATION: &str = "Authorization";

requests! {
    #[derive(Default)]
    pub struct ListApps {
        /// Only this toolkit
        pub toolkit: Option<String>,
    }

    pub struct RequestConnection {
        /// The toolkit's name, such as github
        pub toolkit: String,
    }

    pub struct Disconnect {
        /// The toolkit's name
        pub toolkit: String,
        /// Only this one of its accounts
        #[arg(long, value_name = "ID")]
        pub account: Option<String>,
    }

    pub struct RemoveGateway {}
}

messages! {
    /// Answers once the toolkit has an active account other than those `known`, or the time is up.
    pub struct AwaitApp {
        pub toolkit: String,
        pub known: Vec<String>,
        pub timeout_ms: u64,
    }

    pub struct ConnectLink {
        pub toolkit: String,
        pub url: String,
        /// Set once `--wait` has seen it through.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub connected: bool,
        pub next_actions: Vec<String>,
    }

    /// The human's half of `tool connect`. Which fields matter depends on the toolkit.
    #[derive(Default)]
    #[serde(default)]
    pub struct ConnectApp {
        pub toolkit: String,
        pub folder: Option<PathBuf>,
        pub token: Option<Secret>,
        pub client_id: Option<String>,
        pub client_secret: Option<Secret>,
    }

    pub struct Connected {
        pub ok: bool,
        pub message: String,
        /// Where the human must sign in before it is done.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub url: Option<String>,
    }

    pub struct SetGateway {
        pub key: Secret,
        pub url: Option<String>,
        pub user_id: Option<String>,
    }

    pub struct AddMcpServer {
        pub toolkit: String,
        pub server: Server,
    }

    pub enum Server {
        Local(Program),
        Remote(Remote),
    }

    /// A local MCP server, as the human would have started it.
    pub struct Program {
        pub command: Vec<String>,
        pub folder: Option<PathBuf>,
        /// All that the program is given: it inherits nothing from the daemon.
        pub environment: BTreeMap<String, Secret>,
    }

    pub struct Remote {
        pub url: String,
        pub headers: BTreeMap<String, Secret>,
        /// For a server that does not register its clients by itself.
        pub client: Option<OAuthClient>,
    }

    pub struct OAuthClient {
        pub id: String,
        pub secret: Option<Secret>,
        /// It is given tokens in its own name, by the client credentials grant, and nobody signs in.
        #[serde(default)]
        pub is_service: bool,
    }

    #[derive(Default)]
    pub struct ImportMcpServers {
        pub servers: Vec<AddMcpServer>,
        /// What the file listed besides, passed along so that there is one report.
        pub skipped: Vec<Skipped>,
    }

    pub struct Skipped {
        pub name: String,
        pub reason: String,
    }

    pub struct Imported {
        /// Whether anything was added.
        pub ok: bool,
        pub added: Vec<Connected>,
        pub skipped: Vec<Skipped>,
    }

    pub struct App {
        pub toolkit: String,
        pub provider: String,
        pub connected: bool,
        pub accounts: Vec<Account>,
    }

    pub struct Account {
        pub id: String,
        pub status: String,
        /// What its owner calls it at the gateway.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub alias: Option<String>,
    }
}

impl App {
    pub fn active_accounts(&self) -> impl Iterator<Item = &String> {
        self.accounts.iter().filter(|account| account.status == ACTIVE).map(|account| &account.id)
    }
}

impl Account {
    /// The gateway says `INITIALIZING` and then `INITIATED` until the human has signed in.
    pub fn is_unfinished(&self) -> bool {
        self.status.starts_with("INITIA")
    }
}

impl From<Done> for Connected {
    fn from(done: Done) -> Self {
        Self { ok: true, message: done.message, url: None }
    }
}

impl OAuthClient {
    pub fn new(id: &str, secret: Option<Secret>) -> Self {
        Self { id: id.trim().into(), secret, is_service: false }
    }
}

impl Remote {
    pub fn new(url: impl Into<String>, token: Option<Secret>, client: Option<OAuthClient>) -> Self {
        let mut remote = Self { url: url.into(), headers: BTreeMap::new(), client };
        remote.set_token(token);
        remote
    }

    pub fn has_token(&self) -> bool {
        self.headers.keys().any(|name| name.eq_ignore_ascii_case(AUTHORIZATION))
    }

    /// A token may have been pasted with its `Bearer`.
    pub fn set_token(&mut self, token: Option<Secret>) {
        self.headers.retain(|name, _| !name.eq_ignore_ascii_case(AUTHORIZATION));
        if let Some(token) = token {
            let token = token.expose().trim();
            let scheme = token.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
            let token = scheme.map_or(token, |(_, token)| token.trim());
            self.headers.insert(AUTHORIZATION.into(), Secret::new(format!("Bearer {token}")));
        }
    }

    pub fn service(&self) -> Option<&OAuthClient> {
        self.client.as_ref().filter(|client| client.is_service)
    }
}

/// The variables that any program needs, and that hold no secret.
pub const BASIC_VARIABLES: [&str; 9] =
    ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER"];

pub fn basic_environment() -> BTreeMap<String, Secret> {
    let set = |name: &str| Some((name.to_owned(), Secret::new(crate::home::variable(name)?)));
    BASIC_VARIABLES.into_iter().filter_map(set).collect()
}
