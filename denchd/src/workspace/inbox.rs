//! A human's decisions on logins and approvals.

use proto::agents::Trust;
use proto::approvals::{Approval, ShowApproval, Status};
use proto::inbox::{ApprovalRequest, Approve, Ask, Decided, GetInbox, InboxItem, Reject, ShowRequest};
use proto::{Done, Error, Result, limits};

use super::approvals::{self, Decision};
use super::{Actor, Change, Human, Routes, View, grants, logins};
use crate::tokens::clean_id;
use crate::tools::composio::NO_ACCOUNT;
use crate::tools::integrations;

pub fn routes(routes: &mut Routes) {
    routes.add(inbox).add(show).add(approve).add(reject).add(ask);
}

fn is_login(id: &str) -> bool {
    id.starts_with("login_")
}

fn item(view: &View, human: &Human, approval: Approval) -> Result<InboxItem> {
    let code = approvals::code_for_human(view, human, &approval)?;
    let account_name = match (&approval.slug, &approval.account) {
        (Some(slug), Some(account)) => account_name(view, slug, account)?,
        _ => None,
    };
    Ok(InboxItem::Approval(ApprovalRequest { approval, code, account_name }.into()))
}

/// The tool's app and, as an app can have several accounts at the gateway, its alias or id there.
pub fn account_name(view: &View, slug: &str, account: &str) -> Result<Option<String>> {
    let query =
        "SELECT toolkit, iif(c.config IS NULL AND c.account != ?4, coalesce(c.alias, c.account), NULL)
                 FROM tools t JOIN connections c USING (workspace, toolkit)
                 WHERE workspace = ?1 AND t.slug = ?2 AND c.account = ?3";
    view.one(query, &[&view.workspace, &slug, &account, &NO_ACCOUNT], |row| {
        let (toolkit, which): (String, Option<String>) = (row.take()?, row.take()?);
        let app = integrations::title(&toolkit);
        Ok(which.map_or(app.into(), |which| format!("{app} ({which})")))
    })
}

pub async fn inbox(human: Human, _: GetInbox) -> Result<Vec<InboxItem>> {
    Actor::clone(&human).scan(move |view| first(view, &human, usize::MAX)).await
}

/// Logins, then approvals by risk.
pub fn first(view: &View, human: &Human, limit: usize) -> Result<Vec<InboxItem>> {
    let logins = logins::pending(view)?.into_iter().map(|login| Ok(InboxItem::Login(login)));
    let approvals = approvals::pending(view, limit)?.into_iter().map(|approval| item(view, human, approval));
    logins.chain(approvals).take(limit).collect()
}

pub fn count(view: &View) -> Result<usize> {
    Ok(logins::pending(view)?.len() + approvals::count_pending(view, None)?)
}

pub async fn show(human: Human, request: ShowRequest) -> Result<InboxItem> {
    let id = clean_id(&request.id);
    if is_login(&id) {
        return human.read(|view| logins::load(view, &id)).map(InboxItem::Login);
    }
    let approval = approvals::show(Actor::clone(&human), ShowApproval { id }).await?;
    human.read(|view| item(view, &human, approval))
}

/// Decides all of `ids` in one write, or none of them.
async fn decide_each(
    human: Human,
    ids: Vec<String>,
    status: Status,
    decide: impl Fn(&Change, &Human, &str) -> Result<()> + Send + 'static,
) -> Result<Vec<Decided>> {
    human.require_admin_role()?;
    let mut seen = std::collections::HashSet::new();
    let ids: Vec<_> = ids.iter().map(|id| clean_id(id)).filter(|id| seen.insert(id.clone())).collect();
    if ids.is_empty() {
        return Err(Error::invalid("Nothing was chosen.").next("Choose at least one request."));
    }
    Actor::clone(&human)
        .write(move |change| {
            ids.into_iter().map(|id| decide(change, &human, &id).map(|()| Decided { id, status })).collect()
        })
        .await
}

fn settle_pending(
    change: &Change,
    human: &Human,
    id: &str,
    status: Status,
    note: Option<&str>,
) -> Result<Approval> {
    let approval = approvals::load(change, id)?;
    approvals::require_pending(&approval)?;
    approvals::settle(change, &approval, Decision { status, via: Some(human.via), note, evidence: None })?;
    Ok(approval)
}

pub async fn approve(human: Human, Approve { ids, trust_chat, grant_for }: Approve) -> Result<Vec<Decided>> {
    let trust = trust_chat.unwrap_or_default();
    let logins = ids.iter().filter(|id| is_login(&clean_id(id))).count();
    if trust != Trust::None && logins == 0 {
        return Err(Error::invalid("--trust-chat goes with a login.")
            .next("For an agent that has joined, use `dench admin agent trust`."));
    }
    if grant_for.is_some() && logins == ids.len() {
        return Err(grants::only_for_tools());
    }
    // Both reach beyond this one request, as a setting does.
    if trust != Trust::None || grant_for.is_some() {
        human.require_fresh_password()?;
    }
    decide_each(human, ids, Status::Approved, move |change, human, id| {
        if is_login(id) {
            return logins::approve(change, id, trust);
        }
        let approval = settle_pending(change, human, id, Status::Approved, None)?;
        human.may_approve(approval.risk)?;
        grant_for.map_or(Ok(()), |duration| grants::give(change, &approval, duration))
    })
    .await
}

pub async fn reject(human: Human, Reject { ids, reason }: Reject) -> Result<Vec<Decided>> {
    let reason = limits::optional("reason", reason, limits::MESSAGE)?;
    decide_each(human, ids, Status::Rejected, move |change, human, id| match is_login(id) {
        true => logins::reject(change, id),
        false => settle_pending(change, human, id, Status::Rejected, reason.as_deref()).map(drop),
    })
    .await
}

pub async fn ask(human: Human, Ask { id, text }: Ask) -> Result<Done> {
    human.require_admin_role()?;
    human
        .write(move |change| {
            let approval = approvals::load(change, &id)?;
            approvals::remark(change, &approval, &text)?;
            Ok(Done::new(format!("Asked {}", approval.agent_name)))
        })
        .await
}
