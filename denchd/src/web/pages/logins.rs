//! Letting an agent into a workspace.

use askama::Template;
use axum::Router;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum_extra::extract::CookieJar;
use proto::Error;
use proto::agents::Trust;
use proto::approvals::Status;
use proto::inbox::{Approve, InboxItem, LoginRequest, Reject, ShowRequest};
use proto::workspaces::WorkspaceRef;
use serde::Deserialize;

use super::approvals;
use crate::web::Web;
use crate::web::frame::Frame;
use crate::web::replies::{Action, Page, Reply, render};
use crate::web::requests::Fields;
use crate::workspace::inbox;
use crate::workspace::sign_ins::SignIn;

pub fn routes() -> Router<Web> {
    Router::new()
        .route("/login/{id}", get(page))
        .route("/login/approve", post(approve))
        .route("/login/reject", post(reject))
}

/// A workspace that the person may let the agent into.
struct Choice {
    workspace: WorkspaceRef,
    /// The agent there whose identity the login would take over.
    resumes: Option<String>,
}

async fn page(sign_in: SignIn, Path(id): Path<String>) -> Page {
    #[derive(Template)]
    #[template(path = "login.html")]
    struct Login {
        frame: Frame,
        login: LoginRequest,
        choices: Vec<Choice>,
    }

    let (human, InboxItem::Login(login)) = approvals::find(&sign_in, "login", &id).await? else {
        return Err(Error::not_found("login", &id).into());
    };
    let frame = Frame::new(&human, "inbox").await?;
    let mut choices = Vec::new();
    for workspace in frame.workspaces.iter().filter(|_| login.status == Status::Pending) {
        let human = sign_in.enter(&workspace.id)?;
        if human.require_admin_role().is_ok()
            && let Ok(InboxItem::Login(there)) = inbox::show(human, ShowRequest { id: id.clone() }).await
        {
            choices.push(Choice { workspace: workspace.clone(), resumes: there.resumes });
        }
    }
    render(Login { frame, login, choices })
}

#[derive(Deserialize)]
struct Decision {
    id: String,
    workspace: String,
    trust: Trust,
}

async fn approve(
    State(web): State<Web>,
    sign_in: SignIn,
    Fields(form): Fields<Decision>,
) -> Action<(CookieJar, Reply)> {
    let human = sign_in.enter(&form.workspace)?;
    inbox::approve(
        human.clone(),
        Approve { ids: vec![form.id], trust_chat: Some(form.trust), grant_for: None },
    )
    .await?;
    Ok((web.site.select(&human), Reply::default()))
}

async fn reject(sign_in: SignIn, Fields(form): Fields<Decision>) -> Action {
    inbox::reject(sign_in.enter(&form.workspace)?, Reject { ids: vec![form.id], reason: None }).await?;
    Ok(Reply::default())
}
