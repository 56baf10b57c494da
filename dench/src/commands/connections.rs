use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use proto::connections::{self, *};
use proto::home::variable;
use proto::server_lists::{self, Origin};
use proto::{Error, Result, Secret};

use super::admin::Secrets;
use super::{App, Exit};
use crate::output::{self, Render, Text};

/// As long as a connect link lasts.
const PATIENCE: Duration = Duration::from_mins(10);

pub fn connect_and_wait(app: &App, request: RequestConnection) -> Result<Exit> {
    let before = app.client.call(&ListApps { toolkit: Some(request.toolkit.clone()) })?;
    let known: Vec<_> = before.iter().flat_map(connections::App::active_accounts).cloned().collect();
    let link = app.client.call(&request)?;
    output::progress(format_args!("Waiting for the human to connect {} at {}", link.toolkit, link.url));
    let request = |timeout_ms| AwaitApp { toolkit: link.toolkit.clone(), known: known.clone(), timeout_ms };
    let is_done = |app: &connections::App| app.active_accounts().any(|id| !known.contains(id));
    match is_done(&app.client.poll(Some(PATIENCE), request, is_done)?) {
        true => app.print(&ConnectLink { connected: true, next_actions: Vec::new(), ..link }, Exit::Done),
        false => app.print(&link, Exit::WaitingForHuman),
    }
}

#[derive(Args)]
pub struct ConnectFlags {
    /// The toolkit's name
    toolkit: String,
    /// For obsidian: the vault's folder
    folder: Option<PathBuf>,
    /// Use a token, which is asked for, in place of signing in
    #[arg(long, conflicts_with = "client_id")]
    token: bool,
    /// The id of your own OAuth app at the vendor; its secret is asked for
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
}

impl ConnectFlags {
    pub fn run(self, app: &App, secrets: Secrets) -> Result<Exit> {
        let here = std::env::current_dir().unwrap_or_default();
        app.show(ConnectApp {
            toolkit: self.toolkit,
            folder: self
                .folder
                .map(|folder| if folder.starts_with("~") { folder } else { here.join(folder) }),
            token: self.token.then(|| secrets.read("Token")).transpose()?,
            client_secret: self.client_id.as_ref().and_then(|_| client_secret(secrets)),
            client_id: self.client_id,
        })
    }
}

fn client_secret(secrets: Secrets) -> Option<Secret> {
    secrets.read_optional("Client secret (blank if it has none)")
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum GatewayCommand {
    /// Store the key, which is asked for
    Set {
        /// The gateway's address [default: Composio's, or the one set before]
        #[arg(long)]
        url: Option<String>,
        /// Adopt the accounts that are connected under this user id
        #[arg(long, value_name = "ID")]
        user_id: Option<String>,
    },
    /// Forget the key, and the gateway's tools
    Remove(RemoveGateway),
}

impl GatewayCommand {
    pub fn run(self, app: &App, secrets: Secrets) -> Result<Exit> {
        match self {
            Self::Set { url, user_id } => {
                app.show(SetGateway { key: secrets.read("Gateway key")?, url, user_id })
            }
            Self::Remove(request) => app.show(request),
        }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum McpCommand {
    /// Add an MCP server as a toolkit
    Add(AddFlags),
    /// Add the servers in a file of Claude Code, Claude Desktop, Cursor, VS Code or Codex
    Import {
        /// Such as .mcp.json, ~/.claude.json or ~/.codex/config.toml
        file: PathBuf,
    },
}

#[derive(Args)]
pub struct AddFlags {
    /// The toolkit's name, which begins each of its slugs
    toolkit: String,
    /// Pass on this variable: from your environment if it is set there, and else asked for
    #[arg(long, value_name = "NAME", conflicts_with = "url")]
    env: Vec<String>,
    /// A remote server's address. A token is asked for; leave it blank to sign in with a browser
    #[arg(long, conflicts_with = "command")]
    url: Option<String>,
    /// Send this header in place of a token; its value is asked for
    #[arg(long, value_name = "NAME", requires = "url")]
    header: Vec<String>,
    /// The id of your own OAuth app at the server; its secret is asked for
    #[arg(long, value_name = "ID", requires = "url")]
    client_id: Option<String>,
    /// Let that app act in its own name, so that nobody signs in
    #[arg(long, requires = "client_id")]
    client_credentials: bool,
    /// A local server's command line
    #[arg(last = true, required_unless_present = "url")]
    command: Vec<String>,
}

impl McpCommand {
    pub fn run(self, app: &App, secrets: Secrets) -> Result<Exit> {
        match self {
            Self::Add(flags) => {
                app.show(AddMcpServer { toolkit: flags.toolkit.clone(), server: flags.server(secrets)? })
            }
            Self::Import { file } => {
                let imported = app.client.call(&read_list(file)?)?;
                app.print(&imported, if imported.ok { Exit::Done } else { Exit::Failed })
            }
        }
    }
}

impl AddFlags {
    fn server(self, secrets: Secrets) -> Result<Server> {
        if self.env.iter().chain(&self.header).any(|name| name.contains(['=', ':'])) {
            return Err(Error::invalid(
                "--env and --header take a name only, since a flag is no place for a secret.",
            )
            .next("Give the value when it is asked for."));
        }
        let Some(url) = self.url else {
            let mut environment = basic_environment();
            for name in self.env {
                let value =
                    variable(&name).map_or_else(|| secrets.read(&name), |value| Ok(Secret::new(value)))?;
                environment.insert(name, value);
            }
            let folder = std::env::current_dir().ok();
            return Ok(Server::Local(Program { command: self.command, folder, environment }));
        };
        let is_service = self.client_credentials;
        let client = self.client_id.map(|id| OAuthClient { id, secret: client_secret(secrets), is_service });
        let takes_token = client.is_none() && self.header.is_empty();
        let token =
            takes_token.then(|| secrets.read_optional("Token (blank to sign in, or for none)")).flatten();
        let mut remote = Remote::new(url, token, client);
        for name in self.header {
            remote.headers.insert(name.clone(), secrets.read(&name)?);
        }
        Ok(Server::Remote(remote))
    }
}

fn read_list(file: PathBuf) -> Result<ImportMcpServers> {
    let here = std::env::current_dir().unwrap_or_default();
    let file = here.join(file);
    let text = std::fs::read_to_string(&file).map_err(|cause| {
        Error::invalid(format!("Cannot read {}: {cause}.", file.display()))
            .next("Check the path, and that it is UTF-8.")
    })?;
    let folder = file.parent().unwrap_or(&here);
    let is_editors = [".vscode", ".cursor", ".codex"].iter().any(|name| folder.ends_with(name));
    let project = match folder.parent() {
        Some(project) if is_editors => project,
        _ if file.ends_with(".mcp.json") => folder,
        _ => &here,
    };
    server_lists::parse(&text, &Origin { project, variable: &variable, basics: basic_environment() })
}

impl Render for ConnectLink {
    fn render(&self, text: &mut Text) {
        match self.connected {
            true => text.line(format_args!("{} is connected.", self.toolkit)),
            false => text.line(format_args!("Connect {} at {}", self.toolkit, self.url)),
        }
        text.next_actions(&self.next_actions);
    }
}

impl Render for Connected {
    fn render(&self, text: &mut Text) {
        text.line(&self.message);
        text.field("Open", self.url.as_ref());
    }
}

impl Render for Imported {
    fn render(&self, text: &mut Text) {
        self.added.iter().for_each(|added| added.render(text));
        for Skipped { name, reason } in &self.skipped {
            text.line(format_args!("Skipped {name}: {reason}"));
        }
    }
}

impl Render for Vec<connections::App> {
    fn render(&self, text: &mut Text) {
        text.rows(self, "No apps are connected. Try `dench tool connect TOOLKIT`.", |app| {
            let accounts: String =
                app.accounts.iter().map(|account| format!(" {} ({})", account.id, account.status)).collect();
            format!(
                "{} [{}, {}]{accounts}",
                app.toolkit,
                app.provider,
                if app.connected { "connected" } else { "not connected" }
            )
        });
    }
}
