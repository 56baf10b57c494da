//! What pages and forms answer with.

use askama::Template;
use axum::Json;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use proto::connections::Connected;
use proto::{Error, Secret};
use serde::Serialize;

use crate::routes::status_of;

/// The answer to a GET.
pub type Page = Result<Html<String>, ErrorPage>;
/// The answer to a form, which the script acts on.
pub type Action<T = Reply> = Result<T, Refusal>;

pub fn render(template: impl Template) -> Page {
    Ok(Html(template.render().map_err(Error::internal)?))
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    pub message: String,
    pub go_to: Option<String>,
    /// A new sign-in's key, for the script to keep.
    pub key: Option<Secret>,
    /// Shown once, for the person to copy.
    pub secret: Option<Secret>,
}

impl Reply {
    pub fn saying(message: impl Into<String>) -> Self {
        Self { message: proto::text::visible(&message.into()).into_owned(), ..Self::default() }
    }

    pub fn going_to(address: impl Into<String>) -> Self {
        Self { go_to: Some(address.into()), ..Self::default() }
    }
}

impl From<Connected> for Reply {
    fn from(connected: Connected) -> Self {
        connected.url.map_or(Self::saying(connected.message), Self::going_to)
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        Json(self).into_response()
    }
}

pub struct Refusal(pub Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(mut self) -> Response {
        // The script shows it as text, past the templates' escaper, and it may quote an agent.
        self.0.message = proto::text::visible(&self.0.message).into_owned();
        (status_of(self.0.code), Json(self.0)).into_response()
    }
}

pub struct ErrorPage(pub Error);

impl From<Error> for ErrorPage {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        #[derive(Template)]
        #[template(path = "error.html")]
        struct Explanation {
            title: &'static str,
            message: String,
        }

        let status = status_of(self.0.code);
        let title = match status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::FORBIDDEN => "Not allowed",
            _ => "That did not work",
        };
        (status, Html(Explanation { title, message: self.0.message }.to_string())).into_response()
    }
}
