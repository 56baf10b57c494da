//! `tool connect`: an agent gets a link, and a human does the rest.

use proto::connections::{
    ACTIVE, ConnectApp, ConnectLink, Connected, OAuthClient, Remote, RequestConnection, Server,
};
use proto::log::Kind;
use proto::{Error, Result};

use super::servers::try_server;
use super::stored::{self, Direct, GatewayAccount, Mcp};
use super::tried::Tried;
use super::{authorizations, gateway, gateway_catalog, toolkit_name};
use crate::tools::apple_notes::AppleNotes;
use crate::tools::composio::NO_ACCOUNT;
use crate::tools::integrations::{self, Route};
use crate::tools::mcp::oauth::Access;
use crate::tools::vault::Vault;
use crate::workspace::{Actor, Human};

/// How a toolkit gets connected in this workspace, as things stand.
pub enum Way {
    Vault,
    AppleNotes,
    Gateway,
    /// A toolkit of the gateway's that has no accounts. A human still switches it on.
    GatewayWithoutAccount,
    Server {
        remote: Remote,
        access: Box<Access>,
        needs_own_credentials: bool,
    },
}

/// With the toolkit's proper name.
pub async fn way(actor: &Actor, typed: &str) -> Result<(String, Way)> {
    let toolkit = actor.read(|view| toolkit_name(view, typed))?;
    let route = integrations::find(&toolkit).map_or(Route::GatewayOnly, |listed| listed.route);
    let needs_own_credentials = matches!(route, Route::OwnCredentials(_));
    let direct = actor.read(|view| {
        stored::direct_account(view, &toolkit)?
            .map_or(Ok(None), |account| stored::direct(view, &toolkit, &account))
    })?;
    let way = match (direct, route, gateway::current(actor)?) {
        (Some(Direct::Mcp(mcp)), ..) => match mcp.server {
            Server::Remote(remote) => {
                Way::Server { remote, access: mcp.access.into(), needs_own_credentials }
            }
            Server::Local(_) => {
                return Err(Error::invalid(format!(
                    "{toolkit} is a local server, and is connected already."
                ))
                .next(format!(
                    "Find its tools with `dench tool search \"WHAT TO DO\" --toolkit {toolkit}`."
                )));
            }
        },
        (_, Route::Vault, _) => Way::Vault,
        (_, Route::AppleNotes, _) => AppleNotes::locate().map(|_| Way::AppleNotes)?,
        (.., Some(gateway)) if gateway.needs_no_account(&toolkit).await? => Way::GatewayWithoutAccount,
        (.., Some(_)) => Way::Gateway,
        (_, Route::SignIn(url) | Route::OwnCredentials(url), None) => Way::Server {
            remote: Remote::new(url, None, None),
            access: Box::default(),
            needs_own_credentials,
        },
        (_, Route::GatewayOnly, None) => return Err(gateway::missing_key(Some(&toolkit))),
    };
    Ok((toolkit, way))
}

/// Like every link that an agent sees, it carries no authority.
pub(super) fn page(actor: &Actor, toolkit: &str) -> String {
    format!("{}/connect/{}/{toolkit}", actor.host.url, actor.workspace.info.id)
}

pub async fn request(actor: Actor, request: RequestConnection) -> Result<ConnectLink> {
    let (toolkit, way) = way(&actor, &request.toolkit).await?;
    let mut next_actions = vec!["Ask the human to open the link.".to_owned()];
    let url = match way {
        Way::Gateway => gateway::link(&actor, &toolkit).await?,
        _ => {
            let folder = if matches!(way, Way::Vault) { " FOLDER" } else { "" };
            next_actions.push(format!(
                "In a terminal, they can run `dench admin connect {toolkit}{folder}` instead."
            ));
            page(&actor, &toolkit)
        }
    };
    next_actions.push(format!("Then confirm it with `dench tool status {toolkit}`."));
    Ok(ConnectLink { toolkit, url, connected: false, next_actions })
}

pub async fn connect(human: Human, request: ConnectApp) -> Result<Connected> {
    let admin = human.clone().admin()?;
    let (toolkit, way) = way(&admin, &request.toolkit).await?;
    let direct = match way {
        Way::Vault => {
            human.owner()?;
            let folder = request.folder.ok_or_else(|| {
                Error::invalid("The vault's folder is missing.")
                    .next("Run `dench admin connect obsidian FOLDER`.")
            })?;
            Direct::Vault(Vault::locate(&folder)?)
        }
        Way::AppleNotes => human.owner().and_then(|_| AppleNotes::locate()).map(Direct::AppleNotes)?,
        Way::Gateway => {
            let url = gateway::link(&admin, &toolkit).await?;
            return Ok(Connected {
                ok: true,
                message: format!("Sign in to connect {toolkit}"),
                url: Some(url),
            });
        }
        Way::GatewayWithoutAccount => return switch_on(&admin, toolkit).await,
        Way::Server { remote, access, .. } => {
            return connect_server(&admin, toolkit, remote, *access, request).await;
        }
    };
    Tried::new(&admin, toolkit, direct).await?.store(&admin).await.map(Into::into)
}

async fn switch_on(admin: &Actor, toolkit: String) -> Result<Connected> {
    let account = GatewayAccount { toolkit, id: NO_ACCOUNT.into(), status: ACTIVE.into(), alias: None };
    let done = admin.write(move |change| {
        stored::save_gateway_account(change, &account)?;
        change.done(Kind::Admin, format!("Connected {}", account.toolkit))
    });
    let done = done.await?;
    gateway_catalog::fill_in_background(admin);
    Ok(done.into())
}

async fn connect_server(
    admin: &Actor,
    toolkit: String,
    mut remote: Remote,
    access: Access,
    ConnectApp { token, client_id, client_secret, .. }: ConnectApp,
) -> Result<Connected> {
    let client = client_id.map(|id| OAuthClient::new(&id, client_secret));
    remote.client = client.or(remote.client).filter(|_| token.is_none());
    remote.set_token(token);
    if remote.has_token() || remote.service().is_some() {
        let access = if remote.has_token() { Access::default() } else { access };
        let mcp = Mcp { server: Server::Remote(remote), access };
        return try_server(admin, toolkit, mcp).await?.store(admin).await.map(Into::into);
    }
    authorizations::begin(admin, toolkit, remote, access).await
}
