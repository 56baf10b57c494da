use clap::Subcommand;
use proto::Result;
use proto::policy::{AddPolicy, ListPolicies, Policy, RemovePolicy};

use super::{App, Exit};
use crate::output::{Render, Text};

#[derive(Subcommand)]
pub enum Command {
    /// Allow, ask for or deny the tools that match a pattern
    Add(AddPolicy),
    /// List the policies
    List(ListPolicies),
    /// Remove a policy
    Remove(RemovePolicy),
}

impl Command {
    pub fn run(self, app: &App) -> Result<Exit> {
        match self {
            Self::Add(request) => app.show(request),
            Self::List(request) => app.show(request),
            Self::Remove(request) => app.show(request),
        }
    }
}

impl Render for Policy {
    fn render(&self, text: &mut Text) {
        let whom = self.agent_id.as_deref().unwrap_or("every agent");
        text.line(format_args!("{} {} {} for {whom}", self.id, self.effect, self.pattern));
    }
}

impl Render for Vec<Policy> {
    fn render(&self, text: &mut Text) {
        text.rows(self, "No policies: readers run, and all else asks.", Policy::to_text);
    }
}
