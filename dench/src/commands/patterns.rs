use clap::Subcommand;
use proto::Result;
use proto::hooks::{AddPattern, ListPatterns, Pattern, RemovePattern};

use super::{App, Exit};
use crate::output::{Render, Text};

#[derive(Subcommand)]
pub enum Command {
    /// Make matching shell commands ask, or exempt them
    Add(AddPattern),
    /// List the patterns
    List(ListPatterns),
    /// Remove a pattern
    Remove(RemovePattern),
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

impl Render for Pattern {
    fn render(&self, text: &mut Text) {
        text.line(format_args!("{} {} {}", self.id, self.effect, self.pattern));
    }
}

impl Render for Vec<Pattern> {
    fn render(&self, text: &mut Text) {
        text.rows(self, "No patterns: the built-in rules alone apply.", Pattern::to_text);
    }
}
