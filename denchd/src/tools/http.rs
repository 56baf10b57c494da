//! HTTP for requests that carry a credential.

use std::time::Duration;

use proto::{Error, Result};
use url::{Host, Url};

pub fn parse(typed: &str) -> Result<Url> {
    let typed = typed.trim();
    let url = if typed.contains("://") { Url::parse(typed) } else { Url::parse(&format!("https://{typed}")) };
    url.ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::invalid("That is not a web address.").next("Write it like https://example.com/path.")
    })
}

/// Only there may a credential travel unencrypted.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

pub fn require_private_channel(url: &Url) -> Result<()> {
    if url.scheme() == "https" || is_loopback(url) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "Credentials would travel to {} unencrypted.",
        url.host_str().unwrap_or_default()
    ))
    .next("Use an https:// address, or one on this machine."))
}

/// It follows no redirect, which could take a credential elsewhere.
pub fn client(url: &Url) -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .user_agent(format!("dench/{}", proto::VERSION))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10))
        // A write sent on a connection that the server has just closed would have an unknown outcome.
        .pool_idle_timeout(Duration::from_secs(4));
    let builder = if is_loopback(url) { builder.no_proxy() } else { builder };
    builder.build().map_err(|cause| Error::internal(root_cause(&cause)))
}

/// The innermost cause says what happened, and unlike the outer ones does not quote the URL.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
