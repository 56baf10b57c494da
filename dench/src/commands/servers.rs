//! Adding MCP servers, one at a time or from another app's list.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use proto::connections::*;
use proto::home::variable;
use proto::server_lists::{self, Origin};
use proto::{Error, Result, Secret};

use super::{App, Exit, Secrets};
use crate::output::{Render, Text};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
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

impl Command {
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
        let client = self
            .client_id
            .map(|id| OAuthClient { is_service, ..OAuthClient::new(&id, secrets.read_client_secret()) });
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

impl Render for Imported {
    fn render(&self, text: &mut Text) {
        self.added.iter().for_each(|added| added.render(text));
        for Skipped { name, reason } in &self.skipped {
            text.line(format_args!("Skipped {name}: {reason}"));
        }
    }
}
