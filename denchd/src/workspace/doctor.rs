//! What `dench doctor` checks in a host's database and in a workspace.

use std::time::Duration;

use futures_util::future::join_all;
use proto::doctor::{ExamineWorkspace, Finding};
use proto::{Code, Error, Result};

use super::{Actor, Host, Routes, connections, people, tool_search};
use crate::db::{Sql, Transaction};

const PROVIDER_PATIENCE: Duration = Duration::from_secs(20);

pub fn routes(routes: &mut Routes) {
    routes.add(examine);
}

pub async fn examine(actor: Actor, _: ExamineWorkspace) -> Result<Vec<Finding>> {
    let toolkits = actor.read(connections::active_direct_toolkits)?;
    let check =
        async |toolkit: &String| Finding::of(format!("provider {toolkit}"), provider(&actor, toolkit).await);
    let mut findings = join_all(toolkits.iter().map(check)).await;
    if let Some(gateway) = connections::gateway::current(&actor)? {
        let accounts = gateway.accounts().await;
        findings.push(Finding::of(
            "gateway",
            accounts.map(|all| format!("answers, with {} accounts", all.len())),
        ));
    }
    findings.push(tool_search::examine(&actor).await);
    Ok(findings)
}

async fn provider(actor: &Actor, toolkit: &str) -> Result<String> {
    let provider = connections::provider(actor, toolkit)?;
    let listing = tokio::time::timeout(PROVIDER_PATIENCE, provider.list_tools()).await.map_err(|_| {
        Error::new(Code::ToolFailed, format!("It gave no answer within {PROVIDER_PATIENCE:?}."))
            .next("Run `dench daemon restart`; if it stays silent, connect it again.")
    })??;
    Ok(format!("answers, with {}", proto::text::counted(listing.tools.len(), "tool")))
}

pub async fn examine_host(host: &Host) -> Vec<Finding> {
    let mut findings = vec![Finding::of("database", database(host).await)];
    if matches!(host.db.read(people::has_owner), Ok(false)) {
        let nobody = Error::new(Code::Unauthorized, "No password is set, so the first caller may choose it.");
        findings.push(Finding::warning("owner", nobody.next("Run `dench admin init`.")));
    }
    findings
}

async fn database(host: &Host) -> Result<String> {
    let verdict = host.db.scan(|sql: Sql| sql.value::<String>("PRAGMA quick_check(1)", &[])).await;
    let verdict = verdict.map_or_else(|error| error.message, Option::unwrap_or_default);
    if verdict != "ok" {
        return Err(Error::new(Code::StorageFailed, format!("It is damaged: {verdict}"))
            .next("Stop denchd, and put a backup in the place of state/dench.db."));
    }
    // Setting the version to itself changes nothing, yet has to reach the disk.
    let probe = |transaction: &Transaction| {
        let version = transaction.sql.count("PRAGMA user_version", &[])?;
        transaction.sql.run(&format!("PRAGMA user_version = {version}"), &[])
    };
    host.db.write(probe).await.map(|_| "intact and writable".into())
}
