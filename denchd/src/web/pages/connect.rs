//! Where a `tool connect` link leads, and where a vendor's sign-in comes back to.

use askama::Template;
use axum::Router;
use axum::extract::{Path, Query, State};
use axum::routing::{get, post};
use proto::connections::{ConnectApp, ListApps, Remote};
use serde::Deserialize;

use crate::tools::{http, integrations};
use crate::web::Web;
use crate::web::frame::Frame;
use crate::web::replies::{Action, Page, render};
use crate::web::requests::Fields;
use crate::workspace::connections::connect::{self, Way};
use crate::workspace::connections::{self, authorizations};
use crate::workspace::sign_ins::SignIn;

pub fn routes() -> Router<Web> {
    Router::new()
        .route("/connect/{workspace}/{toolkit}", get(page))
        .route("/connect", post(submit))
        .route("/oauth/callback", get(callback))
}

async fn page(sign_in: SignIn, Path((workspace, typed)): Path<(String, String)>) -> Page {
    #[derive(Template)]
    #[template(path = "connect.html")]
    struct Connect {
        frame: Frame,
        title: String,
        toolkit: String,
        way: Way,
        is_connected: bool,
        redirect_url: String,
    }

    let human = sign_in.enter(&workspace)?;
    let (toolkit, way) = connect::way(&human, &typed).await?;
    let apps = connections::list((*human).clone(), ListApps { toolkit: Some(toolkit.clone()) }).await?;
    render(Connect {
        frame: Frame::new(&human, "apps").await?,
        title: integrations::title(&toolkit).into(),
        is_connected: apps.iter().any(|app| app.connected),
        redirect_url: authorizations::redirect_url(&human.host),
        toolkit,
        way,
    })
}

/// The rest of a server's address may hold a secret.
fn host_of(remote: &Remote) -> String {
    http::parse(&remote.url).ok().and_then(|url| url.host_str().map(Into::into)).unwrap_or_default()
}

async fn submit(sign_in: SignIn, Fields(request): Fields<ConnectApp>) -> Action {
    Ok(connect::connect(sign_in.human, request).await?.into())
}

#[derive(Deserialize)]
struct Callback {
    #[serde(default)]
    state: String,
    code: Option<String>,
    iss: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

/// OAuth makes this a GET. It decides nothing: it ends what an admin began with their password, and its
/// proof is the state, which nobody else was shown.
async fn callback(State(web): State<Web>, Query(back): Query<Callback>) -> Page {
    #[derive(Template)]
    #[template(path = "connected.html")]
    struct Connected {
        message: String,
    }

    let reason = back.error_description.or(back.error).unwrap_or_default();
    let code = back.code.as_deref().ok_or(reason.as_str());
    let done = authorizations::finish(&web.host, &back.state, code, back.iss.as_deref()).await?;
    render(Connected { message: done.message })
}
