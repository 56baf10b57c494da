//! Calling the daemon, and starting it when there is none. Blocking, because a runtime would cost more
//! than the call.

mod connection;
pub mod holder;
pub mod lifecycle;
pub mod service;

use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use connection::{Connection, Unreachable};
use proto::home::{Home, variable};
use proto::{Caller, Code, Credentials, Envelope, Error, Operation, Result, limits};

/// How long a call that is safe to repeat keeps trying while the daemon restarts.
const RESTART_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Client {
    pub home: Home,
    pub caller: Caller,
    pub human: Option<Credentials>,
    /// A command that has had an answer waits out an outage of its team host; one that has not fails at once.
    was_answered: OnceLock<()>,
}

enum Attempt {
    Answered(Result<Vec<u8>>),
    /// The request was certainly not acted on.
    NotSent(Error),
    Interrupted(Error),
}

impl Client {
    /// What the flags leave open comes from the environment.
    pub fn new(host: Option<String>, session_key: Option<String>) -> Result<Self> {
        let caller = Caller {
            host: host.or_else(|| variable("DENCH_HOST")),
            session_key: session_key
                .or_else(|| variable("DENCH_SESSION_KEY"))
                .or_else(|| variable("DENCH_AGENT_SESSION")),
            folder: work_tree(&std::env::current_dir().unwrap_or_default()).display().to_string(),
        };
        Ok(Self { home: Home::from_environment()?, caller, human: None, was_answered: OnceLock::new() })
    }

    pub fn call<R: Operation>(&self, request: &R) -> Result<R::Response> {
        parse(&self.call_raw(request)?)
    }

    /// The response as the daemon wrote it, which `--json` prints without parsing.
    pub fn call_raw<R: Operation>(&self, request: &R) -> Result<Vec<u8>> {
        let envelope = Envelope { caller: self.caller.clone(), human: self.human.clone(), request };
        let body = serde_json::to_vec(&envelope)
            .map_err(|cause| Error::invalid(format!("Cannot send that: {cause}.")))?;
        self.send(R::ROUTE, &body, R::REPEATABLE).inspect(|_| _ = self.was_answered.set(()))
    }

    fn send(&self, route: &str, body: &[u8], repeatable: bool) -> Result<Vec<u8>> {
        if body.len() > limits::REQUEST {
            return Err(limits::too_large("request", limits::REQUEST));
        }
        let mut first_failure: Option<Instant> = None;
        loop {
            let error = match self.attempt(route, body, first_failure.is_some()) {
                Attempt::Answered(answer) => return answer,
                Attempt::NotSent(error) => error,
                Attempt::Interrupted(error) if repeatable => error,
                Attempt::Interrupted(error) => {
                    return Err(Error::new(
                        Code::OutcomeUnknown,
                        format!("{error} The command may or may not have taken effect."),
                    )
                    .next("Look at `dench logs` before you repeat it."));
                }
            };
            if first_failure.get_or_insert_with(Instant::now).elapsed() > RESTART_PATIENCE {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn attempt(&self, route: &str, body: &[u8], is_retry: bool) -> Attempt {
        let connection = match Connection::open(&self.home.socket) {
            Err(Unreachable::NotRunning) => {
                if let Err(error) = lifecycle::may_start(&self.home, "denchd is not running") {
                    return if is_retry { Attempt::NotSent(error) } else { Attempt::Answered(Err(error)) };
                }
                if let Err(error) = lifecycle::start(&self.home) {
                    return Attempt::Answered(Err(error));
                }
                Connection::open(&self.home.socket)
            }
            connection => connection,
        };
        let response = match connection {
            Ok(connection) => connection.exchange(route, body),
            Err(Unreachable::NotRunning) => {
                return Attempt::NotSent(Error::new(Code::DaemonUnavailable, "denchd keeps stopping."));
            }
            Err(Unreachable::Refused(error)) => return Attempt::Answered(Err(error)),
        };
        match response {
            Err(broken) if broken.was_unread => Attempt::NotSent(broken.error),
            Err(broken) => Attempt::Interrupted(broken.error),
            Ok(response) if response.is_from_older_daemon() => {
                match lifecycle::replace_older(&self.home, &response.version) {
                    Ok(()) => Attempt::NotSent(Error::new(
                        Code::DaemonUnavailable,
                        "An older denchd keeps coming back.",
                    )),
                    Err(error) => Attempt::Answered(Err(error)),
                }
            }
            Ok(response) if response.version != proto::VERSION => Attempt::Answered(response.into_result()),
            Ok(response) => match response.into_result() {
                Err(stopping) if stopping.code == Code::DaemonUnavailable => Attempt::Interrupted(stopping),
                answer => Attempt::Answered(answer),
            },
        }
    }

    /// Repeats a request that waits for news, until `ready` accepts its answer or the time is up.
    pub fn poll<R: Operation>(
        &self,
        timeout: Option<Duration>,
        request: impl Fn(u64) -> R,
        ready: impl Fn(&R::Response) -> bool,
    ) -> Result<R::Response> {
        let started = Instant::now();
        let left = || timeout.unwrap_or(Duration::MAX).saturating_sub(started.elapsed());
        loop {
            let timeout_ms = left().as_micros().div_ceil(1000).min(limits::POLL_MS.into()) as u64;
            match self.call(&request(timeout_ms)) {
                answer if left().is_zero() => return answer,
                Ok(answer) if !ready(&answer) => {}
                Err(error) if error.code == Code::HostUnreachable && self.was_answered.get().is_some() => {
                    std::thread::sleep(left().min(Duration::from_secs(1)));
                }
                answer => return answer,
            }
        }
    }
}

/// The git work tree that holds `folder`, or else `folder` itself.
pub fn work_tree(folder: &Path) -> &Path {
    folder.ancestors().find(|candidate| candidate.join(".git").exists()).unwrap_or(folder)
}

fn parse<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body)
        .map_err(|cause| Error::internal(format!("denchd gave a strange answer: {cause}.")))
}
