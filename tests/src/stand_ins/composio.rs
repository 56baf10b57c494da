//! A stand-in for Composio's v3.1 API, with a small invented catalog. Its pages hold two items.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::Server;

pub const KEY: &str = "stand-in-gateway-key";

pub struct Composio {
    pub url: String,
    state: Arc<Mutex<Project>>,
    _server: Server,
}

#[derive(Default)]
pub struct Project {
    pub key: String,
    pub tools: Vec<Value>,
    pub accounts: Vec<Value>,
    /// The body of every call that was carried out, with its slug.
    pub executions: Vec<Value>,
    /// What happens to the next calls, in place of success.
    pub faults: VecDeque<Fault>,
    /// What calls return; their own arguments if null.
    pub data: Value,
    /// The queries put to its search.
    pub searches: Vec<String>,
    pub revoked: Vec<String>,
    /// Answers every request for the accounts with HTTP 503, and counts them.
    pub outage: Option<usize>,
    configs: Vec<Value>,
    url: String,
}

pub enum Fault {
    /// Refused with `Retry-After`, and not carried out.
    RateLimited,
    /// Carried out, then answered with HTTP 500.
    ServerError,
    /// The app refuses it, which Composio reports with HTTP 200.
    AppError(&'static str),
    /// Carried out and never answered.
    Stall,
}

pub fn tool(toolkit: &str, action: &str, description: &str) -> Value {
    let properties = json!({"title": {"type": "string"}, "count": {"type": "integer"}});
    json!({
        "slug": format!("{}_{action}", toolkit.to_uppercase()), "description": description, "tags": [],
        "toolkit": {"slug": toolkit}, "version": "1", "no_auth": false, "is_deprecated": false, "deprecated": {},
        "input_parameters": {"type": "object", "properties": properties},
    })
}

impl Composio {
    pub fn start() -> Self {
        let tools = vec![
            tool("github", "LIST_ISSUES", "Lists the issues of a repository."),
            tool("github", "CREATE_AN_ISSUE", "Opens an issue in a repository."),
            tool("github", "MERGE_A_PULL_REQUEST", "Merges a pull request."),
            tool("gmail", "FETCH_EMAILS", "Fetches recent mail."),
            tool("gmail", "SEND_EMAIL", "Sends an email."),
            tool("parcel_post", "GET_PARCEL", "Tells where a parcel is."),
        ];
        let state = Arc::new(Mutex::new(Project { key: KEY.into(), tools, ..Project::default() }));
        let server = Server::start(Router::new().fallback(answer).with_state(state.clone()));
        state.lock().unwrap().url = server.url.clone();
        Self { url: server.url.clone(), state, _server: server }
    }

    pub fn project(&self) -> MutexGuard<'_, Project> {
        self.state.lock().unwrap()
    }
}

impl Project {
    pub fn add_account(&mut self, user: &str, toolkit: &str, status: &str) -> String {
        let id = format!("ca_Xy{}", self.accounts.len() + self.revoked.len());
        self.accounts.push(json!({
            "id": id, "user_id": user, "toolkit": {"slug": toolkit}, "status": status, "is_disabled": false,
            "state": {"val": {"access_token": "the-apps-own-token"}},
        }));
        id
    }

    fn route(&mut self, method: &str, path: &[&str], query: &Parameters, body: Value) -> Option<Response> {
        let wanted = |name: &str, value: &Value| {
            query.get(name).is_none_or(|all| all.split(',').any(|one| value == one))
        };
        let in_toolkit = |item: &&Value| wanted("toolkit_slug", &item["toolkit"]["slug"]);
        let reply = match (method, path) {
            ("GET", ["toolkits"]) => {
                let mut toolkits: Vec<_> = self.tools.iter().map(|tool| &tool["toolkit"]).collect();
                toolkits.dedup();
                page(toolkits.into_iter(), query)
            }
            ("GET", ["toolkits", slug]) => {
                self.tools.iter().find(|tool| tool["toolkit"]["slug"] == *slug)?;
                json!({"slug": slug, "composio_managed_auth_schemes": ["OAUTH2"]})
            }
            ("GET", ["tools"]) => {
                self.searches.extend(query.get("query").cloned());
                let words = query.get("query").map_or("", String::as_str);
                let holds =
                    |tool: &&Value| words.split_whitespace().all(|word| tool.to_string().contains(word));
                page(self.tools.iter().filter(in_toolkit).filter(holds), query)
            }
            ("GET", ["tools", slug]) => self.tools.iter().find(|tool| tool["slug"] == *slug)?.clone(),
            ("GET", ["auth_configs"]) => page(self.configs.iter().filter(in_toolkit), query),
            ("POST", ["auth_configs"]) => {
                self.configs.push(
                    json!({"id": body["toolkit"]["slug"], "toolkit": body["toolkit"], "status": "ENABLED"}),
                );
                json!({"auth_config": self.configs.last()})
            }
            ("POST", ["connected_accounts", "link"]) => {
                let id = self.add_account(
                    body["user_id"].as_str()?,
                    body["auth_config_id"].as_str()?,
                    "INITIATED",
                );
                json!({"connected_account_id": id, "redirect_url": format!("{}/link/{id}", self.url)})
            }
            ("GET", ["connected_accounts"]) if let Some(requests) = &mut self.outage => {
                *requests += 1;
                return Some(refusal(StatusCode::SERVICE_UNAVAILABLE, "Down for now"));
            }
            ("GET", ["connected_accounts"]) => {
                page(self.accounts.iter().filter(|account| wanted("user_ids", &account["user_id"])), query)
            }
            ("DELETE", ["connected_accounts", id]) => {
                self.accounts.retain(|account| account["id"] != *id);
                self.revoked.extend(query.get("revoke_on_delete").map(|_| id.to_string()));
                json!({"success": true})
            }
            ("POST", ["tools", "execute", slug]) => return Some(self.execute(slug, body)),
            _ => return None,
        };
        Some(Json(reply).into_response())
    }

    fn execute(&mut self, slug: &str, mut call: Value) -> Response {
        let Some(tool) = self.tools.iter().find(|tool| tool["slug"] == slug) else {
            return refusal(StatusCode::GONE, "This tool was withdrawn");
        };
        let usable = |account: &Value| {
            account["id"] == call["connected_account_id"]
                && account["user_id"] == call["user_id"]
                && account["status"] == "ACTIVE"
        };
        if tool["no_auth"] == false && !self.accounts.iter().any(usable) {
            return refusal(StatusCode::UNPROCESSABLE_ENTITY, "The account is not active");
        }
        let fault = self.faults.pop_front();
        if let Some(Fault::RateLimited) = fault {
            return (
                StatusCode::TOO_MANY_REQUESTS,
                [("retry-after", "1")],
                Json(json!({"message": "Slow down"})),
            )
                .into_response();
        }
        call["slug"] = slug.into();
        self.executions.push(call.clone());
        let data = if self.data.is_null() { &call["arguments"] } else { &self.data };
        match fault {
            Some(Fault::ServerError) => refusal(StatusCode::INTERNAL_SERVER_ERROR, "Something broke"),
            Some(Fault::AppError(error)) => {
                Json(json!({"successful": false, "error": error, "data": {}})).into_response()
            }
            Some(Fault::Stall) => STALL.into_response(),
            _ => Json(json!({"successful": true, "error": null, "data": data})).into_response(),
        }
    }
}

type Parameters = HashMap<String, String>;

/// Never sent: it tells [`answer`] to hang, once the lock is free.
const STALL: StatusCode = StatusCode::IM_A_TEAPOT;

fn page<'a>(items: impl Iterator<Item = &'a Value>, query: &Parameters) -> Value {
    let start: usize = query.get("cursor").map_or(0, |cursor| cursor.parse().unwrap());
    let rest: Vec<_> = items.skip(start).collect();
    json!({"items": rest[..rest.len().min(2)], "next_cursor": (rest.len() > 2).then(|| (start + 2).to_string())})
}

fn refusal(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"error": {"message": message}}))).into_response()
}

async fn answer(
    State(project): State<Arc<Mutex<Project>>>,
    method: Method,
    uri: Uri,
    Query(query): Query<Parameters>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let response = {
        let mut project = project.lock().unwrap();
        match uri.path().split('/').skip(1).collect::<Vec<_>>()[..] {
            ["link", id] => {
                project.accounts.iter_mut().find(|account| account["id"] == id).unwrap()["status"] =
                    "ACTIVE".into();
                Some("Connected".into_response())
            }
            _ if headers.get("x-api-key").is_none_or(|key| *key != project.key) => {
                Some(refusal(StatusCode::UNAUTHORIZED, "Invalid API key"))
            }
            ["api", "v3.1", ref path @ ..] => {
                project.route(method.as_str(), path, &query, serde_json::from_str(&body).unwrap_or_default())
            }
            _ => None,
        }
    };
    match response {
        Some(response) if response.status() == STALL => std::future::pending().await,
        response => response.unwrap_or_else(|| refusal(StatusCode::NOT_FOUND, "Not found")),
    }
}
