//! The workspace's gateway: its key, and the accounts that are connected there.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use proto::connections::{RemoveGateway, SetGateway};
use proto::log::Kind;
use proto::{Code, Done, Error, Result, Secret, limits};

use super::gateway_catalog;
use super::stored::{self, Differences};
use crate::db::Json;
use crate::tools::composio::{self, Gateway, Settings};
use crate::tools::integrations::{self, Route};
use crate::workspace::{Actor, Admin, Change, View, catalog};

/// How long the gateway's connect links last.
const LINK_LASTS: Duration = Duration::from_mins(10);

#[derive(Default)]
pub struct Live {
    client: Mutex<Option<Arc<Gateway>>>,
    /// Held across asking and storing, so that an older list never lands on a newer one.
    syncing: tokio::sync::Mutex<()>,
    /// The toolkits whose link a human may be following right now.
    linking: Mutex<HashSet<String>>,
    pub(super) fetching: tokio::sync::Mutex<()>,
    /// When the catalog was last found to have every toolkit that it should.
    pub(super) catalog_checked: Mutex<Option<Instant>>,
}

impl Live {
    pub(super) fn recheck_catalog(&self) {
        *self.catalog_checked.lock() = None;
    }
}

pub fn settings(view: &View) -> Result<Option<Settings>> {
    let settings = view.value("SELECT settings FROM gateways WHERE workspace = ?1", &[&view.workspace])?;
    Ok(settings.map(|Json(settings)| settings))
}

pub fn current(actor: &Actor) -> Result<Option<Arc<Gateway>>> {
    let mut client = actor.workspace.providers.gateway.client.lock();
    if client.is_none() {
        *client = actor.read(settings)?.map(Gateway::new).transpose()?.map(Arc::new);
    }
    Ok(client.clone())
}

pub(super) fn required(actor: &Actor, toolkit: &str) -> Result<Arc<Gateway>> {
    current(actor)?.ok_or_else(|| missing_key(Some(toolkit)))
}

pub(super) fn missing_key(toolkit: Option<&str>) -> Error {
    let subject = toolkit.unwrap_or("The catalog of apps");
    let error =
        Error::new(Code::MissingGatewayApiKey, format!("{subject} needs the gateway, and no key is set."))
            .next(
                "Do not retry. Ask a workspace admin to run `dench admin gateway set` with a Composio key.",
            );
    match toolkit
        .map(|toolkit| integrations::find(toolkit).filter(|listed| listed.route != Route::GatewayOnly))
    {
        Some(Some(listed)) => {
            error.next(format!("Or use its own server: `dench tool connect {}`.", listed.toolkit))
        }
        Some(None) => error,
        None => error.next("Or connect an app that needs no key, as with `dench tool connect obsidian`."),
    }
}

pub async fn set(admin: Admin, SetGateway { key, url, user_id }: SetGateway) -> Result<Done> {
    limits::required("key", key.expose(), limits::TITLE)?;
    let typed = |what, text| {
        Ok::<_, Error>(limits::optional(what, text, limits::TITLE)?.map(|text| text.trim().into()))
    };
    let (old_url, old_user) = admin.read(settings)?.map(|old| (old.url, old.user_id)).unzip();
    let settings = Settings {
        key: Secret::new(key.expose().trim()),
        url: typed("address", url)?.or(old_url.clone()).unwrap_or(composio::DEFAULT_URL.into()),
        user_id: typed("user id", user_id)?
            .or(old_user.clone())
            .unwrap_or(format!("dench_{}", admin.workspace.info.id)),
    };
    let gateway = Arc::new(Gateway::new(settings.clone())?);
    let live = &admin.workspace.providers.gateway;
    let syncing = live.syncing.lock().await;
    // A mistyped key must not replace one that works, but no network is no reason to refuse one.
    let (accounts, remark) = match gateway.accounts().await {
        Ok(accounts) => (Some(accounts), String::new()),
        Err(error) if error.code == Code::InvalidGatewayApiKey => {
            return Err(Error::new(
                error.code,
                "The gateway does not accept that key, so nothing was changed.",
            )
            .next("Copy the project's API key from Composio's dashboard, and try again."));
        }
        Err(error) => (None, format!(", unchecked. {error}")),
    };
    // Unchecked, the same user's accounts stand, and another's must go.
    let accounts = accounts.or((old_user.as_ref() != Some(&settings.user_id)).then(Vec::new));
    let done = admin.write(move |change| {
        if old_url.is_some_and(|old| old != settings.url) {
            forget(change)?;
        }
        change
            .run("INSERT OR REPLACE INTO gateways VALUES (?1, ?2)", &[&change.workspace, &Json(&settings)])?;
        if let Some(accounts) = &accounts {
            Differences::new(change, accounts)?.apply(change)?;
        }
        change.done(Kind::Admin, format!("Set the gateway key, for the user id {}{remark}", settings.user_id))
    });
    let done = done.await?;
    *live.client.lock() = Some(gateway);
    drop(syncing);
    gateway_catalog::fill_in_background(&admin);
    Ok(done)
}

pub async fn remove(admin: Admin, _: RemoveGateway) -> Result<Done> {
    let remove = |change: &Change| {
        forget(change)?;
        change.done(Kind::Admin, "Removed the gateway key. The accounts stay connected at Composio")
    };
    admin.write(remove).await
}

/// Drops the key, and all that was learnt with it.
fn forget(change: &Change) -> Result<()> {
    change.run("DELETE FROM gateways WHERE workspace = ?1", &[&change.workspace])?;
    change.run("DELETE FROM connections WHERE workspace = ?1 AND config IS NULL", &[&change.workspace])?;
    change.run("DELETE FROM gateway_offers WHERE workspace = ?1", &[&change.workspace])?;
    let fetched = "DELETE FROM gateway_toolkits WHERE workspace = ?1 RETURNING toolkit";
    for toolkit in change.values::<String>(fetched, &[&change.workspace])? {
        catalog::store(change, &toolkit, Vec::new())?;
    }
    let workspace = change.actor.workspace.clone();
    change.transaction().after_commit(move || *workspace.providers.gateway.client.lock() = None);
    Ok(())
}

/// Brings the stored accounts up to date, unless they are within `max_age` of it. Callers who arrive together
/// share a request. If the gateway is out of reach, the accounts stand as they are.
pub(super) async fn sync(actor: &Actor, gateway: &Arc<Gateway>, max_age: Duration) -> Result<()> {
    let asked = Instant::now();
    let is_fresh =
        || gateway.accounts_checked().is_some_and(|at| at + max_age >= asked) && gateway.check_key().is_ok();
    if is_fresh() {
        return Ok(());
    }
    let _syncing = actor.workspace.providers.gateway.syncing.lock().await;
    if is_fresh() {
        return Ok(());
    }
    let began = Instant::now();
    let accounts = match gateway.accounts().await {
        Ok(accounts) => accounts,
        Err(error) if error.code == Code::InvalidGatewayApiKey => return Err(error),
        Err(error) => {
            tracing::warn!("could not list the gateway's accounts: {error}");
            // Or each caller in the queue would wait for it in turn.
            gateway.note_accounts_checked(Instant::now());
            return Ok(());
        }
    };
    let is_current = current(actor)?.is_some_and(|current| Arc::ptr_eq(&current, gateway));
    if is_current && !actor.read(|view| Differences::new(view, &accounts))?.is_empty() {
        actor.write(move |change| Differences::new(change, &accounts)?.apply(change)).await?;
        gateway_catalog::fill_in_background(actor);
    }
    gateway.note_accounts_checked(began);
    Ok(())
}

/// A link for the human. The gateway calls nobody back, so it is asked until the account settles.
pub(super) async fn link(actor: &Actor, toolkit: &str) -> Result<String> {
    let gateway = required(actor, toolkit)?;
    let link = gateway.link(toolkit).await?;
    let message = format!("Asked the human to connect {toolkit} as {}", link.connected_account_id);
    actor.write(move |change| change.log(Kind::Admin, message, None)).await?;
    let (actor, toolkit, account) = (actor.clone(), toolkit.to_owned(), link.connected_account_id);
    actor.workspace.providers.gateway.linking.lock().insert(toolkit.clone());
    tokio::spawn(actor.host.stopping.clone().run_until_cancelled_owned(async move {
        if let Err(error) = follow_link(&actor, &gateway, &toolkit, &account).await {
            tracing::warn!("stopped waiting for {toolkit} to be connected: {error}");
        }
        actor.workspace.providers.gateway.linking.lock().remove(&toolkit);
    }));
    Ok(link.redirect_url)
}

async fn follow_link(actor: &Actor, gateway: &Arc<Gateway>, toolkit: &str, account: &str) -> Result<()> {
    let started = Instant::now();
    while started.elapsed() < LINK_LASTS {
        let pause = (started.elapsed() / 10).clamp(Duration::from_millis(500), Duration::from_secs(5));
        tokio::time::sleep(pause).await;
        sync(actor, gateway, pause).await?;
        let accounts = actor.read(|view| stored::app(view, toolkit))?.accounts;
        if accounts.iter().any(|known| known.id == account && !known.is_unfinished()) {
            break;
        }
    }
    Ok(())
}

/// For a caller who may know sooner than [`follow_link`] that the human is done.
pub(super) async fn sync_if_linking(actor: &Actor, toolkit: &str) -> Result<()> {
    if actor.workspace.providers.gateway.linking.lock().contains(toolkit)
        && let Some(gateway) = current(actor)?
    {
        sync(actor, &gateway, Duration::ZERO).await?;
    }
    Ok(())
}
