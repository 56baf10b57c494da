//! Finding and running outside tools.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Done, Risk, input};

operations! {
    read "tool/search": SearchTools => Vec<Tool>;
    read "tool/search-status": GetSearchStatus => SearchStatus;
    read "tool/watch": WatchTools => String;
    read "tool/show": ShowTool => Tool;
    read "tool/refresh": RefreshTools => Done;
    write "tool/run": RunTool => RunReply;
    read "tool/result": GetResult => RunReply;
}

named_enum! {
    pub enum Gating { Runs = "read-only", Asks = "approval likely" }
}

named_enum! {
    pub enum SearchMode { Words = "words", Meaning = "words and meaning" }
}

requests! {
    pub struct SearchTools {
        /// What you want to do, in plain words
        pub query: String,
        /// Only this toolkit's tools
        #[arg(long)]
        pub toolkit: Option<String>,
        /// At most this many [default: 20]
        #[arg(long, value_name = "N")]
        pub limit: Option<u32>,
        /// Only a short description and the required arguments, which is the default without --json
        #[arg(long)]
        #[serde(default)]
        #[schemars(skip)]
        pub compact: bool,
    }

    pub struct ShowTool {
        /// The tool's slug
        pub slug: String,
    }

    pub struct RefreshTools {}

    pub struct RunTool {
        /// The tool's slug, from a search
        pub slug: String,
        /// The arguments, as one JSON object
        #[arg(long, value_name = "JSON", value_parser = input::json_arguments)]
        #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
        pub args: Option<Box<RawValue>>,
        /// The account, where the toolkit has several
        #[arg(long, value_name = "ID")]
        pub account: Option<String>,
        /// The approval that an earlier try returned
        #[arg(long, value_name = "ID")]
        pub approval: Option<String>,
        /// What the human said, when they said yes in chat
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        pub evidence: Option<String>,
        /// Why, for the human who is asked
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        pub reason: Option<String>,
        /// The task that it belongs to
        #[arg(long, value_name = "ID")]
        pub task: Option<String>,
        /// Check the arguments and say whether it would ask, without running it
        #[arg(long)]
        #[serde(default)]
        pub dry_run: bool,
        /// How long the tool, and any wait for approval, may take
        #[arg(long, value_name = "MS")]
        pub timeout_ms: Option<u64>,
        /// Answer with redacted text in place of the provider's data.
        #[arg(skip)]
        #[serde(default)]
        #[schemars(skip)]
        pub as_text: bool,
    }

    pub struct GetResult {
        /// The run's id
        pub run_id: String,
        /// Answer with redacted text in place of the provider's data.
        #[arg(skip)]
        #[serde(default)]
        #[schemars(skip)]
        pub as_text: bool,
    }
}

messages! {
    /// Answered with the version of all that searches depend on, once it is no longer the one `seen`.
    pub struct WatchTools {
        pub seen: Option<String>,
        pub timeout_ms: u64,
    }

    pub struct GetSearchStatus {
        /// If the model is at work, answer when it is done or after a second.
        pub wait: bool,
    }

    pub struct SearchStatus {
        pub tools: usize,
        pub mode: SearchMode,
        /// Why that mode, or how far the model has got.
        pub detail: String,
        pub busy: bool,
        /// The model is wanted, but could not be had.
        pub failed: bool,
    }

    pub struct Tool {
        pub slug: String,
        pub toolkit: String,
        pub approval: Gating,
        /// Why it runs or asks.
        pub why: String,
        pub risk: Risk,
        pub connected: bool,
        pub description: String,
        pub input_schema: Box<RawValue>,
    }

    /// A result, a request for approval, or what a dry run found.
    #[derive(Default)]
    #[serde(default)]
    pub struct RunReply {
        pub ok: bool,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub dry_run: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub run_id: Option<String>,
        /// The provider's reply, whole and unredacted.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub data: Option<Box<RawValue>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub text: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub requires_approval: Option<bool>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub approval_id: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub risk: Option<Risk>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub why: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub url: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub question: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub next_actions: Vec<String>,
    }
}

impl std::fmt::Display for SearchStatus {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} tools, searched by {} ({})", self.tools, self.mode, self.detail)
    }
}

/// The top level of a tool's schema.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Outline<Property> {
    pub required: Vec<String>,
    pub properties: BTreeMap<String, Property>,
}

impl<Property: Default + serde::de::DeserializeOwned> Outline<Property> {
    /// A provider may send any schema. An odd one has an empty outline, so that it does not hide its tool.
    pub fn of(schema: &str) -> Self {
        serde_json::from_str(schema).unwrap_or_default()
    }
}

impl Tool {
    pub fn outline<Property: Default + serde::de::DeserializeOwned>(&self) -> Outline<Property> {
        Outline::of(self.input_schema.get())
    }
}
