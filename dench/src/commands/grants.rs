use clap::Subcommand;
use proto::Result;
use proto::inbox::{Grant, ListGrants, RevokeGrant};

use super::{App, Exit};
use crate::output::{Render, Text, time};

#[derive(Subcommand)]
pub enum Command {
    /// List the grants in force
    List(ListGrants),
    /// End a grant now
    Revoke(RevokeGrant),
}

impl Command {
    pub fn run(self, app: &App) -> Result<Exit> {
        match self {
            Self::List(request) => app.show(request),
            Self::Revoke(request) => app.show(request),
        }
    }
}

impl Render for Vec<Grant> {
    fn render(&self, text: &mut Text) {
        text.rows(self, "No grants.", |Grant { id, agent_name, slug, account, expires_at, .. }| {
            format!("{id} {agent_name} may run {slug} on {account} until {}", time(*expires_at))
        });
    }
}
