//! An MCP server, local or remote: reached on demand, shared by all calls, and let go when idle.

pub mod oauth;
mod process;
mod session;

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use oauth::{Access, Keep, Tokens};
use proto::connections::Server;
use proto::{Code, Error, Result};
use rmcp::model::{CallToolRequestParams, Tool};
use serde_json::Value;
use session::{Listener, Problem, Session};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::{Call, Definition, Failure, Listing, Provider};
use crate::rules::effect::Hints;
use crate::rules::{readable, redact};

/// Long enough for `npx` to download the server first.
const START_TIMEOUT: Duration = Duration::from_mins(2);
const MOST_PAGES: usize = 1_000;
/// Not every server says when its tools change.
const TOOLS_KEEP_FOR: Duration = Duration::from_mins(1);

pub struct McpServer {
    toolkit: String,
    line: Arc<Mutex<Line>>,
    listener: Listener,
    /// The revision of the tools on disk, and when they were listed.
    stored: parking_lot::Mutex<Option<(u64, Instant)>>,
}

/// The way to the server. Under its lock, one caller at a time starts the server or refreshes its token.
struct Line {
    server: Server,
    tokens: Tokens,
    session: Option<Arc<Session>>,
    used: Instant,
    idle_after: Duration,
    is_stopped: bool,
}

impl Line {
    fn open_session(&self) -> Option<Arc<Session>> {
        self.session.clone().filter(|session| session.is_open())
    }

    async fn session(&mut self, listener: &Listener, refused: Option<&str>) -> Result<Arc<Session>, Problem> {
        if self.is_stopped {
            return Err(Error::new(Code::NotConnected, "The server was just disconnected.").into());
        }
        self.used = Instant::now();
        let open = self.open_session();
        let session = match &self.server {
            Server::Local(program) => match open {
                Some(session) => return Ok(session),
                None => Session::local(program, listener).await?,
            },
            Server::Remote(remote) => {
                let token = self.tokens.current(remote, refused).await?;
                match open.filter(|session| session.token == token) {
                    Some(session) => return Ok(session),
                    None => match Session::remote(remote, token.clone(), listener).await {
                        Err(Problem::Unauthorized(_)) if token.is_some() => {
                            let fresh = self.tokens.current(remote, token.as_deref()).await?;
                            Session::remote(remote, fresh, listener).await?
                        }
                        session => session?,
                    },
                }
            }
        };
        listener.note_change();
        Ok(self.session.insert(Arc::new(session)).clone())
    }
}

async fn close_when_idle(line: Weak<Mutex<Line>>, session: Weak<Session>) {
    let mut due = Instant::now();
    loop {
        tokio::time::sleep_until(due).await;
        let Some(line) = line.upgrade() else { return };
        let mut line = line.lock().await;
        match session.strong_count() {
            0 => return,
            1 => {}
            _ => line.used = Instant::now(),
        }
        due = line.used + line.idle_after;
        if due <= Instant::now() {
            line.session = None;
        }
    }
}

impl McpServer {
    pub fn new(toolkit: &str, server: Server, access: Access, keep: Keep, idle_after: Duration) -> Self {
        let tokens = Tokens::new(access, keep);
        let line =
            Line { server, tokens, session: None, used: Instant::now(), idle_after, is_stopped: false };
        Self {
            toolkit: toolkit.into(),
            line: Arc::new(line.into()),
            listener: Listener::default(),
            stored: None.into(),
        }
    }

    pub async fn access(&self) -> Access {
        self.line.lock().await.tokens.access.clone()
    }

    async fn session(&self, refused: Option<String>) -> Result<Arc<Session>, Problem> {
        let too_slow = |_| Problem::Other(Failure::timed_out(START_TIMEOUT));
        // Without a limit here, callers would each wait out all the failed starts ahead of them.
        let line = timeout(START_TIMEOUT, self.line.clone().lock_owned()).await;
        let mut line = line.map_err(|late| self.before_the_call(too_slow(late)))?;
        if let (Server::Local(_), Some(session)) = (&line.server, line.open_session()) {
            line.used = Instant::now();
            return Ok(session);
        }
        let (listener, shared) = (self.listener.clone(), Arc::downgrade(&self.line));
        // On a task of its own: a refresh that was dropped half-way would lose the sign-in.
        let opening = tokio::spawn(async move {
            let before = line.session.as_ref().map(Arc::downgrade).unwrap_or_default();
            let session = timeout(START_TIMEOUT, line.session(&listener, refused.as_deref())).await;
            let session = session.map_err(too_slow)??;
            if !before.ptr_eq(&Arc::downgrade(&session)) {
                tokio::spawn(close_when_idle(shared, Arc::downgrade(&session)));
            }
            Ok(session)
        });
        opening.await.map_err(Error::internal)?.map_err(|problem| self.before_the_call(problem))
    }

    /// A request that was refused for its token was not acted on, so even a write may go again with a new one.
    async fn request<T, F: Future<Output = Result<T, Problem>>>(
        &self,
        send: impl Fn(Arc<Session>) -> F,
    ) -> Result<T, Failure> {
        let answer = async {
            let session = self.session(None).await?;
            match send(session.clone()).await {
                Err(Problem::Unauthorized(_)) if session.token.is_some() => {
                    send(self.session(session.token.clone()).await?).await
                }
                answer => answer,
            }
        };
        let (challenge, still_works, what) = match answer.await {
            Ok(answer) => return Ok(answer),
            Err(Problem::Other(failure)) => return Err(failure),
            Err(Problem::NoHandshake(cause)) => {
                return Err(Failure::NeverRan(self.not_working(Failure::ReplyLost(cause))));
            }
            Err(Problem::Unauthorized(challenge)) => {
                (challenge, false, "a sign-in, or refuses the one that it has")
            }
            Err(Problem::Forbidden(challenge)) => {
                (challenge, true, "a sign-in with more permissions for this")
            }
        };
        self.line.lock().await.tokens.remember(challenge, still_works).await.map_err(Failure::NeverRan)?;
        let error = Error::new(Code::NotConnected, format!("The server of {} wants {what}.", self.toolkit));
        Err(Failure::NeverRan(error.next(format!("Run `dench tool connect {}`.", self.toolkit))))
    }

    fn before_the_call(&self, problem: Problem) -> Problem {
        match problem {
            Problem::Other(failure) => self.not_working(failure).into(),
            other => other,
        }
    }

    /// A failure on the way to a call, rather than of one.
    fn not_working(&self, failure: Failure) -> Error {
        let cause = match failure {
            Failure::NeverRan(error) => return error,
            Failure::Failed(error) => error.message,
            Failure::ReplyLost(cause) => cause,
        };
        let cause = proto::text::brief(&redact::output(&cause), 500);
        Error::new(Code::ToolFailed, format!("The MCP server of {} is not working: {cause}.", self.toolkit))
            .next("Try again later, or ask the human to check it.")
    }

    async fn listing(&self, session: Arc<Session>) -> Result<Listing, Problem> {
        let revision = self.listener.revision();
        let tools = timeout(START_TIMEOUT, session.peer().list_all_tools_with_max_pages(MOST_PAGES)).await;
        let tools = tools.map_err(|_| Problem::Other(Failure::timed_out(START_TIMEOUT)))??;
        Ok(Listing { tools: tools.items.into_iter().map(definition).collect(), revision })
    }

    /// The server may have restarted, or announced a change, since the gate judged the tool.
    async fn check_unchanged(&self, session: &Arc<Session>, call: &Call) -> Result<(), Problem> {
        if !self.tools_may_have_changed() {
            return Ok(());
        }
        let tools =
            self.listing(session.clone()).await.map_err(|problem| self.before_the_call(problem))?.tools;
        if tools.iter().any(|tool| tool.name == call.name && tool.digest() == call.definition) {
            return Ok(());
        }
        let error = Error::new(Code::ToolFailed, "The tool changed just before the call.");
        Err(error.next("Run it again, to have it judged afresh.").into())
    }

    async fn run(&self, call: &Call) -> Result<Value, Failure> {
        let send = |session: Arc<Session>| async move {
            self.check_unchanged(&session, call).await?;
            let request =
                CallToolRequestParams::new(call.name.clone()).with_arguments(call.arguments.clone());
            let result = timeout(call.timeout, session.peer().call_tool(request)).await;
            Ok(result.map_err(|_| Problem::Other(Failure::timed_out(call.timeout)))??)
        };
        let result = self.request(send).await?;
        let data = serde_json::to_value(&result).map_err(|cause| Failure::Failed(Error::internal(cause)))?;
        match result.is_error {
            Some(true) => Err(Failure::Failed(Error::new(Code::ToolFailed, readable::result(&data)))),
            _ => Ok(data),
        }
    }
}

fn definition(tool: Tool) -> Definition {
    let annotations = tool.annotations.unwrap_or_default();
    let read_only = annotations.read_only_hint;
    Definition {
        name: tool.name.into(),
        description: tool.description.unwrap_or_default().into(),
        schema: Value::Object((*tool.input_schema).clone()).to_string(),
        hints: Hints {
            read_only: read_only == Some(true),
            writes: read_only == Some(false),
            // The protocol gives it no meaning on a reader, and some SDKs set it on every tool.
            destructive: read_only != Some(true) && annotations.destructive_hint == Some(true),
        },
        ..Definition::default()
    }
}

impl Provider for McpServer {
    fn list_tools(&self) -> BoxFuture<'_, Result<Listing>> {
        Box::pin(async {
            self.request(|session| self.listing(session)).await.map_err(|failure| self.not_working(failure))
        })
    }

    fn call(&self, call: Call) -> BoxFuture<'_, Result<Value, Failure>> {
        Box::pin(async move { self.run(&call).await })
    }

    fn prepare(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { self.request(async |_| Ok(())).await.map_err(|failure| self.not_working(failure)) })
    }

    fn tools_may_have_changed(&self) -> bool {
        let latest = self.listener.revision();
        self.stored.lock().is_none_or(|(revision, at)| revision != latest || at.elapsed() > TOOLS_KEEP_FOR)
    }

    fn has_announced_changes(&self) -> bool {
        let latest = self.listener.revision();
        let is_running = self.line.try_lock().is_ok_and(|line| line.open_session().is_some());
        is_running && self.stored.lock().is_some_and(|(revision, _)| revision != latest)
    }

    fn tools_are_stored(&self, revision: u64) {
        *self.stored.lock() = Some((revision, Instant::now()));
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            // A server that is still starting holds the lock, and ends when it is dropped.
            let Ok(mut line) = timeout(Duration::from_secs(2), self.line.lock()).await else { return };
            line.is_stopped = true;
            if let Some(session) = line.session.take() {
                session.close().await;
            }
        })
    }
}
