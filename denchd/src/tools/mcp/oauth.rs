//! Signing in to a remote server, and keeping its token fresh.

use futures_util::future::BoxFuture;
use proto::connections::{OAuthClient, Remote};
use proto::{Code, Error, Result, Secret};
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, ClientCredentialsConfig, CredentialStore,
    InMemoryCredentialStore, OAuthClientConfig, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::tools::http;

/// What is kept of a remote server's sign-in.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Access {
    pub grant: Option<Grant>,
    /// The server's latest `WWW-Authenticate`, which tells the next sign-in where to go and what to ask for.
    pub challenge: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Grant {
    client: OAuthClient,
    redirect_url: String,
    credentials: StoredCredentials,
}

/// Stores an [`Access`], and whether it still works.
pub type Keep = Box<dyn Fn(Access, bool) -> BoxFuture<'static, Result<()>> + Send + Sync>;

fn failed(cause: AuthError) -> Error {
    let cause = crate::rules::redact::output(&cause.to_string()).into_owned();
    Error::new(
        Code::ToolFailed,
        format!("Signing in to the server failed: {}.", proto::text::brief(&cause, 500)),
    )
    .next("Try again in a moment.")
}

async fn discover(
    remote: &Remote,
    access: &Access,
) -> Result<(AuthorizationManager, InMemoryCredentialStore)> {
    let url = http::parse(&remote.url)?;
    http::require_private_channel(&url)?;
    let mut manager = AuthorizationManager::new(url).await.map_err(failed)?;
    let found = manager.resolve_metadata_from_challenge(access.challenge.as_deref()).await.map_err(failed)?;
    let AuthorizationMetadata { issuer, authorization_endpoint, token_endpoint, .. } = &found.metadata;
    let (sign_in_page, token_url) = (http::parse(authorization_endpoint)?, http::parse(token_endpoint)?);
    http::require_private_channel(&sign_in_page)?;
    http::require_private_channel(&token_url)?;
    // Slack's sign-in is not at its issuer, and does not name it. A code that goes back to where it came from
    // cannot reach the wrong server, which is what naming the issuer guards against.
    manager.set_allow_missing_response_issuer(sign_in_page.origin() == token_url.origin());
    // The library keeps a refresh token to its issuer, but would send a service's secret to any.
    let known = access.grant.as_ref().and_then(|grant| grant.credentials.issuer.as_ref());
    if remote.service().is_some()
        && known.is_some_and(|known| known != issuer.as_ref().unwrap_or(token_endpoint))
    {
        let error = Error::new(Code::ToolFailed, "The server now names another issuer of tokens.");
        return Err(
            error.next("Ask the human to check that, and to add it again with `dench admin mcp add`.")
        );
    }
    let store = InMemoryCredentialStore::new();
    manager.set_metadata(found.metadata);
    manager.set_credential_store(store.clone());
    Ok((manager, store))
}

fn configure(manager: &mut AuthorizationManager, client: &OAuthClient, redirect_url: &str) -> Result<()> {
    let mut config = OAuthClientConfig::new(&client.id, redirect_url);
    config.client_secret = client.secret.as_ref().map(|secret| secret.expose().into());
    manager.configure_client(config).map_err(failed)
}

/// A sign-in that waits for the human's browser to come back.
pub struct Authorization {
    pub url: String,
    pub state: String,
    manager: AuthorizationManager,
    store: InMemoryCredentialStore,
    client: OAuthClient,
    redirect_url: String,
    challenge: Option<String>,
}

impl Authorization {
    pub async fn begin(remote: &Remote, access: Access, redirect_url: String) -> Result<Self> {
        let (mut manager, store) = discover(remote, &access).await?;
        let scopes = match &access.grant {
            // Asking for more must not give up what was granted before.
            Some(grant) => manager.select_scopes(Some(&grant.credentials.granted_scopes.join(" ")), &[]),
            None => manager.select_initial_scopes(&[]).await,
        };
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
        let client = match &remote.client {
            Some(client) => client.clone(),
            None => {
                let config = manager.register_client("Dench", &redirect_url, &scopes).await.map_err(|cause| {
                    Error::new(Code::NotConnected, failed(cause).message).next(format!(
                        "Give a token, or the id of an OAuth app made there with the redirect URL {redirect_url}."
                    ))
                })?;
                OAuthClient::new(&config.client_id, config.client_secret.map(Secret::new))
            }
        };
        configure(&mut manager, &client, &redirect_url)?;
        let url = manager.get_authorization_url(&scopes).await.map_err(failed)?;
        let mut url = Url::parse(&url).map_err(Error::internal)?;
        // Google gives a refresh token only when asked in its own way.
        if url.host_str() == Some("accounts.google.com") {
            url.query_pairs_mut().extend_pairs([("access_type", "offline"), ("prompt", "consent")]);
        }
        let state = url.query_pairs().find(|(name, _)| name == "state").map(|(_, state)| state.into_owned());
        let state = state.ok_or_else(|| Error::internal("The sign-in has no state."))?;
        Ok(Self { url: url.into(), state, manager, store, client, redirect_url, challenge: access.challenge })
    }

    pub async fn finish(self, code: &str, issuer: Option<&str>) -> Result<Access> {
        self.manager.exchange_code_for_token_with_issuer(code, &self.state, issuer).await.map_err(failed)?;
        let credentials = self.store.load().await.map_err(failed)?;
        let grant = |credentials| Grant { client: self.client, redirect_url: self.redirect_url, credentials };
        Ok(Access { grant: credentials.map(grant), challenge: self.challenge })
    }
}

/// Whoever holds it mutably is the only one who can refresh, which matters where refresh tokens work once.
pub struct Tokens {
    pub access: Access,
    keep: Keep,
    manager: Option<(AuthorizationManager, InMemoryCredentialStore)>,
}

impl Tokens {
    pub fn new(access: Access, keep: Keep) -> Self {
        Self { access, keep, manager: None }
    }

    /// The token to send, if there is one. It is refreshed first if it is about to expire, or was `refused`.
    pub async fn current(&mut self, remote: &Remote, refused: Option<&str>) -> Result<Option<String>> {
        if let Some(client) = remote.service() {
            return self.service_token(remote, client, refused).await.map(Some);
        }
        let Some(grant) = &self.access.grant else { return Ok(None) };
        let (manager, store) = match self.manager.take() {
            Some(ready) => ready,
            None => {
                let (mut manager, store) = discover(remote, &self.access).await?;
                configure(&mut manager, &grant.client, &grant.redirect_url)?;
                store.save(grant.credentials.clone()).await.map_err(failed)?;
                (manager, store)
            }
        };
        let mut token = manager.get_access_token().await;
        if token.as_deref().is_ok_and(|token| Some(token) == refused) {
            token = async { manager.refresh_token().await.and(manager.get_access_token().await) }.await;
        }
        let latest = store.load().await.map_err(failed)?;
        if let Some(credentials) =
            latest.filter(|new| serde_json::json!(new) != serde_json::json!(grant.credentials))
        {
            self.access.grant = Some(Grant { credentials, ..grant.clone() });
            (self.keep)(self.access.clone(), true).await?;
        }
        match token {
            Ok(token) => {
                self.manager = Some((manager, store));
                Ok(Some(token))
            }
            Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => {
                (self.keep)(self.access.clone(), false).await.map(|()| None)
            }
            // Anything else may pass, so the sign-in is kept.
            Err(cause) => Err(failed(cause)),
        }
    }

    /// A service has nothing to refresh: it asks for another token.
    async fn service_token(
        &mut self,
        remote: &Remote,
        client: &OAuthClient,
        refused: Option<&str>,
    ) -> Result<String> {
        if let Some((manager, _)) = &self.manager
            && let Ok(token) = manager.get_access_token().await
            && refused != Some(&token)
        {
            return Ok(token);
        }
        let (mut manager, store) = discover(remote, &self.access).await?;
        let mut scopes = manager.select_initial_scopes(&[]).await;
        scopes.retain(|scope| scope != "offline_access");
        let config = ClientCredentialsConfig::ClientSecret {
            client_id: client.id.clone(),
            client_secret: client.secret.as_ref().map_or("", Secret::expose).into(),
            scopes,
            resource: Some(http::parse(&remote.url)?.into()),
        };
        manager.configure_client_credentials(&config).map_err(failed)?;
        manager.exchange_client_credentials(&config).await.map_err(failed)?;
        let token = manager.get_access_token().await.map_err(failed)?;
        let grant = |credentials| Grant { client: client.clone(), redirect_url: String::new(), credentials };
        self.access.grant = store.load().await.map_err(failed)?.map(grant);
        self.manager = Some((manager, store));
        Ok(token)
    }

    pub async fn remember(&mut self, challenge: String, still_works: bool) -> Result<()> {
        self.access.challenge = Some(challenge);
        (self.keep)(self.access.clone(), still_works).await
    }
}
