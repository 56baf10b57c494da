//! One module for each section of the dashboard. Pages call the workspace's handlers and hold no SQL.

mod activity;
mod agents;
mod approvals;
mod apps;
mod connect;
mod logins;
mod people;
mod servers;
mod settings;
mod sign_in;
mod tasks;

use axum::Router;
use axum::http::Uri;
use axum::response::Redirect;
use axum::routing::get;
use proto::Error;

use super::Web;
use super::replies::ErrorPage;

const INBOX: &str = "/approvals";

pub fn routes() -> Router<Web> {
    Router::new()
        .route("/", get(async || Redirect::to(INBOX)))
        .merge(activity::routes())
        .merge(agents::routes())
        .merge(approvals::routes())
        .merge(apps::routes())
        .merge(connect::routes())
        .merge(logins::routes())
        .merge(people::routes())
        .merge(servers::routes())
        .merge(settings::routes())
        .merge(sign_in::routes())
        .merge(tasks::routes())
        .fallback(async |address: Uri| ErrorPage(Error::not_found("page", address.path())))
}
