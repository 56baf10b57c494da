//! What every request passes before any page sees it, and the headers that every answer carries.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use url::{Position, Url};

use crate::workspace::{Human, sign_ins};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The one address at which people use the dashboard.
pub struct Site {
    url: Url,
    listening_port: u16,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Serve,
    Redirect,
    Refuse,
}

impl Site {
    pub fn new(url: Url, listening_port: u16) -> Self {
        Self { url, listening_port }
    }

    pub fn is_https(&self) -> bool {
        self.url.scheme() == "https"
    }

    /// Browsers share cookies among ports, so two daemons on one machine need two names.
    pub fn cookie_name(&self) -> String {
        let prefix = if self.is_https() { "__Host-" } else { "" };
        format!("{prefix}dench-{}", self.url.port_or_known_default().unwrap_or_default())
    }

    pub fn workspace_cookie_name(&self) -> String {
        format!("{}-workspace", self.cookie_name())
    }

    /// Lax rather than strict, so that a link in a notification opens signed in. No GET changes anything.
    pub fn cookie(&self, name: String, value: &str) -> CookieJar {
        let lifetime = sign_ins::LASTS.try_into().unwrap_or_default();
        let cookie = Cookie::build((name, value.to_owned())).path("/").max_age(lifetime);
        CookieJar::new().add(cookie.http_only(true).same_site(SameSite::Lax).secure(self.is_https()))
    }

    /// Makes the person's present workspace the one that this browser's next pages show.
    pub fn select(&self, human: &Human) -> CookieJar {
        self.cookie(self.workspace_cookie_name(), &human.workspace.info.id)
    }

    fn origin(&self) -> &str {
        &self.url[..Position::AfterPort]
    }

    fn judge_host(&self, host: &str) -> Verdict {
        let name = host.strip_suffix(&format!(":{}", self.listening_port));
        let is_public = |end| host.eq_ignore_ascii_case(&self.url[Position::BeforeHost..end]);
        // nginx's usual settings pass the name on without its port.
        if is_public(Position::AfterPort) || self.is_https() && is_public(Position::AfterHost) {
            Verdict::Serve
        } else if !matches!(name, Some("127.0.0.1" | "localhost" | "[::1]")) {
            Verdict::Refuse
        } else if self.is_https() {
            // A reverse proxy on this machine, which names its upstream.
            Verdict::Serve
        } else {
            // Any program can listen on [::1] at our port and so become `localhost`: no key may be stored there.
            Verdict::Redirect
        }
    }

    fn is_own_page(&self, headers: &HeaderMap) -> bool {
        headers.get(header::ORIGIN).is_some_and(|origin| origin == self.origin())
            && headers.get("sec-fetch-site").is_none_or(|site| site == "same-origin")
    }
}

pub async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    let verdict = site.judge_host(host.unwrap_or_default());
    let reads = request.method().is_safe();
    let mut response = match verdict {
        Verdict::Serve if reads || site.is_own_page(request.headers()) => next.run(request).await,
        Verdict::Redirect if reads => {
            let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
            Redirect::temporary(&format!("{}{path}", site.origin())).into_response()
        }
        _ => (StatusCode::FORBIDDEN, format!("Dench answers only its own pages, at {}.\n", site.origin()))
            .into_response(),
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .entry(HeaderName::from_static(name))
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Redirect, Refuse, Serve};
    use super::*;

    #[test]
    fn only_the_listed_hosts_are_served() {
        let laptop = Site::new("http://127.0.0.1:4100".parse().unwrap(), 4100);
        let team = Site::new("https://dench.example".parse().unwrap(), 4100);
        for (host, on_laptop, on_team_host) in [
            ("127.0.0.1:4100", Serve, Serve),
            ("localhost:4100", Redirect, Serve),
            ("Dench.Example", Refuse, Serve),
            ("dench.example:4100", Refuse, Refuse),
            ("127.0.0.1:3000", Refuse, Refuse),
            ("127.0.0.1", Refuse, Refuse),
            ("127.0.0.1.rebind.example:4100", Refuse, Refuse),
            ("", Refuse, Refuse),
        ] {
            assert_eq!((laptop.judge_host(host), team.judge_host(host)), (on_laptop, on_team_host), "{host}");
        }
        let on_a_port = Site::new("https://dench.example:8443".parse().unwrap(), 4100);
        let hosts = ["dench.example:8443", "dench.example", "dench.example:3000"];
        assert_eq!(hosts.map(|host| on_a_port.judge_host(host)), [Serve, Serve, Refuse]);
        assert_eq!([laptop.cookie_name(), team.cookie_name()], ["dench-4100", "__Host-dench-443"]);
    }
}
