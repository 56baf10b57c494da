//! What the Unix socket serves: sessions and the daemon's life here, and all else by way of a host.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Body;
use axum::http::{Method, Request};
use axum::response::Response;
use parking_lot::Mutex;
use proto::daemon::{DaemonStatus, GetDaemonStatus, StopDaemon};
use proto::home::Home;
use proto::{Code, Envelope, Error, Operation, Result, VERSION};
use serde_json::value::RawValue;

use super::{caller_version, read_body, respond};
use crate::hosts::Hosts;
use crate::routes::{Reply, Routes, malformed};
use crate::sessions::{self, Client, Sessions};
use crate::workspace::ROUTES;

pub struct SocketApi {
    home: Home,
    hosts: Arc<Hosts>,
    routes: Routes<Client>,
    own_uid: u32,
    sessions: Mutex<HashMap<u32, Arc<Sessions>>>,
}

impl SocketApi {
    pub fn new(home: Home, hosts: Arc<Hosts>) -> Self {
        let mut routes = Routes::new();
        sessions::routes(&mut routes);
        let own_uid = rustix::process::geteuid().as_raw();
        let own_sessions = Sessions::open(home.config(), None, hosts.clone());
        Self { home, hosts, routes, own_uid, sessions: Mutex::new([(own_uid, own_sessions)].into()) }
    }

    /// `uid` is the peer's, as the kernel reports it.
    pub async fn answer(&self, uid: u32, request: Request<Body>) -> Response {
        respond(self.reply(uid, request).await)
    }

    async fn reply(&self, uid: u32, request: Request<Body>) -> Reply {
        let sessions = self.sessions_of(uid)?;
        let (head, body) = request.into_parts();
        let route = head.uri.path().strip_prefix("/v1/").filter(|_| head.method == Method::POST);
        let route =
            route.ok_or_else(|| Error::not_found("path", head.uri.path()).next("Send POST /v1/ROUTE."))?;
        let body = read_body(&head.headers, body, proto::limits::REQUEST).await?;
        match route {
            GetDaemonStatus::ROUTE => return self.status(),
            StopDaemon::ROUTE => return self.stop(uid),
            _ => require_same_version(caller_version(&head.headers))?,
        }
        let Envelope { caller, human, request } =
            serde_json::from_slice::<Envelope<&RawValue>>(&body).map_err(malformed)?;
        let client = Client { sessions, caller };
        match ROUTES.get(route) {
            Ok(_) => client.forward(route, human, request).await,
            Err(_) => self.routes.get(route)?.call(client, request).await,
        }
    }

    /// Each Unix user has a file of their own, so none can list or use another's sessions.
    fn sessions_of(&self, uid: u32) -> Result<Arc<Sessions>> {
        if uid != self.own_uid && !self.hosts.local.settings.shared_socket {
            return Err(Error::new(Code::Unauthorized, "This denchd belongs to another user.")
                .next("Use a DENCH_HOME of your own."));
        }
        let open = || {
            Sessions::open(
                self.home.state().join(format!("sessions-{uid}.json")),
                Some(uid),
                self.hosts.clone(),
            )
        };
        Ok(self.sessions.lock().entry(uid).or_insert_with(open).clone())
    }

    fn status(&self) -> Reply {
        let status = DaemonStatus {
            running: true,
            pid: Some(std::process::id()),
            version: Some(VERSION.into()),
            socket: self.home.socket.display().to_string(),
            dashboard_url: Some(self.hosts.local.url.clone()),
        };
        serde_json::to_vec(&status).map_err(Error::internal)
    }

    fn stop(&self, uid: u32) -> Reply {
        if uid != self.own_uid {
            return Err(Error::new(Code::Unauthorized, "Only its own user can stop this denchd.")
                .next("Ask the machine's admin."));
        }
        self.hosts.local.stopping.cancel();
        self.status()
    }
}

/// A script may leave its version out.
fn require_same_version(caller: Option<&str>) -> Result<()> {
    match caller {
        Some(caller) if caller != VERSION => Err(Error::versions_differ(format!(
            "This dench is version {caller}, but the running denchd is {VERSION}."
        ))),
        _ => Ok(()),
    }
}
