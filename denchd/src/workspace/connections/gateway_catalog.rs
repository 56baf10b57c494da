//! Which of the gateway's toolkits are on disk: the listed integrations, those with an account, and any
//! that a search or a slug has called for. The whole catalog would be tens of thousands of tools.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use proto::{Code, Result};
use tokio::sync::MutexGuard;

use super::{discovery, gateway, not_connected, provider, stored, toolkit_name};
use crate::tools::Provider;
use crate::tools::composio::{Gateway, Toolkit};
use crate::tools::integrations::{self, LISTED};
use crate::workspace::{Actor, View, catalog};

const KEEPS_FOR: SignedDuration = SignedDuration::from_hours(24);
/// Also how long searches go on without a gateway that was out of reach.
const RECHECK_AFTER: Duration = Duration::from_mins(1);
pub(super) const AT_ONCE: usize = 3;

/// Those that belong on disk, and were not fetched at or after `since`.
fn due(view: &View, since: Timestamp) -> Result<Vec<String>> {
    let listed = LISTED.iter().filter(|listed| !listed.is_built_in()).map(|listed| listed.toolkit.to_owned());
    let mut toolkits: BTreeSet<_> = listed.chain(stored::connected_toolkits(view)?).collect();
    let fetched = "SELECT toolkit, fetched_at >= ?2 FROM gateway_toolkits WHERE workspace = ?1
                   UNION ALL SELECT toolkit, 1 FROM connections WHERE workspace = ?1 AND config IS NOT NULL";
    for (toolkit, is_current) in
        view.all(fetched, &[&view.workspace, &since], |row| Ok((row.take()?, row.take()?)))?
    {
        match is_current {
            true => toolkits.remove(&toolkit),
            false => toolkits.insert(toolkit),
        };
    }
    Ok(toolkits.into_iter().collect())
}

/// A toolkit without tools is noted only if it is `expected`, or every mistyped name would stay for good.
pub(super) async fn fetch(
    actor: Actor,
    gateway: Arc<Gateway>,
    toolkit: String,
    expected: bool,
) -> Result<()> {
    let url = gateway.settings.url.clone();
    let tools = Toolkit { gateway, name: toolkit.clone() }.list_tools().await?.tools;
    if tools.is_empty() && !expected {
        return Ok(());
    }
    let stored = actor.write(move |change| {
        if stored::is_direct(change, &toolkit)? || gateway::settings(change)?.is_none_or(|now| now.url != url)
        {
            return Ok(());
        }
        let note = "INSERT OR REPLACE INTO gateway_toolkits VALUES (?1, ?2, ?3)";
        change.run(note, &[&change.workspace, &toolkit, &change.now])?;
        catalog::store(change, &toolkit, tools)
    });
    stored.await
}

/// One at a time, so that no toolkit is fetched twice.
async fn fetch_due(actor: &Actor, since: Timestamp, _turn: MutexGuard<'_, ()>) -> Result<()> {
    let Some(gateway) = gateway::current(actor)? else { return Ok(()) };
    let live = &actor.workspace.providers.gateway;
    let toolkits = actor.read(|view| due(view, since))?;
    let any_due = !toolkits.is_empty();
    let fetches = stream::iter(toolkits).map(|toolkit| fetch(actor.clone(), gateway.clone(), toolkit, true));
    // One broken toolkit must not keep the rest away, but a few failures mean that the gateway is down.
    let failures = fetches.buffer_unordered(AT_ONCE).filter(|fetched| std::future::ready(fetched.is_err()));
    let failures: Vec<_> = failures.take(AT_ONCE).collect().await;
    if any_due
        && failures.len() < AT_ONCE
        && let Err(error) = discovery::note_offers(actor, &gateway).await
    {
        tracing::warn!("could not list the gateway's toolkits: {error}");
    }
    *live.catalog_checked.lock() = Some(Instant::now());
    failures.into_iter().collect()
}

fn fetch_in_background(actor: &Actor, since: Timestamp) {
    let actor = actor.clone();
    tokio::spawn(actor.host.stopping.clone().run_until_cancelled_owned(async move {
        let turn = actor.workspace.providers.gateway.fetching.lock().await;
        if let Err(error) = fetch_due(&actor, since, turn).await {
            tracing::warn!("could not fetch the gateway's catalog: {error}");
        }
    }));
}

pub(super) fn fill_in_background(actor: &Actor) {
    actor.workspace.providers.gateway.recheck_catalog();
    fetch_in_background(actor, Timestamp::UNIX_EPOCH);
}

/// Waits for toolkits that are missing altogether. Old ones are good enough meanwhile.
async fn fill(actor: &Actor) -> Result<()> {
    let live = &actor.workspace.providers.gateway;
    let was_just_checked = || live.catalog_checked.lock().is_some_and(|at| at.elapsed() < RECHECK_AFTER);
    if was_just_checked() {
        return Ok(());
    }
    if actor.read(|view| due(view, Timestamp::UNIX_EPOCH))?.is_empty() {
        *live.catalog_checked.lock() = Some(Instant::now());
        return Ok(());
    }
    let turn = live.fetching.lock().await;
    // If a fetch has just failed, the searches that queued behind it go on with whatever there is.
    if was_just_checked() && actor.read(|view| catalog::has_tools(view, None))? {
        return Ok(());
    }
    fetch_due(actor, Timestamp::UNIX_EPOCH, turn).await
}

pub fn refresh_old(dench: &Actor) -> Result<()> {
    let (since, live) = (Timestamp::now() - KEEPS_FOR, &dench.workspace.providers.gateway);
    let any_due =
        dench.read(|view| Ok(gateway::settings(view)?.is_some() && !due(view, since)?.is_empty()))?;
    if any_due
        && gateway::current(dench)?.is_some_and(|gateway| gateway.check_key().is_ok())
        && live.fetching.try_lock().is_ok()
    {
        fetch_in_background(dench, since);
    }
    Ok(())
}

pub(super) async fn refresh_all(actor: &Actor) -> Result<()> {
    let since = Timestamp::now();
    if let Some(gateway) = gateway::current(actor)? {
        gateway::sync(actor, &gateway, Duration::ZERO).await?;
    }
    fetch_due(actor, since, actor.workspace.providers.gateway.fetching.lock().await).await
}

/// Brings in what a search needs, or says why it could find nothing. Returns the toolkit that was meant.
pub async fn prepare_search(actor: &Actor, typed: Option<&str>) -> Result<Option<String>> {
    let live: Vec<_> = actor.workspace.providers.direct.lock().values().cloned().collect();
    for (toolkit, provider) in live.iter().filter(|(_, provider)| provider.has_announced_changes()) {
        if let Err(error) = catalog::reload(actor, toolkit, &**provider).await {
            tracing::warn!("could not list the tools of {toolkit}: {error}");
        }
    }
    let toolkit = typed.map(|typed| actor.read(|view| toolkit_name(view, typed))).transpose()?;
    if let Some(toolkit) = &toolkit {
        gateway::sync_if_linking(actor, toolkit).await?;
    }
    let has_direct = || match &toolkit {
        Some(toolkit) => actor.read(|view| stored::is_direct(view, toolkit)),
        None => Ok(!actor.read(stored::active_direct_toolkits)?.is_empty()),
    };
    let has_tools = || actor.read(|view| catalog::has_tools(view, toolkit.as_deref()));
    let fetched = match (gateway::current(actor)?, &toolkit) {
        (_, Some(_)) if has_direct()? => Ok(()),
        (_, Some(name)) if integrations::find(name).is_some_and(|listed| listed.is_built_in()) => {
            Err(not_connected(name))
        }
        // More likely a slip in a connected toolkit's name, which the search will point out.
        (None, Some(name))
            if integrations::find(name).is_none() && actor.read(|view| catalog::has_tools(view, None))? =>
        {
            Ok(())
        }
        (None, _) => Err(gateway::missing_key(toolkit.as_deref())),
        (Some(gateway), Some(name)) if !has_tools()? => {
            fetch(actor.clone(), gateway, name.clone(), false).await
        }
        (Some(gateway), Some(_)) => gateway.check_key(),
        (Some(gateway), None) => fill(actor).await.and(gateway.check_key()),
    };
    match fetched {
        // Whatever is wrong with the gateway, tools that do not need it can still be found.
        Err(error) if !has_direct()? && (error.code == Code::InvalidGatewayApiKey || !has_tools()?) => {
            Err(error)
        }
        _ => Ok(toolkit),
    }
}

/// Looks further for a slug that is not on disk, or says what keeps it away.
pub async fn bring_in_tool(actor: &Actor, slug: &str) -> Result<()> {
    let name = slug.to_lowercase();
    let begins = |toolkit: &str| name.strip_prefix(toolkit).is_some_and(|rest| rest.starts_with('_'));
    let direct = actor.read(stored::active_direct_toolkits)?;
    if let Some(toolkit) = direct.iter().filter(|toolkit| begins(toolkit)).max_by_key(|toolkit| toolkit.len())
    {
        return catalog::reload(actor, toolkit, &*provider(actor, toolkit)?).await;
    }
    let apps = actor.read(|view| stored::apps(view, None))?;
    if let Some(app) = apps.iter().find(|app| stored::is_direct_app(app) && begins(&app.toolkit)) {
        return Err(not_connected(&app.toolkit));
    }
    match (gateway::current(actor)?, LISTED.iter().find(|listed| begins(listed.toolkit))) {
        (_, Some(listed)) if listed.is_built_in() => Err(not_connected(listed.toolkit)),
        (None, Some(listed)) => Err(gateway::missing_key(Some(listed.toolkit))),
        (None, None) => Ok(()),
        (Some(gateway), _) => match gateway.toolkit_of(slug).await? {
            Some(toolkit) => fetch(actor.clone(), gateway, toolkit, false).await,
            // The slugs that it may have meant must be here to be suggested.
            None => fill(actor).await,
        },
    }
}
