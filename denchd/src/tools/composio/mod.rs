//! Composio, the gateway to hosted apps, through its v3.1 API.

mod requests;
mod types;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use proto::{Code, Error, Result, Secret};
use requests::Fault;
use reqwest::Method;
use reqwest::header::HeaderValue;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
pub use types::{Account, Link};
use types::{AuthConfig, Execution, NewAuthConfig, Page, Tool};
use url::Url;

use super::{Call, Failure, Listing, Provider, http};

pub const DEFAULT_URL: &str = "https://backend.composio.dev";
/// Stands in for the account of a toolkit that needs none.
pub const NO_ACCOUNT: &str = "none";
/// `apps` and some calls wait for the list, and can go on without it.
const ACCOUNTS_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub url: String,
    pub key: Secret,
    /// Whose accounts these are, among all of the Composio project's.
    pub user_id: String,
}

pub struct Gateway {
    pub settings: Settings,
    base: Url,
    key: HeaderValue,
    http: reqwest::Client,
    key_is_rejected: AtomicBool,
    accounts_checked: Mutex<Option<Instant>>,
}

impl Gateway {
    pub fn new(settings: Settings) -> Result<Self> {
        let mut base = http::parse(&settings.url)?;
        http::require_private_channel(&base)?;
        base.set_path(&format!(
            "{}/api/v3.1",
            base.path().trim_end_matches('/').trim_end_matches("/api/v3.1")
        ));
        let mut key = HeaderValue::from_str(settings.key.expose()).map_err(|_| {
            Error::invalid("The key holds characters that no key has.").next("Paste it again.")
        })?;
        key.set_sensitive(true);
        let http = http::client(&base)?;
        Ok(Self { settings, base, key, http, key_is_rejected: false.into(), accounts_checked: None.into() })
    }

    /// Fails if the gateway's latest answer refused the key. It sends nothing.
    pub fn check_key(&self) -> Result<()> {
        if self.key_is_rejected.load(Ordering::Relaxed) { Err(requests::rejected_key()) } else { Ok(()) }
    }

    pub async fn accounts(&self) -> Result<Vec<Account>> {
        let accounts = self.all("connected_accounts", ("user_ids", &self.settings.user_id));
        let accounts = tokio::time::timeout(ACCOUNTS_PATIENCE, accounts).await;
        Ok(accounts.map_err(|_| Fault::Interrupted("it does not answer".into()))??)
    }

    /// What was last learnt of the accounts holds as of then. A failed call voids it.
    pub fn note_accounts_checked(&self, at: Instant) {
        *self.accounts_checked.lock() = Some(at);
    }

    pub fn accounts_checked(&self) -> Option<Instant> {
        *self.accounts_checked.lock()
    }

    pub async fn revoke(&self, account: &str) -> Result<()> {
        let request = self.request(Method::DELETE, &["connected_accounts", account]);
        match self.send_once::<IgnoredAny>(request.query(&[("revoke_on_delete", "true")])).await {
            Err(fault) if fault.status() != Some(404) => Err(fault.into()),
            _ => Ok(()),
        }
    }

    pub async fn toolkit_of(&self, slug: &str) -> Result<Option<String>> {
        if !slug.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return Ok(None);
        }
        Ok(self.find::<Tool>(&["tools", slug]).await?.map(|tool| tool.toolkit.slug.to_lowercase()))
    }

    pub async fn toolkits(&self) -> Result<Vec<String>> {
        let toolkits = self.all::<types::Slug>("toolkits", ("sort_by", "alphabetically")).await?;
        Ok(toolkits.iter().map(|toolkit| toolkit.slug.to_lowercase()).collect())
    }

    /// The toolkits of the gateway's own best matches, best first.
    pub async fn toolkits_for(&self, query: &str) -> Result<Vec<String>> {
        let page: Page<Tool> = self.get(&["tools"], &[("query", query), ("limit", "20")]).await?;
        let mut toolkits = Vec::new();
        for toolkit in page.items.iter().map(|tool| tool.toolkit.slug.to_lowercase()) {
            if !toolkits.contains(&toolkit) {
                toolkits.push(toolkit);
            }
        }
        Ok(toolkits)
    }

    pub async fn needs_no_account(&self, toolkit: &str) -> Result<bool> {
        match self.get::<Page<Tool>>(&["tools"], &[("toolkit_slug", toolkit), ("limit", "1")]).await {
            Err(fault) if fault.status() == Some(404) => Ok(false),
            page => Ok(page?.items.first().is_some_and(|tool| tool.no_auth == Some(true))),
        }
    }

    /// A link at which a human connects one more account.
    pub async fn link(&self, toolkit: &str) -> Result<Link> {
        let body =
            json!({ "auth_config_id": self.auth_config(toolkit).await?, "user_id": self.settings.user_id });
        Ok(self.send_once(self.request(Method::POST, &["connected_accounts", "link"]).json(&body)).await?)
    }

    async fn auth_config(&self, toolkit: &str) -> Result<String> {
        let details: types::Toolkit = self.find(&["toolkits", toolkit]).await?.ok_or_else(|| {
            Error::not_found("toolkit", toolkit)
                .next("Find its name with `dench tool search \"WHAT TO DO\"`.")
        })?;
        let configs: Vec<AuthConfig> = self.all("auth_configs", ("toolkit_slug", toolkit)).await?;
        if let Some(config) = configs.into_iter().find(|config| config.status.as_deref() != Some("DISABLED"))
        {
            return Ok(config.id);
        }
        if details.composio_managed_auth_schemes.unwrap_or_default().is_empty() {
            return Err(Error::new(
                Code::NotConnected,
                format!("Composio has no sign-in of its own for {toolkit}."),
            )
            .next(
                "Ask the human to add an auth config for it in Composio's dashboard, then connect again.",
            ));
        }
        let body =
            json!({ "toolkit": { "slug": toolkit }, "auth_config": { "type": "use_composio_managed_auth" } });
        let created: NewAuthConfig =
            self.send_once(self.request(Method::POST, &["auth_configs"]).json(&body)).await?;
        Ok(created.auth_config.id)
    }

    async fn execute(&self, call: Call) -> Result<Value, Failure> {
        let mut body =
            json!({ "arguments": call.arguments, "user_id": self.settings.user_id, "version": call.version });
        if call.account != NO_ACCOUNT {
            body["connected_account_id"] = call.account.into();
        }
        let request = || {
            self.request(Method::POST, &["tools", "execute", &call.name]).timeout(call.timeout).json(&body)
        };
        let answer: Result<Execution, Fault> = if call.may_write {
            self.send_once(request()).await
        } else {
            self.send_until_answered(request).await
        };
        if !answer.as_ref().is_ok_and(|execution| execution.successful) {
            *self.accounts_checked.lock() = None;
        }
        match answer {
            Ok(Execution { successful: true, data, .. }) => Ok(data),
            Ok(Execution { error, data, .. }) => {
                let cause = if error.is_null() { data } else { error };
                let cause = self.without_key(&crate::rules::readable::result(&cause));
                Err(Failure::Failed(Error::new(Code::ToolFailed, format!("{} failed: {cause}", call.name))))
            }
            Err(Fault::TooLarge) => Err(Failure::too_large()),
            Err(Fault::Interrupted(cause)) => Err(Failure::ReplyLost(cause)),
            Err(fault) => Err(match fault.status() {
                None | Some(401..=404 | 410 | 413 | 422 | 429) => Failure::NeverRan(fault.into()),
                Some(408 | 500..) => Failure::ReplyLost(Error::from(fault).message),
                Some(_) => Failure::Failed(fault.into()),
            }),
        }
    }
}

/// One of the gateway's toolkits. Each call names the version that was judged, so its tools cannot change
/// under the gate.
pub struct Toolkit {
    pub gateway: Arc<Gateway>,
    pub name: String,
}

impl Provider for Toolkit {
    fn list_tools(&self) -> BoxFuture<'_, Result<Listing>> {
        Box::pin(async {
            let tools: Vec<Tool> = match self.gateway.all("tools", ("toolkit_slug", &self.name)).await {
                Err(fault) if fault.status() == Some(404) => Vec::new(),
                tools => tools?,
            };
            let own = tools.into_iter().filter(|tool| tool.toolkit.slug.eq_ignore_ascii_case(&self.name));
            Ok(Listing { tools: own.map(Into::into).collect(), revision: 0 })
        })
    }

    fn call(&self, call: Call) -> BoxFuture<'_, Result<Value, Failure>> {
        Box::pin(async {
            let timeout = call.timeout;
            let answer = tokio::time::timeout(timeout, self.gateway.execute(call)).await;
            answer.unwrap_or_else(|_| Err(Failure::timed_out(timeout)))
        })
    }
}
