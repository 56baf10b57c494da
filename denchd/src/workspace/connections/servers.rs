//! Adding and importing MCP servers.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use proto::connections::{ACTIVE, AddMcpServer, Connected, ImportMcpServers, Imported, Server, Skipped};
use proto::{Code, Error, Result};

use super::stored::{self, Direct, Mcp};
use super::tried::Tried;
use super::{authorizations, plain_name};
use crate::tokens::new_id;
use crate::tools::Provider;
use crate::tools::mcp::McpServer;
use crate::tools::mcp::oauth::{Access, Keep};
use crate::workspace::{Actor, Owner};

pub(super) fn provider(
    actor: &Actor,
    toolkit: &str,
    account: &str,
    Mcp { server, access }: Mcp,
) -> McpServer {
    let dench = Actor::dench(actor.host.clone(), actor.workspace.clone());
    let (account, kept) = (account.to_owned(), server.clone());
    let keep: Keep = Box::new(move |access, still_works| {
        let (dench, account) = (dench.clone(), account.clone());
        let direct = Direct::Mcp(Box::new(Mcp { server: kept.clone(), access }));
        let status = if still_works { ACTIVE } else { "EXPIRED" };
        Box::pin(async move {
            dench.write(move |change| stored::update_direct(change, &account, status, &direct)).await
        })
    });
    McpServer::new(toolkit, server, access, keep, actor.host.settings.mcp_idle_after)
}

pub async fn add(owner: Owner, AddMcpServer { toolkit, server }: AddMcpServer) -> Result<Connected> {
    let tried = try_server(&owner, plain_name(&toolkit)?, Mcp { server, access: Access::default() }).await?;
    let sign_in = match (&tried.listing, tried.direct.clone()) {
        (None, Direct::Mcp(mcp)) if let Server::Remote(remote) = mcp.server.clone() => {
            Some(authorizations::begin(&owner, tried.toolkit.clone(), remote, mcp.access).await?)
        }
        _ => None,
    };
    let done = tried.store(&owner).await?;
    Ok(sign_in.unwrap_or(done.into()))
}

/// So that a mistake is refused while its author is still there. Wanting a sign-in is no mistake.
pub(super) async fn try_server(actor: &Actor, toolkit: String, mut mcp: Mcp) -> Result<Tried> {
    // Typed on another machine, whose folder and PATH mean nothing on this one.
    if let Server::Local(program) = &mut mcp.server
        && actor.host.is_team
        && program.folder.take_if(|folder| !folder.is_dir()).is_some()
    {
        program.environment.extend(proto::connections::basic_environment());
    }
    let account = new_id("acct");
    let provider = Arc::new(provider(actor, &toolkit, &account, mcp.clone()));
    let listed = provider.list_tools().await;
    mcp.access = provider.access().await;
    let listing = match (listed, &mcp.server) {
        (Err(error), Server::Remote(remote)) if error.code == Code::NotConnected => {
            if remote.has_token() || remote.service().is_some() {
                return Err(Error::new(Code::NotConnected, "The server does not accept those credentials.")
                    .next("Give others, or none in order to sign in with a browser."));
            }
            None
        }
        // Google's servers list their tools to anyone, and want the sign-in only at a call.
        (Ok(_), Server::Remote(remote))
            if remote.client.is_some() && !remote.has_token() && mcp.access.grant.is_none() =>
        {
            None
        }
        // The error's own advice is for an agent.
        (Err(error), Server::Local(_)) => {
            return Err(Error::new(error.code, error.message).next("Correct the command, and add it again."));
        }
        (listed, _) => Some(listed?),
    };
    Ok(Tried { toolkit, account, direct: Direct::Mcp(Box::new(mcp)), provider, listing })
}

pub async fn import(
    owner: Owner,
    ImportMcpServers { servers, mut skipped }: ImportMcpServers,
) -> Result<Imported> {
    let mut new: Vec<(String, Server)> = Vec::new();
    for AddMcpServer { toolkit: name, server } in servers {
        let is_taken = |toolkit: &str| {
            let is_stored = owner.read(|view| stored::app(view, toolkit)).is_ok_and(|app| app.connected);
            is_stored || new.iter().any(|(other, _)| other == toolkit)
        };
        let reason = match plain_name(&name) {
            _ if is_dench(&server) => "it is Dench itself".into(),
            Ok(toolkit) if is_taken(&toolkit) => format!("{toolkit} is connected already"),
            Ok(toolkit) => {
                new.push((toolkit, server));
                continue;
            }
            Err(error) => error.message,
        };
        skipped.push(Skipped { name, reason });
    }
    let tries = stream::iter(new).map(|(name, server)| {
        let (actor, mcp) = (Actor::clone(&owner), Mcp { server, access: Access::default() });
        async move { (try_server(&actor, name.clone(), mcp).await, name) }
    });
    let mut added = Vec::new();
    for (tried, name) in tries.buffered(4).collect::<Vec<_>>().await {
        match tried {
            Ok(tried) => {
                let url = tried.listing.is_none().then(|| super::connect::page(&owner, &name));
                added.push(Connected { url, ..tried.store(&owner).await?.into() });
            }
            Err(error) => skipped.push(Skipped { name, reason: error.message }),
        }
    }
    Ok(Imported { ok: !added.is_empty(), added, skipped })
}

fn is_dench(server: &Server) -> bool {
    let is_program = |word: &String| matches!(word.rsplit('/').next(), Some("dench" | "dench-cli"));
    matches!(server, Server::Local(program) if program.command.iter().any(is_program) && program.command.contains(&"mcp".into()))
}
