//! One spelling for each host, so that a token is only ever sent to the one that issued it.

use std::fmt;

use proto::{Error, Result};
use url::Url;

use crate::settings::Settings;
use crate::tools::http::is_loopback;

const LOCAL: &str = "local";

/// `local`, or a URL without a final slash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct HostName(String);

impl HostName {
    pub fn local() -> Self {
        Self(LOCAL.into())
    }

    pub fn parse(typed: &str, settings: &Settings) -> Result<Self> {
        let address = match typed.trim().to_ascii_lowercase().as_str() {
            "prod" => settings.prod_url.trim(),
            "staging" => settings.staging_url.trim(),
            _ => typed.trim(),
        };
        if address.eq_ignore_ascii_case(LOCAL) {
            return Ok(Self::local());
        }
        Self::from_address(address)
    }

    pub fn from_address(address: &str) -> Result<Self> {
        let refuse = |why: &str| {
            Error::invalid(format!("That host's address {why}."))
                .next("Write it like https://dench.example.com")
        };
        let url = if address.contains("://") {
            Url::parse(address)
        } else {
            Url::parse(&format!("https://{address}"))
        };
        let url = url.map_err(|cause| refuse(&format!("is not a URL ({cause})")))?;
        if !url.username().is_empty()
            || url.password().is_some()
            || url.query().is_some()
            || url.fragment().is_some()
        {
            return Err(refuse("cannot hold a user, a query or a fragment"));
        }
        match url.scheme() {
            "https" => {}
            "http" if is_loopback(&url) => {}
            _ => return Err(refuse("must use HTTPS, since plain HTTP is only for loopback")),
        }
        Ok(Self(url.as_str().trim_end_matches('/').to_owned()))
    }

    pub fn is_local(&self) -> bool {
        self.0 == LOCAL
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_host_has_one_spelling() {
        let settings = Settings { prod_url: "team.example/".into(), ..Default::default() };
        for (typed, expected) in [
            (" Local ", Some("local")),
            ("Team.Example", Some("https://team.example")),
            ("https://team.example:443/", Some("https://team.example")),
            ("prod", Some("https://team.example")),
            ("team.example:8443", Some("https://team.example:8443")),
            ("http://127.0.0.1:9000", Some("http://127.0.0.1:9000")),
            ("http://team.example", None),
            ("http://localhost.team.example", None),
            ("https://me:secret@team.example", None),
            ("ftp://team.example", None),
        ] {
            assert_eq!(
                HostName::parse(typed, &settings).ok().as_ref().map(HostName::as_str),
                expected,
                "{typed}"
            );
        }
    }
}
