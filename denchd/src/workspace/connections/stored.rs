//! The `connections` table.

use std::path::PathBuf;

use proto::Result;
use proto::connections::{ACTIVE, Account, App, Server};
use proto::log::Kind;
use serde::{Deserialize, Serialize};

use crate::db::Json;
use crate::tools::apple_notes::AppleNotes;
use crate::tools::composio::{self, NO_ACCOUNT};
use crate::tools::mcp::oauth::Access;
use crate::workspace::{Change, View};

/// The `provider` of a direct connection.
const MCP: &str = "mcp";
const BUILT_IN: &str = "builtin";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Direct {
    Mcp(Box<Mcp>),
    Vault(PathBuf),
    AppleNotes(AppleNotes),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Mcp {
    pub server: Server,
    pub access: Access,
}

pub fn connected_toolkits(view: &View) -> Result<Vec<String>> {
    let query =
        "SELECT DISTINCT toolkit FROM connections WHERE workspace = ?1 AND status = ?2 ORDER BY toolkit";
    view.values(query, &[&view.workspace, &ACTIVE])
}

pub fn active_direct_toolkits(view: &View) -> Result<Vec<String>> {
    let query = "SELECT toolkit FROM connections WHERE workspace = ?1 AND status = ?2 AND config IS NOT NULL";
    view.values(query, &[&view.workspace, &ACTIVE])
}

pub fn direct_account(view: &View, toolkit: &str) -> Result<Option<String>> {
    let query =
        "SELECT account FROM connections WHERE workspace = ?1 AND toolkit = ?2 AND config IS NOT NULL";
    view.value(query, &[&view.workspace, &toolkit])
}

pub fn is_direct(view: &View, toolkit: &str) -> Result<bool> {
    Ok(direct_account(view, toolkit)?.is_some())
}

pub fn direct(view: &View, toolkit: &str, account: &str) -> Result<Option<Direct>> {
    let query = "SELECT config FROM connections
                 WHERE workspace = ?1 AND toolkit = ?2 AND account = ?3 AND config IS NOT NULL";
    Ok(view.value(query, &[&view.workspace, &toolkit, &account])?.map(|Json(direct)| direct))
}

pub fn apps(view: &View, only: Option<&str>) -> Result<Vec<App>> {
    let filter = if only.is_some() { "AND toolkit = ?2" } else { "" };
    let query = format!(
        "SELECT toolkit, provider, account, status, alias FROM connections WHERE workspace = ?1 {filter} ORDER BY toolkit, account"
    );
    let rows: Vec<(String, String, Account)> = view.all(&query, &[&view.workspace, &only], |row| {
        Ok((row.take()?, row.take()?, Account { id: row.take()?, status: row.take()?, alias: row.take()? }))
    })?;
    let app = |rows: &[(String, String, Account)]| App {
        toolkit: rows[0].0.clone(),
        provider: rows[0].1.clone(),
        connected: rows.iter().any(|(.., account)| account.status == ACTIVE),
        accounts: rows.iter().map(|(.., account)| account.clone()).collect(),
    };
    Ok(rows.chunk_by(|one, other| one.0 == other.0).map(app).collect())
}

pub fn is_direct_app(app: &App) -> bool {
    [MCP, BUILT_IN].contains(&app.provider.as_str())
}

pub fn app(view: &View, toolkit: &str) -> Result<App> {
    let unknown =
        || App { toolkit: toolkit.into(), provider: "none".into(), connected: false, accounts: Vec::new() };
    Ok(apps(view, Some(toolkit))?.pop().unwrap_or_else(unknown))
}

pub fn save_direct(
    change: &Change,
    toolkit: &str,
    account: &str,
    status: &str,
    direct: &Direct,
) -> Result<()> {
    let provider = if matches!(direct, Direct::Mcp(_)) { MCP } else { BUILT_IN };
    change.run(
        "DELETE FROM connections WHERE workspace = ?1 AND toolkit = ?2",
        &[&change.workspace, &toolkit],
    )?;
    change.run(
        "DELETE FROM gateway_toolkits WHERE workspace = ?1 AND toolkit = ?2",
        &[&change.workspace, &toolkit],
    )?;
    let insert = "INSERT INTO connections VALUES (?1, ?2, ?3, ?4, ?5, ?6, NULL)";
    change.run(insert, &[&change.workspace, &toolkit, &account, &provider, &status, &Json(direct)]).map(drop)
}

/// Changes nothing if the connection has been replaced.
pub fn update_direct(change: &Change, account: &str, status: &str, direct: &Direct) -> Result<()> {
    let update = "UPDATE connections SET status = ?3, config = ?4 WHERE workspace = ?1 AND account = ?2";
    change.run(update, &[&change.workspace, &account, &status, &Json(direct)]).map(drop)
}

pub fn forget(change: &Change, toolkit: &str, account: &str) -> Result<()> {
    let delete = "DELETE FROM connections WHERE workspace = ?1 AND toolkit = ?2 AND account = ?3";
    change.run(delete, &[&change.workspace, &toolkit, &account]).map(drop)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct GatewayAccount {
    pub toolkit: String,
    pub id: String,
    pub status: String,
    pub alias: Option<String>,
}

pub fn save_gateway_account(
    change: &Change,
    GatewayAccount { toolkit, id, status, alias }: &GatewayAccount,
) -> Result<()> {
    let save = "INSERT OR REPLACE INTO connections VALUES (?1, ?2, ?3, 'composio', ?4, NULL, ?5)";
    change.run(save, &[&change.workspace, toolkit, id, status, alias]).map(drop)
}

/// How the gateway's list of accounts differs from the table.
pub struct Differences {
    gone: Vec<GatewayAccount>,
    changed: Vec<GatewayAccount>,
}

impl Differences {
    pub fn new(view: &View, listed: &[composio::Account]) -> Result<Self> {
        let query = "SELECT toolkit, account, status, alias FROM connections
                     WHERE workspace = ?1 AND config IS NULL AND account != ?2 ORDER BY toolkit, account";
        let mut known = view.all(query, &[&view.workspace, &NO_ACCOUNT], |row| {
            Ok(GatewayAccount {
                toolkit: row.take()?,
                id: row.take()?,
                status: row.take()?,
                alias: row.take()?,
            })
        })?;
        let mut changed = Vec::new();
        for account in listed {
            let toolkit = account.toolkit.slug.to_lowercase();
            let (id, alias) = (account.id.clone(), account.alias.clone());
            let account = GatewayAccount { toolkit, id, status: account.status().into(), alias };
            if known.binary_search(&account).is_err() && !is_direct(view, &account.toolkit)? {
                changed.push(account);
            }
        }
        let ids: std::collections::HashSet<_> = listed.iter().map(|account| &account.id).collect();
        known.retain(|account| !ids.contains(&account.id));
        Ok(Self { gone: known, changed })
    }

    pub fn is_empty(&self) -> bool {
        self.gone.is_empty() && self.changed.is_empty()
    }

    pub fn apply(&self, change: &Change) -> Result<()> {
        let log = |account: &GatewayAccount, status: &str| {
            let message = format!("The {} account {} is {status}", account.toolkit, account.id);
            change.as_dench(|change| change.log(Kind::Admin, message, None))
        };
        for account in &self.gone {
            forget(change, &account.toolkit, &account.id)?;
            log(account, "gone")?;
        }
        for account in &self.changed {
            save_gateway_account(change, account)?;
            log(account, &account.status)?;
        }
        Ok(())
    }
}
