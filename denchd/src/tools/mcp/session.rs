//! One conversation with an MCP server, in whichever generation of the protocol it speaks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use proto::connections::{Program, Remote};
use proto::{Code, Error};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
    RunningService,
};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};

use super::process::Process;
use crate::tools::{Failure, http};

pub struct Session {
    service: RunningService<RoleClient, Listener>,
    process: Option<Process>,
    /// The OAuth token that it sends with every request.
    pub token: Option<String>,
}

/// Counts the times that the tools may have changed.
#[derive(Clone, Default)]
pub struct Listener(Arc<AtomicU64>);

impl Listener {
    pub fn revision(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }

    pub fn note_change(&self) {
        self.0.fetch_add(1, Ordering::AcqRel);
    }
}

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.note_change();
    }

    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(Default::default(), Implementation::new("dench", proto::VERSION))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}

pub enum Problem {
    /// The server wants a sign-in, or another one. This holds its challenge.
    Unauthorized(String),
    /// The sign-in is good, but does not cover this.
    Forbidden(String),
    /// It does not take `initialize`, so it may be of the newer generation.
    NoHandshake(String),
    Other(Failure),
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Other(Failure::NeverRan(error))
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::ToolFailed, cause.to_string())
}

impl From<DynamicTransportError> for Problem {
    fn from(DynamicTransportError { error, .. }: DynamicTransportError) -> Self {
        use StreamableHttpError::*;
        let lost = |cause| Self::Other(Failure::ReplyLost(cause));
        match error.downcast::<StreamableHttpError<reqwest::Error>>().map(|error| *error) {
            Ok(AuthRequired(refusal)) => Self::Unauthorized(refusal.www_authenticate_header),
            Ok(UnexpectedServerResponse(answer)) if answer.starts_with("HTTP 401") => {
                Self::Unauthorized(String::new())
            }
            Ok(InsufficientScope(refusal)) => Self::Forbidden(refusal.www_authenticate_header),
            Ok(HttpStatus(refusal)) if refusal.status == 429 => {
                Error::new(Code::RateLimited, "The server has had too many requests.").into()
            }
            Ok(Client(cause)) if cause.is_connect() => {
                failure(format!("The server cannot be reached: {}.", http::root_cause(&cause)))
                    .next("Check the network and the server's address, then try again.")
                    .into()
            }
            Ok(Client(cause)) => lost(http::root_cause(&cause.without_url())),
            Ok(ResponseBodyTooLarge { .. }) => Self::Other(Failure::too_large()),
            Ok(other) => lost(other.to_string()),
            Err(other) => lost(other.to_string()),
        }
    }
}

impl From<ServiceError> for Problem {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::McpError(error) => Self::Other(Failure::Failed(failure(error.message))),
            ServiceError::ResponseTooLarge { .. } => Self::Other(Failure::too_large()),
            ServiceError::TransportClosed => Self::Other(Failure::ReplyLost("the server went away".into())),
            other => Self::Other(Failure::ReplyLost(other.to_string())),
        }
    }
}

impl From<ClientInitializeError> for Problem {
    fn from(error: ClientInitializeError) -> Self {
        use ClientInitializeError::*;
        match error {
            TransportError { error, .. } => error.into(),
            JsonRpcError(_) | UncorrelatedErrorResponse { .. } => Self::NoHandshake(error.to_string()),
            other => Self::Other(Failure::ReplyLost(other.to_string())),
        }
    }
}

impl Session {
    /// Most servers are of the older generation, and some of those stay silent at the newer one's greeting.
    /// A newer one refuses the older greeting at once, so that goes first.
    async fn either_generation<F: Future<Output = Result<Self, Problem>>>(
        open: impl Fn(ClientLifecycleMode) -> F,
    ) -> Result<Self, Problem> {
        let session = match open(ClientLifecycleMode::Initialize).await {
            Err(Problem::NoHandshake(_)) => {
                let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
                let session = open(ClientLifecycleMode::Discover { preferred_versions }).await?;
                tokio::spawn(subscribe(session.peer().clone(), session.service.service().clone()));
                session
            }
            session => session?,
        };
        session.peer().set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(session)
    }

    pub async fn local(program: &Program, listener: &Listener) -> Result<Self, Problem> {
        let unusable = |cause: String| {
            failure(format!("The MCP server does not start: {cause}"))
                .next("Ask the human to check its command, and to add it again with `dench admin mcp add`.")
        };
        Self::either_generation(|mode| async move {
            let (process, pipes) = Process::start(program).map_err(|cause| unusable(cause.to_string()))?;
            match listener.clone().serve_with_lifecycle(pipes, mode).await.map_err(Problem::from) {
                Ok(service) => Ok(Self { service, process: Some(process), token: None }),
                Err(Problem::Other(_)) => {
                    process.end().await;
                    Err(unusable(format!("it did not answer. {}", process.last_words(program))).into())
                }
                Err(problem) => Err(problem),
            }
        })
        .await
    }

    pub async fn remote(
        remote: &Remote,
        token: Option<String>,
        listener: &Listener,
    ) -> Result<Self, Problem> {
        let url = http::parse(&remote.url)?;
        let client = http::client(&url)?;
        let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
        config.auth_header = token.clone();
        for (name, value) in &remote.headers {
            http::require_private_channel(&url)?;
            let header =
                HeaderName::try_from(name).ok().zip(HeaderValue::from_str(value.expose().trim()).ok());
            let (name, mut value) =
                header.ok_or_else(|| Error::invalid(format!("The header {name} cannot be sent.")))?;
            value.set_sensitive(true);
            config.custom_headers.insert(name, value);
        }
        Self::either_generation(|mode| async {
            let transport = StreamableHttpClientTransport::with_client(client.clone(), config.clone());
            let service = listener.clone().serve_with_lifecycle(transport, mode).await?;
            Ok(Self { service, process: None, token: token.clone() })
        })
        .await
    }

    pub fn peer(&self) -> &Peer<RoleClient> {
        self.service.peer()
    }

    pub fn is_open(&self) -> bool {
        !self.service.is_transport_closed() && !self.process.as_ref().is_some_and(Process::has_ended)
    }

    pub async fn close(&self) {
        self.service.cancellation_token().cancel();
        if let Some(process) = &self.process {
            process.end().await;
        }
    }
}

/// The newer generation tells of changes only those who ask.
async fn subscribe(peer: Peer<RoleClient>, listener: Listener) {
    if let Ok(mut changes) = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await {
        while let Ok(Some(_)) = changes.next().await {
            listener.note_change();
        }
    }
}
