//! Searching a workspace's tools. [`crate::search`] ranks; this keeps it fed and answers with rows.

mod rows;
mod snapshot;
mod vectors;
mod version;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use proto::doctor::Finding;
use proto::tools::{GetSearchStatus, SearchStatus, SearchTools, Tool};
use proto::{Code, Error, Result, limits};
use snapshot::{Question, Snapshot};
use tokio::sync::OnceCell;
pub(super) use version::answers_changed;

use super::connections::discovery;
use super::{Actor, Change, Routes, View, catalog, connections, policy};
use crate::tokens::hash;

const DEFAULT_LIMIT: u32 = 20;
/// Up to this many rows are quick to read and small to remember.
const SHORT_LIST: usize = 100;

pub fn routes(routes: &mut Routes) {
    routes.add(search).add(status).add(version::watch);
}

#[derive(Default)]
pub struct ToolSearch {
    /// Built when first needed. A change to the tools swaps in an empty cell.
    current: Mutex<Arc<OnceCell<Arc<Snapshot>>>>,
    changed: AtomicBool,
    version: version::Version,
}

impl ToolSearch {
    fn forget(&self) {
        *self.current.lock() = Arc::default();
        self.changed.store(true, Ordering::Relaxed);
    }
}

async fn snapshot(actor: &Actor) -> Result<Arc<Snapshot>> {
    let current = actor.workspace.tool_search.current.lock().clone();
    current.get_or_try_init(|| Snapshot::build(actor)).await.cloned()
}

/// Every write to the stored tools must call this.
pub(super) fn tools_changed(change: &Change) {
    let workspace = change.actor.workspace.clone();
    change.transaction().after_commit(move || workspace.tool_search.forget());
    answers_changed(change);
}

/// Starts on new tools before anyone searches for them.
pub(super) async fn catch_up(actor: &Actor) -> Result<()> {
    if actor.workspace.tool_search.changed.swap(false, Ordering::Relaxed) {
        snapshot(actor).await?;
    }
    Ok(())
}

/// Brings the index of words up to date, and gives a model that failed another try.
pub(super) async fn refresh(actor: &Actor) -> Result<()> {
    if snapshot(actor).await?.model_failed() {
        actor.workspace.tool_search.forget();
    }
    catch_up(actor).await
}

/// Tools that have worked here win close calls from then on.
pub(super) fn note_use(change: &Change, slug: &str) -> Result<()> {
    if change.run("INSERT OR IGNORE INTO used_tools VALUES (?1, ?2)", &[&change.workspace, &slug])? > 0 {
        answers_changed(change);
    }
    Ok(())
}

fn used_tools(view: &View) -> Result<Vec<String>> {
    view.values("SELECT slug FROM used_tools WHERE workspace = ?1 ORDER BY slug", &[&view.workspace])
}

/// What someone who typed an unknown slug may have meant.
pub(super) async fn near_slugs(actor: &Actor, slug: &str) -> Result<Vec<String>> {
    Ok(snapshot(actor).await?.index.near_slugs(slug, 5).into_iter().map(String::from).collect())
}

pub async fn search(actor: Actor, request: SearchTools) -> Result<Vec<Tool>> {
    limits::required("query", &request.query, limits::TITLE)?;
    let limit = request.limit.unwrap_or(DEFAULT_LIMIT) as usize;
    if limit == 0 {
        return Err(Error::invalid("The limit is 0.").next("Ask for at least one result."));
    }
    let toolkit = connections::prepare_search(&actor, request.toolkit.as_deref()).await?;
    let (connected, used) =
        actor.read(|view| Ok((connections::connected_toolkits(view)?, used_tools(view)?)))?;
    let text = request.query.trim().to_lowercase();
    let slugs = find(&actor, Question { text, toolkit, limit, connected: connected.clone(), used }).await?;

    // The key holds all else that rows depend on, so a new policy or connection shows at once.
    let (snapshot, policies) = (snapshot(&actor).await?, actor.read(policy::all)?);
    let key = serde_json::to_vec(&(&slugs, &policies, &actor.id, &connected)).map_err(Error::internal)?;
    let key = (request.compact && limit <= SHORT_LIST).then(|| hash(&[&key]));
    if let Some(rows) = key.and_then(|key| snapshot.compact_rows.lock().get(&key).cloned()) {
        return Ok(rows);
    }
    let describe = move |view: &View| {
        let stored = slugs.iter().filter_map(|slug| catalog::load(view, slug).transpose());
        let tools = stored.map(|tool| tool?.describe(&policies, &view.actor.id, &connected));
        tools.map(|tool| if request.compact { rows::compact(tool?) } else { tool }).collect()
    };
    let rows: Vec<Tool> =
        if limit <= SHORT_LIST { actor.read(describe) } else { actor.scan(describe).await }?;
    if let Some(key) = key {
        snapshot.compact_rows.lock().put(key, rows.clone());
    }
    Ok(rows)
}

/// Looks on disk, and where the query points past what is there, brings that in and looks again.
async fn find(actor: &Actor, question: Question) -> Result<Arc<[String]>> {
    let answer = snapshot(actor).await?.answer(question.clone()).await?;
    if discovery::follow(actor, answer.leads.iter().cloned()).await? {
        return Ok(snapshot(actor).await?.answer(question).await?.slugs.clone());
    }
    Ok(answer.slugs.clone())
}

pub async fn examine(actor: &Actor) -> Finding {
    match status(actor.clone(), GetSearchStatus { wait: false }).await {
        Ok(status) if status.failed => {
            let advice =
                "Run `dench tool refresh` to try again, or set search_model to a folder or to \"off\".";
            Finding::warning("tool search", Error::new(Code::InvalidConfig, status.to_string()).next(advice))
        }
        outcome => Finding::of("tool search", outcome.map(|status| status.to_string())),
    }
}

pub async fn status(actor: Actor, request: GetSearchStatus) -> Result<SearchStatus> {
    Ok(snapshot(&actor).await?.status(request.wait).await)
}
