use clap::Subcommand;
use proto::Result;
use proto::rules::{AddRule, EditRule, ListRules, RemoveRule, Rule};

use super::{App, Exit};
use crate::output::{Render, Text};

#[derive(Subcommand)]
pub enum Command {
    /// Add a rule or a note
    Add(AddRule),
    /// List the rules and notes
    List(ListRules),
    /// Replace a rule's or note's text
    Edit(EditRule),
    /// Remove a rule or a note
    Remove(RemoveRule),
}

impl Command {
    pub fn run(self, app: &App) -> Result<Exit> {
        match self {
            Self::Add(request) => app.show(request),
            Self::List(request) => app.show(request),
            Self::Edit(request) => app.show(request),
            Self::Remove(request) => app.show(request),
        }
    }
}

impl Render for Rule {
    fn render(&self, text: &mut Text) {
        text.line(format_args!("{} [{}] {}", self.id, self.kind, self.text));
    }
}

impl Render for Vec<Rule> {
    fn render(&self, text: &mut Text) {
        text.rows(self, "No rules or notes.", Rule::to_text);
    }
}
