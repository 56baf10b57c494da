use clap::Subcommand;
use proto::Result;
use proto::workspaces::{CreateWorkspace, ListWorkspaces, WorkspaceRef};

use super::{App, Exit};
use crate::output::{Render, Text};

#[derive(Subcommand)]
pub enum Command {
    /// Add a workspace
    Create(CreateWorkspace),
    /// List your workspaces
    List(ListWorkspaces),
}

impl Command {
    pub fn run(self, app: &App) -> Result<Exit> {
        match self {
            Self::Create(request) => app.show(request),
            Self::List(request) => app.show(request),
        }
    }
}

impl Render for WorkspaceRef {
    fn render(&self, text: &mut Text) {
        text.line(format_args!("{} {} ({})", self.id, self.slug, self.name));
    }
}

impl Render for Vec<WorkspaceRef> {
    fn render(&self, text: &mut Text) {
        text.rows(self, "No workspaces.", WorkspaceRef::to_text);
    }
}
