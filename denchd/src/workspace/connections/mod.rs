//! The apps that a workspace is connected to, and the live provider of each.
//!
//! A toolkit has either one direct connection (an MCP server or a built-in provider), or any number of
//! accounts at the gateway. The direct one hides the gateway's.

pub mod authorizations;
pub mod connect;
pub(super) mod discovery;
pub mod gateway;
mod gateway_catalog;
pub mod servers;
mod stored;
mod tried;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub(super) use gateway_catalog::{bring_in_tool, prepare_search, refresh_old};
use parking_lot::Mutex;
use proto::connections::{ACTIVE, App, AwaitApp, Disconnect, ListApps};
use proto::log::Kind;
use proto::{Code, Done, Error, Result, limits};
use stored::Direct;
pub use stored::apps as stored_apps;
pub(super) use stored::{active_direct_toolkits, connected_toolkits, direct_account};

use super::{Actor, Admin, Routes, View, catalog};
use crate::tools::composio::{NO_ACCOUNT, Toolkit};
use crate::tools::vault::Vault;
use crate::tools::{Provider, integrations};

/// How long a call relies on the stored list of the gateway's accounts.
const ACCOUNTS_KEEP_FOR: Duration = Duration::from_mins(1);

pub fn routes(routes: &mut Routes) {
    routes.add(list).add(wait).add(disconnect);
    routes.add(connect::request).add(connect::connect);
    routes.add(gateway::set).add(gateway::remove);
    routes.add(servers::add).add(servers::import);
}

type ToolkitProvider = (String, Arc<dyn Provider>);

/// Each is made when it is first needed.
#[derive(Default)]
pub struct Providers {
    followed: discovery::Followed,
    /// By account, which is new with each connection.
    direct: Mutex<HashMap<String, ToolkitProvider>>,
    gateway: gateway::Live,
}

impl Providers {
    pub async fn stop_all(&self) {
        self.stop(|_, _| true).await;
    }

    /// `picks` is given each provider's account and toolkit.
    async fn stop(&self, picks: impl Fn(&str, &str) -> bool) {
        let picked: Vec<_> =
            self.direct.lock().extract_if(|account, (toolkit, _)| picks(account, toolkit)).collect();
        futures_util::future::join_all(picked.iter().map(|(_, (_, provider))| provider.stop())).await;
    }
}

/// A new toolkit's name, which begins each of its slugs.
fn plain_name(typed: &str) -> Result<String> {
    limits::required("toolkit", typed, 100)?;
    let name = proto::text::snake_case(&typed.to_lowercase());
    if name.is_empty() || !name.is_ascii() {
        return Err(Error::invalid("A toolkit's name is made of ASCII letters and digits."));
    }
    Ok(name)
}

/// The toolkit that someone means: `Google Drive` is the gateway's `googledrive`.
fn toolkit_name(view: &View, typed: &str) -> Result<String> {
    let name = plain_name(typed)?;
    Ok(match integrations::find(&name) {
        _ if stored::is_direct(view, &name)? => name,
        Some(listed) => listed.toolkit.into(),
        // The gateway puts an underscore before a name that begins with a digit.
        None if name.starts_with(|first: char| first.is_ascii_digit()) => format!("_{name}"),
        None => name,
    })
}

fn not_connected(toolkit: &str) -> Error {
    Error::new(Code::NotConnected, format!("{toolkit} is not connected."))
        .next(format!("Run `dench tool connect {toolkit}`, and give the human the link."))
}

/// What serves a toolkit's tools, whether or not an account can call them.
pub(super) fn provider(actor: &Actor, toolkit: &str) -> Result<Arc<dyn Provider>> {
    provider_of(actor, &actor.read(|view| stored::app(view, toolkit))?)
}

/// It goes by the account, so that a connection which has just replaced `app` cannot act on its approvals.
fn provider_of(actor: &Actor, app: &App) -> Result<Arc<dyn Provider>> {
    let toolkit = &app.toolkit;
    let Some(account) = app.accounts.first().filter(|_| stored::is_direct_app(app)) else {
        return Ok(Arc::new(Toolkit { gateway: gateway::required(actor, toolkit)?, name: toolkit.clone() }));
    };
    let mut live = actor.workspace.providers.direct.lock();
    if let Some((_, known)) = live.get(&account.id) {
        return Ok(known.clone());
    }
    let direct = actor.read(|view| stored::direct(view, toolkit, &account.id))?;
    let provider = new_provider(actor, toolkit, &account.id, direct.ok_or_else(|| not_connected(toolkit))?);
    live.insert(account.id.clone(), (toolkit.clone(), provider.clone()));
    Ok(provider)
}

fn new_provider(actor: &Actor, toolkit: &str, account: &str, direct: Direct) -> Arc<dyn Provider> {
    match direct {
        Direct::Mcp(server) => Arc::new(servers::provider(actor, toolkit, account, *server)),
        Direct::Vault(folder) => Arc::new(Vault(folder)),
        Direct::AppleNotes(notes) => Arc::new(notes),
    }
}

/// The provider and the account that a call to this toolkit goes to.
pub(super) async fn choose(
    actor: &Actor,
    toolkit: &str,
    wanted: Option<&str>,
) -> Result<(Arc<dyn Provider>, String)> {
    let stored_app = || actor.read(|view| stored::app(view, toolkit));
    let mut app = stored_app()?;
    if !stored::is_direct_app(&app) {
        let max_age = if pick_account(&app, wanted).is_ok() { ACCOUNTS_KEEP_FOR } else { Duration::ZERO };
        gateway::sync(actor, &gateway::required(actor, toolkit)?, max_age).await?;
        app = stored_app()?;
    }
    let account = pick_account(&app, wanted)?;
    Ok((provider_of(actor, &app)?, account))
}

fn pick_account(app: &App, wanted: Option<&str>) -> Result<String> {
    let toolkit = &app.toolkit;
    let mut named = app.accounts.clone();
    if let Some(wanted) = wanted {
        named.retain(|account| account.id.eq_ignore_ascii_case(wanted.trim()));
        if named.is_empty() {
            let error = Error::not_found(&format!("{toolkit} account"), wanted);
            return Err(error.next(format!("Run `dench tool status {toolkit}` for its accounts.")));
        }
    }
    let active: Vec<_> =
        named.iter().filter(|account| account.status == ACTIVE).map(|account| &*account.id).collect();
    match (&active[..], named.first()) {
        ([only], _) => Ok((*only).into()),
        ([], None) => Err(not_connected(toolkit)),
        ([], Some(account)) => {
            let mut error = not_connected(toolkit);
            error.message = format!("The {toolkit} account {} is {}.", account.id, account.status);
            Err(error)
        }
        (several, _) => Err(Error::new(
            Code::AccountAmbiguous,
            format!("{toolkit} has several accounts: {}.", several.join(", ")),
        )),
    }
}

pub async fn list(actor: Actor, request: ListApps) -> Result<Vec<App>> {
    let toolkit = request.toolkit.map(|typed| actor.read(|view| toolkit_name(view, &typed))).transpose()?;
    let is_direct = match &toolkit {
        Some(toolkit) => actor.read(|view| stored::is_direct(view, toolkit))?,
        None => false,
    };
    if !is_direct && let Some(gateway) = gateway::current(&actor)? {
        gateway::sync(&actor, &gateway, Duration::ZERO).await?;
    }
    actor.read(|view| match &toolkit {
        Some(toolkit) => Ok(vec![stored::app(view, toolkit)?]),
        None => stored::apps(view, None),
    })
}

async fn wait(actor: Actor, request: AwaitApp) -> Result<App> {
    let look = || async { actor.read(|view| stored::app(view, &toolkit_name(view, &request.toolkit)?)) };
    let has_new_account = |app: &App| app.active_accounts().any(|id| !request.known.contains(id));
    actor.host.watch(&actor.workspace.info.id, request.timeout_ms, look, has_new_account).await
}

pub async fn disconnect(admin: Admin, request: Disconnect) -> Result<Done> {
    let mut app = list(Actor::clone(&admin), ListApps { toolkit: Some(request.toolkit) }).await?.remove(0);
    if let Some(wanted) = &request.account {
        app.accounts.retain(|account| account.id.eq_ignore_ascii_case(wanted.trim()));
    }
    let toolkit = app.toolkit.clone();
    if app.accounts.is_empty() {
        let what = request.account.map_or("connection".into(), |account| format!("account {account}"));
        return Err(Error::new(Code::NotConnected, format!("{toolkit} has no {what}.")));
    }
    let is_direct = stored::is_direct_app(&app);
    for account in app.accounts.iter().filter(|account| !is_direct && account.id != NO_ACCOUNT) {
        gateway::required(&admin, &toolkit)?.revoke(&account.id).await?;
    }
    let done = admin.write(move |change| {
        app.accounts.iter().try_for_each(|account| stored::forget(change, &app.toolkit, &account.id))?;
        if is_direct {
            catalog::store(change, &app.toolkit, Vec::new())?;
        }
        let accounts: Vec<_> = app.accounts.iter().map(|account| &*account.id).collect();
        change.done(Kind::Admin, format!("Disconnected {} ({})", app.toolkit, accounts.join(", ")))
    });
    let done = done.await?;
    admin.workspace.providers.stop(|_, name| name == toolkit).await;
    admin.workspace.providers.gateway.recheck_catalog();
    Ok(done)
}

/// Lists every toolkit's tools again. One that fails does not keep the others from it.
pub(super) async fn refresh_all(actor: &Actor) -> Result<()> {
    let reload = async |toolkit: String| catalog::reload(actor, &toolkit, &*provider(actor, &toolkit)?).await;
    let direct = actor.read(stored::active_direct_toolkits)?.into_iter().map(reload);
    let (direct, gateway) =
        tokio::join!(futures_util::future::join_all(direct), gateway_catalog::refresh_all(actor));
    direct.into_iter().chain([gateway]).collect()
}
