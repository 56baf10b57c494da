//! OAuth sign-ins to remote servers, from the link to the browser's return.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use proto::connections::{Connected, Remote, Server};
use proto::{Code, Done, Error, Result};

use super::servers::try_server;
use super::stored::Mcp;
use crate::tools::mcp::oauth::{Access, Authorization};
use crate::workspace::{Actor, Host};

const SIGN_IN_LASTS: Duration = Duration::from_mins(10);

/// Sign-ins that wait for a browser, by their OAuth state, which only the human who began one has seen.
#[derive(Default)]
pub struct Authorizations(Mutex<HashMap<String, Pending>>);

struct Pending {
    began: Instant,
    human: Actor,
    toolkit: String,
    remote: Remote,
    authorization: Authorization,
}

pub fn redirect_url(host: &Host) -> String {
    format!("{}/oauth/callback", host.url)
}

pub(super) async fn begin(
    human: &Actor,
    toolkit: String,
    remote: Remote,
    access: Access,
) -> Result<Connected> {
    let authorization = Authorization::begin(&remote, access, redirect_url(&human.host)).await?;
    let message = format!("Sign in to finish connecting {toolkit}");
    let connected = Connected { ok: true, message, url: Some(authorization.url.clone()) };
    let mut waiting = human.host.authorizations.0.lock();
    waiting.retain(|_, pending| pending.began.elapsed() < SIGN_IN_LASTS);
    let state = authorization.state.clone();
    waiting.insert(
        state,
        Pending { began: Instant::now(), human: human.clone(), toolkit, remote, authorization },
    );
    Ok(connected)
}

/// `code` is what the browser brought back, or else the server's reason for giving none.
pub async fn finish(
    host: &Host,
    state: &str,
    code: Result<&str, &str>,
    issuer: Option<&str>,
) -> Result<Done> {
    let pending = host.authorizations.0.lock().remove(state);
    let Pending { human, toolkit, remote, authorization, .. } = pending
        .filter(|pending| pending.began.elapsed() < SIGN_IN_LASTS)
        .ok_or_else(|| Error::new(Code::NotFound, "This sign-in has lapsed or was used. Start it again."))?;
    let code = code.map_err(|reason| {
        Error::new(
            Code::NotConnected,
            format!("{toolkit} did not sign you in: {}", proto::text::brief(reason, 200)),
        )
    })?;
    let access = authorization.finish(code, issuer).await?;
    let tried = try_server(&human, toolkit, Mcp { server: Server::Remote(remote), access }).await?;
    let is_enough = tried.listing.is_some();
    let done = tried.store(&human).await?;
    let refused =
        || Error::new(Code::NotConnected, "The server wants more than that sign-in gave. Connect once more.");
    if is_enough { Ok(done) } else { Err(refused()) }
}
