//! The connected apps, the ways to add more, and which of their tools ask.

use askama::Template;
use axum::Router;
use axum::extract::{Path, Query};
use axum::response::Redirect;
use axum::routing::{get, post};
use proto::connections::{ACTIVE, App, SetGateway};
use proto::policy::Effect;
use proto::text;

use crate::tools::integrations::{self, Integration, Route};
use crate::web::frame::Frame;
use crate::web::replies::{Action, Page, Reply, render};
use crate::web::requests::{Fields, Search, perform};
use crate::web::{Web, filters};
use crate::workspace::catalog::{self, Judged};
use crate::workspace::connections::{self, authorizations, gateway};
use crate::workspace::sign_ins::SignIn;

const TOOLS_SHOWN: usize = 200;

pub fn routes() -> Router<Web> {
    Router::new()
        .route("/apps", get(list))
        .route("/apps/find", get(find))
        .route("/apps/{toolkit}/tools", get(tools))
        .route("/apps/disconnect", perform(connections::disconnect, "Disconnected."))
        .route("/apps/gateway", post(set_gateway))
        .route("/apps/gateway/remove", perform(gateway::remove, "The key is forgotten."))
}

#[derive(Template)]
#[template(path = "apps.html")]
struct Apps {
    frame: Frame,
    apps: Vec<App>,
    others: Vec<&'static Integration>,
    /// Whose accounts the gateway lends, once it has a key.
    gateway_user: Option<String>,
    redirect_url: String,
}

/// From what is stored, so that a slow gateway does not slow the page.
async fn list(SignIn { human, .. }: SignIn) -> Page {
    let apps = human.read(|view| connections::stored_apps(view, None))?;
    let is_offered = |listed: &&Integration| {
        apps.iter().all(|app| app.toolkit != listed.toolkit)
            && (listed.route != Route::AppleNotes || cfg!(target_os = "macos"))
    };
    render(Apps {
        frame: Frame::new(&human, "apps").await?,
        others: integrations::LISTED.iter().filter(is_offered).collect(),
        gateway_user: human.read(gateway::settings)?.map(|settings| settings.user_id),
        redirect_url: authorizations::redirect_url(&human.host),
        apps,
    })
}

async fn find(sign_in: SignIn, Query(Search { search }): Query<Search>) -> Redirect {
    let toolkit = text::snake_case(&search.to_lowercase()).replace(|letter: char| !letter.is_ascii(), "");
    Redirect::to(&format!("/connect/{}/{toolkit}", sign_in.human.workspace.info.id))
}

async fn tools(
    sign_in: SignIn,
    Path(toolkit): Path<String>,
    Query(Search { search }): Query<Search>,
) -> Page {
    #[derive(Template)]
    #[template(path = "tools.html")]
    struct Tools {
        frame: Frame,
        title: String,
        search: String,
        tools: Vec<Judged>,
        total: usize,
    }

    let (title, words) = (integrations::title(&toolkit).to_owned(), search.clone());
    let (tools, total) =
        sign_in.human.scan(move |view| catalog::judged(view, &toolkit, &words, TOOLS_SHOWN)).await?;
    render(Tools { frame: Frame::new(&sign_in.human, "apps").await?, title, search, tools, total })
}

async fn set_gateway(sign_in: SignIn, Fields(request): Fields<SetGateway>) -> Action {
    Ok(Reply::saying(gateway::set(sign_in.human.admin()?, request).await?.message))
}
