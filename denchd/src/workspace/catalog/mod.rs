//! The tools that a workspace knows: kept on disk, and shown.

mod storing;
mod validators;

use std::sync::Arc;

use proto::policy::{Effect, Policy};
use proto::tools::{Gating, RefreshTools, ShowTool, Tool};
use proto::{Done, Error, Result, limits};
use serde_json::value::RawValue;
pub(super) use storing::{reload, store};
pub(super) use validators::Validators;

use super::{Actor, Routes, View, connections, policy, tool_search};
use crate::db::Json;
use crate::rules::effect::{Hints, ToolFacts};
use crate::rules::policy::{Verdict, verdict};
use crate::tools::Provider;

pub fn routes(routes: &mut Routes) {
    routes.add(show).add(refresh);
}

pub struct StoredTool {
    pub slug: String,
    pub toolkit: String,
    pub name: String,
    hints: Hints,
    /// A digest of its name, hints, description and schema, which approvals and grants are tied to.
    pub definition: String,
    pub version: Option<String>,
    description: String,
    schema: String,
}

impl StoredTool {
    pub fn verdict(&self, policies: &[Policy], agent: &str) -> Verdict {
        let facts = ToolFacts {
            slug: &self.slug,
            toolkit: &self.toolkit,
            description: &self.description,
            hints: self.hints,
        };
        verdict(policies, agent, &facts)
    }

    pub(super) fn describe(self, policies: &[Policy], agent: &str, connected: &[String]) -> Result<Tool> {
        let Verdict { effect, why, risk, .. } = self.verdict(policies, agent);
        Ok(Tool {
            approval: if effect == Effect::Allow { Gating::Runs } else { Gating::Asks },
            connected: connected.contains(&self.toolkit),
            input_schema: RawValue::from_string(self.schema).map_err(Error::internal)?,
            slug: self.slug,
            toolkit: self.toolkit,
            description: self.description,
            why,
            risk,
        })
    }
}

pub(super) fn load(view: &View, slug: &str) -> Result<Option<StoredTool>> {
    let query = "SELECT slug, toolkit, name, hints, definition, version, description, schema FROM tools WHERE workspace = ?1 AND slug = ?2";
    view.one(query, &[&view.workspace, &slug], |row| {
        Ok(StoredTool {
            slug: row.take()?,
            toolkit: row.take()?,
            name: row.take()?,
            hints: row.take::<Json<_>>()?.0,
            definition: row.take()?,
            version: row.take()?,
            description: row.take()?,
            schema: row.take()?,
        })
    })
}

async fn find(actor: &Actor, typed: &str) -> Result<StoredTool> {
    limits::required("slug", typed, limits::TITLE)?;
    let slug = typed.trim().to_uppercase();
    if let Some(tool) = actor.read(|view| load(view, &slug))? {
        return Ok(tool);
    }
    connections::bring_in_tool(actor, &slug).await?;
    if let Some(tool) = actor.read(|view| load(view, &slug))? {
        return Ok(tool);
    }
    let mut error = Error::not_found("tool", &slug);
    let near = tool_search::near_slugs(actor, &slug).await?;
    if !near.is_empty() {
        error = error.next(format!("Did you mean {}?", near.join(", ")));
    }
    Err(error.next("Find a tool with `dench tool search \"WHAT TO DO\"`."))
}

/// A tool as its provider defines it now, with what is needed to call it.
pub struct Usable {
    pub tool: StoredTool,
    pub provider: Arc<dyn Provider>,
    pub account: String,
}

pub(super) async fn usable(actor: &Actor, slug: &str, account: Option<&str>) -> Result<Usable> {
    let toolkit = find(actor, slug).await?.toolkit;
    let (provider, account) = connections::choose(actor, &toolkit, account).await?;
    provider.prepare().await?;
    if provider.tools_may_have_changed() {
        reload(actor, &toolkit, &*provider).await?;
    }
    Ok(Usable { tool: find(actor, slug).await?, provider, account })
}

pub(super) fn size(view: &View) -> Result<usize> {
    view.count("SELECT count(*) FROM tools WHERE workspace = ?1", &[&view.workspace])
}

pub(super) fn has_tools(view: &View, toolkit: Option<&str>) -> Result<bool> {
    let filter = if toolkit.is_some() { "AND toolkit = ?2" } else { "" };
    view.exists(&format!("SELECT 1 FROM tools WHERE workspace = ?1 {filter}"), &[&view.workspace, &toolkit])
}

/// A tool, and what the gate does with it for an agent that has no policy of its own.
pub struct Judged {
    pub slug: String,
    pub description: String,
    pub verdict: Verdict,
}

/// The first of a toolkit's tools whose slug or description holds `words`, and how many do.
pub fn judged(view: &View, toolkit: &str, words: &str, limit: usize) -> Result<(Vec<Judged>, usize)> {
    let query = "SELECT slug FROM tools WHERE workspace = ?1 AND toolkit = ?2
                 AND (?3 = '' OR holds_words(slug || ' ' || description, ?3)) ORDER BY slug";
    let slugs: Vec<String> = view.values(query, &[&view.workspace, &toolkit, &words])?;
    let policies = policy::all(view)?;
    let judge = |tool: StoredTool| Judged {
        verdict: tool.verdict(&policies, ""),
        slug: tool.slug,
        description: tool.description,
    };
    let tools = slugs.iter().take(limit).filter_map(|slug| load(view, slug).transpose());
    Ok((tools.map(|tool| tool.map(judge)).collect::<Result<_>>()?, slugs.len()))
}

pub async fn show(actor: Actor, request: ShowTool) -> Result<Tool> {
    let tool = find(&actor, &request.slug).await?;
    actor.read(|view| tool.describe(&policy::all(view)?, &actor.id, &connections::connected_toolkits(view)?))
}

pub async fn refresh(actor: Actor, _: RefreshTools) -> Result<Done> {
    let listed = connections::refresh_all(&actor).await;
    tool_search::refresh(&actor).await?;
    listed?;
    Ok(Done::new(format!("{} tools are current", actor.read(size)?)))
}
