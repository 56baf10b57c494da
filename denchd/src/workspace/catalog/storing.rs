//! Keeps the stored tools the same as their providers' lists.

use std::collections::{HashMap, HashSet};

use proto::Result;
use proto::text::snake_case;

use crate::db::{Json, Param};
use crate::tokens::digest;
use crate::tools::{Definition, Listing, Provider};
use crate::workspace::{Actor, Change, View, approvals, connections, tool_search};

/// Lists a direct connection's tools again.
pub async fn reload(actor: &Actor, toolkit: &str, provider: &dyn Provider) -> Result<()> {
    let account = actor.read(|view| connections::direct_account(view, toolkit))?;
    let (Listing { tools, revision }, toolkit) = (provider.list_tools().await?, toolkit.to_owned());
    if !actor.read(|view| is_stored(view, &toolkit, &tools))? {
        let stored =
            actor.write(move |change| match connections::direct_account(change, &toolkit)? == account {
                true => store(change, &toolkit, tools),
                false => Ok(()),
            });
        stored.await?;
    }
    provider.tools_are_stored(revision);
    Ok(())
}

fn is_stored(view: &View, toolkit: &str, definitions: &[Definition]) -> Result<bool> {
    let query = "SELECT definition, version, deprecated FROM tools WHERE workspace = ?1 AND toolkit = ?2";
    let stored =
        view.all(query, &[&view.workspace, &toolkit], |row| Ok((row.take()?, row.take()?, row.take()?)))?;
    let listed = definitions.iter().map(|tool| (tool.digest(), tool.version.clone(), tool.deprecated));
    Ok(listed.collect::<HashSet<_>>() == stored.into_iter().collect())
}

/// Replaces a toolkit's tools. Approvals for those that changed lapse.
pub fn store(change: &Change, toolkit: &str, mut definitions: Vec<Definition>) -> Result<()> {
    if is_stored(change, toolkit, &definitions)? {
        return Ok(());
    }
    let forget = "DELETE FROM tools WHERE workspace = ?1 AND toolkit = ?2 RETURNING name, slug";
    let old_slugs: HashMap<String, String> = change
        .all(forget, &[&change.workspace, &toolkit], |row| Ok((row.take()?, row.take()?)))?
        .into_iter()
        .collect();
    // Known tools go first and keep their slugs, so that a newcomer cannot take one over.
    definitions.sort_by_cached_key(|tool| (!old_slugs.contains_key(&tool.name), tool.name.clone()));
    definitions.dedup_by(|one, other| one.name == other.name);
    for tool in &definitions {
        let Definition { name, description, schema, hints, version, deprecated } = tool;
        let plain = if version.is_some() { name.clone() } else { format!("{toolkit}_{}", snake_case(name)) };
        let distinct = format!("{plain}_{}", &digest(&[toolkit, name])[..6]);
        for slug in [old_slugs.get(name).unwrap_or(&plain), &distinct].map(|slug| slug.to_uppercase()) {
            let insert = "INSERT OR IGNORE INTO tools VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)";
            let (workspace, hints, definition) = (&change.workspace, &Json(hints), &tool.digest());
            let row: [&dyn Param; _] = [
                workspace,
                &slug,
                &toolkit,
                name,
                hints,
                definition,
                version,
                deprecated,
                description,
                schema,
            ];
            if change.run(insert, &row)? > 0 {
                break;
            }
        }
    }
    tool_search::tools_changed(change);
    approvals::lapse_outdated(change)
}
