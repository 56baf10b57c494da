//! A table from an operation's route to its one handler.

use std::collections::HashMap;

use axum::http::StatusCode;
use futures_util::future::BoxFuture;
use proto::{Code, Error, Operation, Result};
use serde_json::value::RawValue;

/// What a handler's first argument must be able to do: establish itself from a caller of type `C`.
pub trait Prove<C>: Sized + Send + 'static {
    fn prove(caller: C) -> impl Future<Output = Result<Self>> + Send;
}

/// A response, as JSON.
pub type Reply = Result<Vec<u8>>;

type Handler<C> = Box<dyn Fn(C, &RawValue) -> BoxFuture<'static, Reply> + Send + Sync>;

pub struct Route<C> {
    pub name: &'static str,
    pub repeatable: bool,
    handler: Handler<C>,
}

impl<C> Route<C> {
    pub fn call(&self, caller: C, request: &RawValue) -> BoxFuture<'static, Reply> {
        (self.handler)(caller, request)
    }
}

pub struct Routes<C>(HashMap<&'static str, Route<C>>);

impl<C: Send + 'static> Routes<C> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    /// The handler's types say everything: its request gives the route, and its principal who may call.
    pub fn add<P, R, F>(&mut self, handle: fn(P, R) -> F) -> &mut Self
    where
        P: Prove<C>,
        R: Operation,
        F: Future<Output = Result<R::Response>> + Send + 'static,
    {
        let handler: Handler<C> = Box::new(move |caller, request| {
            let request = serde_json::from_str(request.get());
            Box::pin(async move {
                let principal = P::prove(caller).await?;
                let response = handle(principal, request.map_err(malformed)?).await?;
                serde_json::to_vec(&response).map_err(Error::internal)
            })
        });
        let replaced = self.0.insert(R::ROUTE, Route { name: R::ROUTE, repeatable: R::REPEATABLE, handler });
        assert!(replaced.is_none(), "{} has two handlers", R::ROUTE);
        self
    }

    pub fn get(&self, route: &str) -> Result<&Route<C>> {
        self.0
            .get(route)
            .ok_or_else(|| Error::not_found("operation", route).next("Check the route's spelling."))
    }
}

pub fn malformed(cause: serde_json::Error) -> Error {
    Error::invalid(format!("The request is malformed: {cause}."))
}

/// The HTTP status of an error, in the API and the dashboard alike.
pub fn status_of(code: Code) -> StatusCode {
    match code {
        Code::InvalidArguments | Code::InvalidSessionKey => StatusCode::BAD_REQUEST,
        Code::LoginRequired | Code::AgentSessionInvalid | Code::PasswordRequired => StatusCode::UNAUTHORIZED,
        Code::Unauthorized | Code::DeniedByPolicy => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        Code::Internal | Code::StorageFailed => StatusCode::INTERNAL_SERVER_ERROR,
        Code::DaemonUnavailable => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::CONFLICT,
    }
}
