//! Operations over HTTP: `POST /v1/ROUTE`, JSON in and JSON out.

pub mod metrics;
mod replays;
pub mod socket;
mod strangers;
pub mod team;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use proto::{Code, Result, VERSION, VERSION_HEADER, limits};

use crate::routes::{Reply, status_of};

async fn read_body(headers: &HeaderMap, body: Body, limit: usize) -> Result<Bytes> {
    let too_large = || limits::too_large("request", limit);
    let declared = headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    if declared > Some(limit) {
        return Err(too_large());
    }
    axum::body::to_bytes(body, limit).await.map_err(|_| too_large())
}

fn caller_version(headers: &HeaderMap) -> Option<&str> {
    headers.get(VERSION_HEADER)?.to_str().ok()
}

fn respond(reply: Reply) -> Response {
    let (status, body) = match reply {
        Ok(body) => (StatusCode::OK, body),
        Err(error) => {
            if matches!(error.code, Code::Internal | Code::StorageFailed) {
                tracing::error!("{error}");
            }
            (status_of(error.code), serde_json::to_vec(&error).unwrap_or_default())
        }
    };
    (status, [(header::CONTENT_TYPE.as_str(), "application/json"), (VERSION_HEADER, VERSION)], body)
        .into_response()
}
