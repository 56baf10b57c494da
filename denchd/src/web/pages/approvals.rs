//! The inbox, one approval, and deciding.

use std::collections::HashMap;

use askama::Template;
use axum::Router;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use proto::approvals::{Approval, Kind, Outcome, Status, Via};
use proto::inbox::{ApprovalRequest, Approve, Decided, InboxItem, Reject, ShowRequest};
use proto::tasks::{ShowTask, TaskSummary};
use proto::workspaces::ListWorkspaces;
use proto::{Code, Error, Result, input, text};
use serde::Deserialize;

use crate::web::arguments::{self, Argument};
use crate::web::frame::Frame;
use crate::web::replies::{Action, ErrorPage, Page, Reply, render};
use crate::web::requests::{Fields, perform};
use crate::web::{Web, filters};
use crate::workspace::sign_ins::SignIn;
use crate::workspace::{Actor, Human, View, approvals, inbox, tasks, workspaces};

const WAITING_SHOWN: usize = 200;
const DECIDED_SHOWN: usize = 20;
const LONGEST_HEADLINE: usize = 200;

pub fn routes() -> Router<Web> {
    Router::new()
        .route("/approvals", get(inbox_page))
        .route("/approvals/{id}", get(approval_page))
        .route("/approvals/approve", post(approve))
        .route("/approvals/reject", post(reject))
        .route("/approvals/ask", perform(inbox::ask, ""))
}

#[derive(Template)]
#[template(path = "inbox.html")]
struct Inbox {
    frame: Frame,
    waiting: Vec<InboxItem>,
    recent: Vec<Approval>,
    /// A line of each tool call's arguments, by the approval's id.
    previews: HashMap<String, String>,
}

impl Inbox {
    fn preview(&self, approval: &Approval) -> &str {
        self.previews.get(&approval.id).map_or("", String::as_str)
    }
}

async fn inbox_page(sign_in: SignIn) -> Page {
    let frame = Frame::new(&sign_in.human, "inbox").await?;
    let actor = sign_in.actor();
    let load = move |view: &View| {
        let waiting = inbox::first(view, &sign_in.human, WAITING_SHOWN)?;
        let recent = approvals::last_decided(view, DECIDED_SHOWN)?;
        let pending = waiting.iter().filter_map(|item| match item {
            InboxItem::Approval(request) => Some(&request.approval),
            InboxItem::Login(_) => None,
        });
        let preview =
            |id: &String| Ok((id.clone(), arguments::preview(approvals::small_arguments(view, id)?)));
        let calls = pending.chain(&recent).filter(|approval| approval.kind == Kind::Tool);
        let previews = calls.map(|approval| preview(&approval.id)).collect::<Result<_>>()?;
        Ok(Inbox { frame, waiting, recent, previews })
    };
    render(actor.scan(load).await?)
}

enum OneTimeCode {
    Shown(String),
    /// The page was asked for with the cookie alone; its script will ask again.
    NeedsKey,
    NeedsPassword,
    None,
}

#[derive(Template)]
#[template(path = "approval.html")]
struct ApprovalPage {
    frame: Frame,
    approval: Approval,
    headline: String,
    account_name: Option<String>,
    arguments: Vec<Argument>,
    task: Option<TaskSummary>,
    code: OneTimeCode,
    /// The address of another request that waits.
    next: Option<String>,
}

async fn approval_page(
    State(web): State<Web>,
    sign_in: SignIn,
    Path(id): Path<String>,
) -> Result<Response, ErrorPage> {
    let (human, item) = find(&sign_in, "approval", &id).await?;
    let InboxItem::Approval(request) = item else { return Ok(Redirect::to(&address(&item)).into_response()) };
    let switched =
        (human.workspace.number != sign_in.human.workspace.number).then(|| web.site.select(&human));
    Ok((switched, describe(human, *request, sign_in.has_key).await?).into_response())
}

/// A link in a notification must open whichever workspace is selected.
pub async fn find(sign_in: &SignIn, what: &str, id: &str) -> Result<(Human, InboxItem)> {
    let others = workspaces::list(sign_in.human.clone(), ListWorkspaces {}).await?;
    for workspace in std::iter::once(&sign_in.human.workspace.info).chain(&others) {
        let human = sign_in.enter(&workspace.id)?;
        match inbox::show(human.clone(), ShowRequest { id: id.into() }).await {
            Err(error) if error.code == Code::NotFound => {}
            shown => return Ok((human, shown?)),
        }
    }
    Err(Error::not_found(what, id))
}

async fn describe(human: Human, request: ApprovalRequest, has_key: bool) -> Page {
    let approval = request.approval;
    let code = match request.code {
        Some(code) if has_key => OneTimeCode::Shown(code),
        None if has_key && human.may_approve(approval.risk).is_ok() => OneTimeCode::None,
        None if has_key => OneTimeCode::NeedsPassword,
        _ => OneTimeCode::NeedsKey,
    };
    let task = match approval.task_id.clone() {
        Some(id) => Some(tasks::show(Actor::clone(&human), ShowTask { id }).await?.task.summary),
        None => None,
    };
    let waiting = human.read(|view| inbox::first(view, &human, WAITING_SHOWN))?;
    let (above, below) =
        waiting.split_at(waiting.iter().position(|item| item.id() == approval.id).unwrap_or(0));
    render(ApprovalPage {
        frame: Frame::new(&human, "inbox").await?,
        headline: text::brief(&approval.title, LONGEST_HEADLINE),
        arguments: approval.arguments.as_ref().map(arguments::rows).unwrap_or_default(),
        next: below.iter().chain(above).find(|item| item.id() != approval.id).map(address),
        account_name: request.account_name,
        approval,
        task,
        code,
    })
}

fn address(item: &InboxItem) -> String {
    match item {
        InboxItem::Login(login) => format!("/login/{}", login.id),
        InboxItem::Approval(request) => format!("/approvals/{}", request.approval.id),
    }
}

#[derive(Deserialize)]
struct Decision {
    #[serde(default)]
    ids: Vec<String>,
    reason: Option<String>,
    grant: Option<String>,
}

async fn approve(sign_in: SignIn, Fields(Decision { ids, grant, .. }): Fields<Decision>) -> Action {
    let grant_for = grant.as_deref().map(input::duration).transpose()?;
    Ok(confirmation(
        "Approved",
        &inbox::approve(sign_in.human, Approve { ids, trust_chat: None, grant_for }).await?,
    ))
}

async fn reject(sign_in: SignIn, Fields(Decision { ids, reason, .. }): Fields<Decision>) -> Action {
    Ok(confirmation("Rejected", &inbox::reject(sign_in.human, Reject { ids, reason }).await?))
}

fn confirmation(verb: &str, decided: &[Decided]) -> Reply {
    Reply::saying(if decided.len() == 1 {
        format!("{verb}.")
    } else {
        format!("{verb} {} requests.", decided.len())
    })
}
