//! The forms that add MCP servers, one at a time or from another app's list.

use std::collections::BTreeMap;

use axum::Router;
use axum::routing::post;
use proto::connections::{
    AddMcpServer, ImportMcpServers, OAuthClient, Program, Remote, Server, basic_environment,
};
use proto::server_lists::{self, Origin};
use proto::{Error, Result, Secret};
use serde::Deserialize;

use crate::web::Web;
use crate::web::replies::{Action, Reply};
use crate::web::requests::Fields;
use crate::workspace::connections::servers;
use crate::workspace::sign_ins::SignIn;

pub fn routes() -> Router<Web> {
    Router::new().route("/apps/servers", post(add)).route("/apps/servers/import", post(import))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ServerForm {
    toolkit: String,
    /// A command line, or a URL.
    server: String,
    environment: Option<Secret>,
    token: Option<Secret>,
    headers: Option<Secret>,
    client_id: Option<String>,
    client_secret: Option<Secret>,
}

impl ServerForm {
    fn server(self) -> Result<Server> {
        let typed = self.server.trim();
        if typed.split_whitespace().next().is_some_and(|first| first.contains("://")) {
            let client = self.client_id.map(|id| OAuthClient::new(&id, self.client_secret));
            let mut remote = Remote::new(typed, self.token, client);
            remote.headers.extend(pairs("headers", self.headers, ':')?);
            return Ok(Server::Remote(remote));
        }
        let command =
            shlex::split(typed).ok_or_else(|| Error::invalid("The command has an unclosed quote."))?;
        let mut environment = basic_environment();
        environment.extend(pairs("variables", self.environment, '=')?);
        Ok(Server::Local(Program { command, folder: proto::home::user_home(), environment }))
    }
}

fn pairs(what: &str, typed: Option<Secret>, separator: char) -> Result<BTreeMap<String, Secret>> {
    let lines = (1..).zip(typed.iter().flat_map(|lines| lines.expose().lines()));
    let read = |(number, line)| match pair(line, separator) {
        Some((name, value)) => Ok((name.into(), Secret::new(value))),
        None => Err(Error::invalid(format!("Line {number} of the {what} is not NAME{separator}value."))),
    };
    lines.filter(|(_, line)| !line.trim().is_empty() && !line.trim().starts_with('#')).map(read).collect()
}

/// Also as people paste it from a shell or a `.env` file.
fn pair(line: &str, separator: char) -> Option<(&str, &str)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once(separator)?;
    let (name, value) = (name.trim(), value.trim());
    let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    (!name.is_empty() && !name.contains(' ')).then_some((name, unquoted.unwrap_or(value)))
}

async fn add(sign_in: SignIn, Fields(form): Fields<ServerForm>) -> Action {
    let owner = sign_in.human.owner()?;
    let request = AddMcpServer { toolkit: form.toolkit.clone(), server: form.server()? };
    Ok(servers::add(owner, request).await?.into())
}

#[derive(Deserialize)]
struct Pasted {
    list: Secret,
}

fn read_list(list: &Secret) -> Result<ImportMcpServers> {
    let (home, basics) = (proto::home::user_home().unwrap_or_default(), basic_environment());
    // The daemon's other variables are those of whichever agent started it, and not the list's to read.
    let variable = |name: &str| Some(basics.get(name)?.expose().to_owned());
    server_lists::parse(
        list.expose(),
        &Origin { project: &home, variable: &variable, basics: basics.clone() },
    )
}

async fn import(sign_in: SignIn, Fields(Pasted { list }): Fields<Pasted>) -> Action {
    let imported = servers::import(sign_in.human.owner()?, read_list(&list)?).await?;
    let added = imported.added.iter().map(|added| added.message.clone());
    let skipped = imported.skipped.iter().map(|server| format!("Skipped {}: {}", server.name, server.reason));
    let report = added.chain(skipped).collect::<Vec<_>>().join("\n");
    // A refusal stays in the form, where there is time to read what was skipped.
    if imported.skipped.is_empty() { Ok(Reply::saying(report)) } else { Err(Error::invalid(report).into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_read_as_people_paste_them() {
        for line in ["KEY=a=b", " KEY = a=b\r", "export KEY=\"a=b\"", "KEY='a=b'"] {
            assert_eq!(pair(line, '='), Some(("KEY", "a=b")), "{line}");
        }
        assert_eq!(["KEY", "=a", "MY KEY=a"].map(|line| pair(line, '=')), [None; 3]);
    }
}
