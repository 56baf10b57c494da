//! The connection to one team host.

use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use proto::daemon::Health;
use proto::tools::RunTool;
use proto::{
    Caller, Code, Envelope, Error, Operation, REQUEST_ID_HEADER, Result, VERSION, VERSION_HEADER, limits,
};
use reqwest::{RequestBuilder, StatusCode};
use semver::Version;
use serde_json::value::RawValue;

use super::HostName;
use super::decisions::Pollers;
use super::searches::Searches;
use crate::routes::Reply;
use crate::tokens::{jitter, new_token};
use crate::tools::http::root_cause;
use crate::workspace::Proof;

/// For a connection, and for the health check that tells a slow answer from a dead host.
const QUICKLY: Duration = Duration::from_secs(3);
const RECHECK_EVERY: Duration = Duration::from_secs(20);
/// After this long, a reply is taken for lost and asked for again.
const REPLY_TIMEOUT: Duration = Duration::from_millis(limits::POLL_MS + 10_000);
/// How long a request that was cut off waits for its host to come back.
const RESTART_PATIENCE: Duration = Duration::from_secs(15);

pub struct TeamHost {
    name: HostName,
    http: reqwest::Client,
    /// When it last answered as Dench. Without that, a handshake comes before any credential.
    last_heard: Mutex<Option<Instant>>,
    checking: tokio::sync::Mutex<()>,
    pub(super) pollers: Pollers,
    pub(super) searches: Searches,
}

enum Trouble {
    NotSent(Error),
    /// The connection broke or the host was stopping, so it may soon be back.
    CutOff(Error),
    /// It took the request, and has stopped answering altogether.
    Silent(Error),
}

impl TeamHost {
    pub fn new(name: HostName) -> Result<Self> {
        let mut http = reqwest::Client::builder()
            // A token goes to the host that issued it, and wherever that one points, no further.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(QUICKLY)
            .pool_max_idle_per_host(32);
        if name.as_str().starts_with("http://") {
            // Loopback, in the clear: no proxy may see it, and no certificates need loading.
            http = http.no_proxy().tls_certs_only([]);
        }
        let http = http.build().map_err(|cause| {
            Error::new(
                Code::HostUnreachable,
                format!("Cannot prepare to call {name}: {}.", root_cause(&cause)),
            )
        })?;
        Ok(Self {
            name,
            http,
            last_heard: Mutex::default(),
            checking: Default::default(),
            pollers: Pollers::default(),
            searches: Searches::default(),
        })
    }

    pub async fn call<R: Operation>(&self, proof: &Proof, request: &R) -> Result<R::Response> {
        let request = serde_json::value::to_raw_value(request).map_err(Error::internal)?;
        parse(&self.name, &self.send(R::ROUTE, R::REPEATABLE, proof, &request).await?)
    }

    /// One try, for a caller to whom any failure means the same.
    pub async fn call_once<R: Operation>(&self, proof: &Proof, request: &R) -> Option<R::Response> {
        let request = serde_json::value::to_raw_value(request).ok()?;
        let reply = self.attempt(self.prepare(R::ROUTE, R::REPEATABLE, proof, &request)).await.ok()?;
        parse(&self.name, &reply.ok()?).ok()
    }

    /// A host that is down fails the call at once. One that goes down under it is asked again for a while,
    /// which is safe for a write because the host knows it by its request id.
    pub async fn send(&self, route: &str, repeatable: bool, proof: &Proof, request: &RawValue) -> Reply {
        let template = self.prepare(route, repeatable, proof, request);
        // By the wall clock, which goes on while a laptop sleeps, as the host's does.
        let first_sent = SystemTime::now();
        let mut cut_off: Option<Instant> = None;
        let error = loop {
            let attempt =
                template.try_clone().ok_or_else(|| Error::internal("The request cannot be copied."))?;
            let error = match self.attempt(attempt).await {
                Ok(reply) => return reply,
                Err(Trouble::NotSent(error)) if cut_off.is_none() => return Err(error),
                Err(Trouble::Silent(error)) => break error,
                Err(Trouble::NotSent(error) | Trouble::CutOff(error)) => error,
            };
            let waited = cut_off.get_or_insert_with(Instant::now).elapsed();
            tokio::time::sleep(jitter((waited / 2).clamp(Duration::from_millis(20), Duration::from_secs(2))))
                .await;
            if waited > RESTART_PATIENCE
                || first_sent.elapsed().is_ok_and(|since| since > limits::RESEND_WITHIN)
            {
                break error;
            }
        };
        Err(match repeatable {
            true => error,
            false => Error::new(
                Code::OutcomeUnknown,
                format!("{error} The command may or may not have taken effect."),
            )
            .next("Once the host is back, look at `dench logs` before you repeat it."),
        })
    }

    fn prepare(&self, route: &str, repeatable: bool, proof: &Proof, request: &RawValue) -> RequestBuilder {
        let mut builder = self.http.post(format!("{}/v1/{route}", self.name)).header(VERSION_HEADER, VERSION);
        let mut envelope = Envelope { caller: Caller::default(), human: None, request };
        match proof {
            Proof::Token(token) => builder = builder.bearer_auth(token.expose()),
            Proof::Password(credentials) => envelope.human = Some(credentials.clone()),
            Proof::None => {}
        }
        if !repeatable {
            builder = builder.header(REQUEST_ID_HEADER, new_token().expose());
        }
        // A tool call has a deadline of its own, at the host.
        if route != RunTool::ROUTE {
            builder = builder.timeout(REPLY_TIMEOUT);
        }
        builder.json(&envelope)
    }

    async fn attempt(&self, request: RequestBuilder) -> Result<Reply, Trouble> {
        self.check(Duration::from_mins(1)).await.map_err(Trouble::NotSent)?;
        let falls_silent = async {
            tokio::time::sleep(QUICKLY / 3).await;
            let mut recently = QUICKLY / 3;
            loop {
                if let Err(error) = self.check(recently).await {
                    return error;
                }
                recently = RECHECK_EVERY;
                tokio::time::sleep(RECHECK_EVERY).await;
            }
        };
        let mut exchange = std::pin::pin!(self.exchange(request));
        tokio::select! {
            reply = &mut exchange => reply,
            // A host that is stopping takes no new connection, yet still finishes this call.
            error = falls_silent => tokio::time::timeout(QUICKLY / 3, exchange).await.unwrap_or(Err(Trouble::Silent(error))),
        }
    }

    /// The handshake, unless the host has answered within `recently`. Callers share one.
    async fn check(&self, recently: Duration) -> Result<()> {
        let is_fresh = || self.last_heard.lock().is_some_and(|heard| heard.elapsed() < recently);
        if is_fresh() {
            return Ok(());
        }
        let handshake = async {
            let _one_at_a_time = self.checking.lock().await;
            if is_fresh() {
                return Ok(());
            }
            match self.exchange(self.http.get(format!("{}/health", self.name))).await {
                Ok(reply) => parse::<Health>(&self.name, &reply?).map(drop),
                Err(Trouble::NotSent(error) | Trouble::CutOff(error) | Trouble::Silent(error)) => Err(error),
            }
        };
        let checked = tokio::time::timeout(QUICKLY, handshake)
            .await
            .unwrap_or_else(|_| Err(self.unreachable("it does not answer")));
        checked.inspect_err(|_| *self.last_heard.lock() = None)
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<Reply, Trouble> {
        let exchanged = self.receive(request).await;
        let is_dench = exchanged
            .as_ref()
            .is_ok_and(|reply| reply.as_ref().err().is_none_or(|error| error.code != Code::HostIncompatible));
        *self.last_heard.lock() = is_dench.then(Instant::now);
        exchanged
    }

    async fn receive(&self, request: RequestBuilder) -> Result<Reply, Trouble> {
        let broken = |cause: reqwest::Error| {
            let error = self.unreachable(&root_cause(&cause));
            if cause.is_connect() { Trouble::NotSent(error) } else { Trouble::CutOff(error) }
        };
        let response = request.send().await.map_err(broken)?;
        let status = response.status();
        // Ours says this when it is stopping; a reverse proxy, when ours is away.
        if [StatusCode::BAD_GATEWAY, StatusCode::SERVICE_UNAVAILABLE, StatusCode::GATEWAY_TIMEOUT]
            .contains(&status)
        {
            return Err(Trouble::CutOff(self.unreachable(&format!("it answers {status}"))));
        }
        let Some(version) = response.headers().get(VERSION_HEADER).and_then(|version| version.to_str().ok())
        else {
            return Ok(Err(match status {
                StatusCode::PAYLOAD_TOO_LARGE => Error::new(
                    Code::TooLarge,
                    format!("A proxy in front of {} refused the request's size.", self.name),
                ),
                _ => Error::new(
                    Code::HostIncompatible,
                    format!("{} is not a Dench team host (it answers {status}).", self.name),
                ),
            }));
        };
        if let Err(error) = require_compatible(VERSION, version) {
            return Ok(Err(error));
        }
        let body = Vec::from(response.bytes().await.map_err(broken)?);
        Ok(if status.is_success() {
            Ok(body)
        } else {
            Err(parse(&self.name, &body).unwrap_or_else(|error| error))
        })
    }

    fn unreachable(&self, why: &str) -> Error {
        let error = Error::new(Code::HostUnreachable, format!("Cannot reach {}: {why}.", self.name));
        if why.contains("certificate") {
            return error.next("Have the host's certificate fixed, or add its issuer to this machine's trusted ones and run `dench daemon restart`.");
        }
        error
    }
}

pub(super) fn parse<T: serde::de::DeserializeOwned>(host: &HostName, body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|cause| {
        Error::new(Code::HostIncompatible, format!("{host} gave a strange answer: {cause}."))
    })
}

/// Releases work together when they differ only in their patch number.
pub fn require_compatible(client: &str, host: &str) -> Result<()> {
    let release = |version| Version::parse(version).ok().map(|version| (version.major, version.minor));
    if release(client) == release(host) {
        return Ok(());
    }
    let [client, host] = [client, host].map(|version| proto::text::brief(version, 40));
    Err(Error::new(Code::HostIncompatible, format!("The host runs Dench {host}, and this machine {client}."))
        .next("Install the same release on both."))
}
