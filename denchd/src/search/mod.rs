//! Finds the tool that a few words describe.
//!
//! An [`Index`] ranks by words alone. Given a [`Meaning`], from the embedding [`model`], it also weighs how
//! close each tool is to the query in sense. Nothing here knows of workspaces or providers.

mod apps;
mod builder;
mod index;
mod intent;
mod lexicon;
mod meaning;
pub mod model;
mod name;
mod rank;
mod sentence;
mod spelling;
#[cfg(test)]
mod tests;
mod vocabulary;
mod words;

pub use apps::Apps;
pub use builder::IndexBuilder;
pub use index::Index;
pub use meaning::{Meaning, Vector, Views};
pub use rank::Scope;
pub use words::summary;

/// What the index is told about one tool.
#[derive(Clone, Copy)]
pub struct Document<'a> {
    pub slug: &'a str,
    pub toolkit: &'a str,
    pub description: &'a str,
    pub deprecated: bool,
}
