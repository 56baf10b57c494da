//! A direct connection that has been tried, and is about to be stored.

use std::sync::Arc;

use proto::connections::ACTIVE;
use proto::log::Kind;
use proto::text::counted;
use proto::{Done, Result};

use super::new_provider;
use super::stored::{self, Direct};
use crate::tokens::new_id;
use crate::tools::{Listing, Provider};
use crate::workspace::{Actor, catalog};

pub struct Tried {
    pub toolkit: String,
    /// New each time, so that approvals for what it replaces do not carry over.
    pub account: String,
    pub direct: Direct,
    pub provider: Arc<dyn Provider>,
    /// None until a human has signed in.
    pub listing: Option<Listing>,
}

impl Tried {
    pub async fn new(actor: &Actor, toolkit: String, direct: Direct) -> Result<Self> {
        let account = new_id("acct");
        let provider = new_provider(actor, &toolkit, &account, direct.clone());
        let listing = Some(provider.list_tools().await?);
        Ok(Self { toolkit, account, direct, provider, listing })
    }

    pub async fn store(self, actor: &Actor) -> Result<Done> {
        let Self { toolkit, account, direct, provider, listing } = self;
        let (name, id, revision) =
            (toolkit.clone(), account.clone(), listing.as_ref().map(|listing| listing.revision));
        let done = actor.write(move |change| {
            let (status, message) = match &listing {
                Some(listing) => {
                    (ACTIVE, format!("Connected {name}, with {}", counted(listing.tools.len(), "tool")))
                }
                None => ("INITIATED", format!("Added {name}, which waits for a sign-in")),
            };
            stored::save_direct(change, &name, &id, status, &direct)?;
            catalog::store(change, &name, listing.unwrap_or_default().tools)?;
            change.done(Kind::Admin, message)
        });
        let done = done.await?;
        let providers = &actor.workspace.providers;
        if let Some(revision) = revision {
            provider.tools_are_stored(revision);
            providers.direct.lock().entry(account.clone()).or_insert((toolkit.clone(), provider));
        }
        providers.stop(|other, name| name == toolkit && other != account).await;
        Ok(done)
    }
}
