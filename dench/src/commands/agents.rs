use clap::Subcommand;
use proto::Result;
use proto::agents::{AgentSummary, ListAgents, RevokeAgent, TrustAgent};

use super::{App, Exit};
use crate::output::{Render, Text, time};

#[derive(Subcommand)]
pub enum Command {
    /// List the agents
    List(ListAgents),
    /// End an agent's session, approvals and claims
    Revoke(RevokeAgent),
    /// Set how far an agent's report of your yes is enough
    Trust(TrustAgent),
}

impl Command {
    pub fn run(self, app: &App) -> Result<Exit> {
        match self {
            Self::List(request) => app.show(request),
            Self::Revoke(request) => app.show(request),
            Self::Trust(request) => app.show(request),
        }
    }
}

impl Render for Vec<AgentSummary> {
    fn render(&self, text: &mut Text) {
        text.rows(
            self,
            "No agents yet.",
            |AgentSummary { id, name, kind, last_seen_at, signed_in, .. }| {
                format!(
                    "{id}  {name} ({kind})  seen {}{}",
                    time(*last_seen_at),
                    if *signed_in { "" } else { "  signed out" }
                )
            },
        );
    }
}
