//! A stand-in for a vendor's MCP server over Streamable HTTP, and for the OAuth server that guards it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use serde_json::{Value, json};

use super::Server;

pub struct RemoteMcp {
    /// The MCP endpoint.
    pub url: String,
    state: Shared,
    _server: Server,
}

#[derive(Default)]
pub struct Vendor {
    /// The one bearer token that works. With none, the server is open.
    pub token: Option<String>,
    /// Works once, as at vendors that rotate them.
    pub refresh_token: Option<String>,
    /// Tokens that were asked for without a sign-in.
    pub refreshes: usize,
    /// The token endpoint answers 503.
    pub is_down: bool,
    /// Speaks only the revision of 2026-07-28, which has no `initialize`.
    pub is_stateless: bool,
    /// Wants the token only for a call.
    pub lists_to_anyone: bool,
    /// Another origin for the sign-in and the tokens than the issuer's, as Slack has.
    pub sign_in_origin: Option<String>,
    /// Another origin for the tokens alone.
    pub token_origin: Option<String>,
    /// The name of every tool that was called.
    pub calls: Vec<String>,
    /// At first, the server's own origin.
    pub issuer: String,
    origin: String,
}

type Shared = Arc<Mutex<Vendor>>;
type Parameters = HashMap<String, String>;

impl RemoteMcp {
    pub fn start(token: Option<&str>) -> Self {
        let state = Arc::new(Mutex::new(Vendor { token: token.map(Into::into), ..Vendor::default() }));
        let routes = Router::new()
            .route("/mcp", post(rpc))
            .route("/.well-known/oauth-protected-resource/mcp", get(resource_metadata))
            .route("/.well-known/oauth-authorization-server", get(server_metadata))
            .route("/register", post(register))
            .route("/authorize", get(authorize))
            .route("/token", post(issue_token));
        let server = Server::start(routes.with_state(state.clone()));
        state.lock().unwrap().origin = server.url.clone();
        state.lock().unwrap().issuer = server.url.clone();
        Self { url: format!("{}/mcp", server.url), state, _server: server }
    }

    pub fn vendor(&self) -> MutexGuard<'_, Vendor> {
        self.state.lock().unwrap()
    }
}

async fn rpc(State(vendor): State<Shared>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let mut vendor = vendor.lock().unwrap();
    if let Some(token) = &vendor.token
        && (!vendor.lists_to_anyone || request["method"] == "tools/call")
        && headers.get("authorization").is_none_or(|sent| *sent != format!("Bearer {token}"))
    {
        let challenge = format!(
            "Bearer resource_metadata=\"{}/.well-known/oauth-protected-resource/mcp\"",
            vendor.origin
        );
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
    }
    let Some(id) = request.get("id") else { return StatusCode::ACCEPTED.into_response() };
    let (capabilities, info) = (json!({"tools": {}}), json!({"name": "stand-in", "version": "1"}));
    let mut result = match (request["method"].as_str().unwrap(), vendor.is_stateless) {
        ("initialize", false) => {
            json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": info})
        }
        ("server/discover", true) => {
            json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities})
        }
        ("tools/list", _) => {
            let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
            json!({"tools": (["list_issues", "create_issue", "create_then_fail"].map(tool))})
        }
        ("tools/call", _) => {
            let name = request["params"]["name"].as_str().unwrap();
            vendor.calls.push(name.into());
            if name == "create_then_fail" {
                return StatusCode::BAD_GATEWAY.into_response();
            }
            json!({"content": [{"type": "text", "text": format!("{name} ran")}]})
        }
        _ => {
            let error =
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "No such method"}});
            return Json(error).into_response();
        }
    };
    if vendor.is_stateless {
        result["resultType"] = "complete".into();
        result["ttlMs"] = 0.into();
        result["cacheScope"] = "private".into();
    }
    Json(json!({"jsonrpc": "2.0", "id": id, "result": result})).into_response()
}

async fn resource_metadata(State(vendor): State<Shared>) -> Json<Value> {
    let Vendor { origin, issuer, .. } = &*vendor.lock().unwrap();
    Json(json!({"resource": format!("{origin}/mcp"), "authorization_servers": [issuer]}))
}

async fn server_metadata(State(vendor): State<Shared>) -> Json<Value> {
    let Vendor { issuer, sign_in_origin, token_origin, .. } = &*vendor.lock().unwrap();
    let sign_in = sign_in_origin.as_ref().unwrap_or(issuer);
    let tokens = token_origin.as_ref().unwrap_or(sign_in);
    Json(json!({
        "issuer": issuer, "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"],
        "authorization_endpoint": format!("{sign_in}/authorize"), "token_endpoint": format!("{tokens}/token"),
        "registration_endpoint": format!("{issuer}/register"),
        "token_endpoint_auth_methods_supported": ["client_secret_post"],
    }))
}

async fn register(Json(client): Json<Value>) -> Json<Value> {
    Json(
        json!({"client_id": "client", "client_secret": "client-secret", "redirect_uris": client["redirect_uris"]}),
    )
}

/// The human agrees at once.
async fn authorize(Query(query): Query<Parameters>) -> Redirect {
    assert_eq!(query["code_challenge_method"], "S256");
    Redirect::to(&format!("{}?code=granted&state={}", query["redirect_uri"], query["state"]))
}

async fn issue_token(State(vendor): State<Shared>, Form(form): Form<Parameters>) -> Response {
    let mut vendor = vendor.lock().unwrap();
    if vendor.is_down {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    let granted = match form["grant_type"].as_str() {
        "authorization_code" => form["code"] == "granted",
        "refresh_token" => form.get("refresh_token") == vendor.refresh_token.as_ref(),
        other => other == "client_credentials",
    };
    vendor.refreshes += usize::from(form["grant_type"] != "authorization_code");
    if !granted || form.get("client_secret").is_none_or(|secret| secret != "client-secret") {
        return (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"}))).into_response();
    }
    vendor.token = Some(format!("access-{}", vendor.refreshes));
    let is_for_a_person = form["grant_type"] != "client_credentials";
    vendor.refresh_token = is_for_a_person.then(|| format!("refresh-{}", vendor.refreshes));
    Json(json!({"access_token": vendor.token, "refresh_token": vendor.refresh_token, "token_type": "Bearer", "expires_in": 3600}))
        .into_response()
}
