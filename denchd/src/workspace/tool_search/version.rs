//! What other machines hold their cached answers against.

use parking_lot::Mutex;
use proto::Result;
use proto::tools::WatchTools;

use crate::tokens::new_id;
use crate::workspace::{Actor, Change};

/// Random, so that none outlives a restart.
#[derive(Default)]
pub struct Version(Mutex<Option<String>>);

fn topic(actor: &Actor) -> String {
    format!("{}/tools", actor.workspace.info.id)
}

pub fn answers_changed(change: &Change) {
    let actor = change.actor.clone();
    change.transaction().after_commit(move || outdate(&actor));
}

pub fn outdate(actor: &Actor) {
    *actor.workspace.tool_search.version.0.lock() = None;
    actor.host.signals.send(&topic(actor));
}

pub async fn watch(actor: Actor, WatchTools { seen, timeout_ms }: WatchTools) -> Result<String> {
    let version = || async {
        Ok(actor.workspace.tool_search.version.0.lock().get_or_insert_with(|| new_id("tools")).clone())
    };
    actor.host.watch(&topic(&actor), timeout_ms, version, |now| seen.as_ref() != Some(now)).await
}
