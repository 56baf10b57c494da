use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use proto::Result;
use proto::connections::{self, *};

use super::{App, Exit, Secrets};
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
            client_secret: self.client_id.as_ref().and_then(|_| secrets.read_client_secret()),
            client_id: self.client_id,
        })
    }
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
