//! The daemon as a host: its database, its workspaces, and their upkeep.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use parking_lot::Mutex;
use proto::workspaces::WorkspaceRef;
use proto::{Code, Error, Result, limits};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{
    Actor, approvals, catalog, connections, log, logins, passwords, receipts, runs, tool_search, workspaces,
};
use crate::db::Db;
use crate::notify::Notifier;
use crate::search::model::Model;
use crate::settings::Settings;
use crate::signals::Signals;

pub struct Host {
    pub db: Db,
    pub settings: Settings,
    /// The dashboard's address, without a final slash.
    pub url: String,
    /// Whether other machines can reach it.
    pub is_team: bool,
    pub signals: Signals,
    /// Work that outlives the request that began it, and that shutdown waits for.
    pub background: TaskTracker,
    pub stopping: CancellationToken,
    pub(super) guesses: passwords::Guesses,
    pub(super) notifier: Notifier,
    pub(super) authorizations: connections::authorizations::Authorizations,
    pub(super) results: runs::RecentResults,
    pub(super) model: Model,
    workspaces: Mutex<HashMap<i64, Arc<Workspace>>>,
}

pub struct Workspace {
    pub number: i64,
    pub info: WorkspaceRef,
    pub(super) providers: connections::Providers,
    pub(super) validators: catalog::Validators,
    pub(super) tool_search: tool_search::ToolSearch,
}

impl Host {
    pub async fn open(database: &Path, settings: Settings, url: String, is_team: bool) -> Result<Arc<Self>> {
        let host = Arc::new(Self {
            db: Db::open(database)?,
            settings,
            url,
            is_team,
            signals: Signals::default(),
            background: TaskTracker::new(),
            stopping: CancellationToken::new(),
            guesses: passwords::Guesses::default(),
            notifier: Notifier::new(tokio::runtime::Handle::current()),
            authorizations: Default::default(),
            results: runs::RecentResults::default(),
            model: Model::default(),
            workspaces: Mutex::default(),
        });
        workspaces::create_first(&host).await?;
        runs::close_interrupted(&host).await?;
        Ok(host)
    }

    pub fn workspace(&self, number: i64) -> Result<Arc<Workspace>> {
        if let Some(workspace) = self.workspaces.lock().get(&number) {
            return Ok(workspace.clone());
        }
        let info = self.db.read(|sql| workspaces::load(sql, number))?;
        Ok(self.workspaces.lock().entry(number).or_insert_with(|| Workspace::new(number, info)).clone())
    }

    pub fn check_storage(&self) -> Result<()> {
        self.db.read(workspaces::numbers).map(drop)
    }

    /// Dench itself, in each of the workspaces.
    pub fn caretakers(self: &Arc<Self>) -> Result<Vec<Actor>> {
        let numbers = self.db.read(workspaces::numbers)?;
        numbers.into_iter().map(|number| Ok(Actor::dench(self.clone(), self.workspace(number)?))).collect()
    }

    /// Looks at something each time that `topic` changes, until it is `ready` or the time is up.
    pub async fn watch<T, F: Future<Output = Result<T>>>(
        &self,
        topic: &str,
        timeout_ms: u64,
        look: impl Fn() -> F,
        ready: impl Fn(&T) -> bool,
    ) -> Result<T> {
        self.watch_any(&[topic.to_owned()], timeout_ms, look, ready).await
    }

    pub async fn watch_any<T, F: Future<Output = Result<T>>>(
        &self,
        topics: &[String],
        timeout_ms: u64,
        look: impl Fn() -> F,
        ready: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let deadline = tokio::time::Instant::now() + Duration::from_millis(timeout_ms.min(limits::POLL_MS));
        loop {
            let changed = select_all(topics.iter().map(|topic| Box::pin(self.signals.next(topic))));
            let seen = look().await?;
            if ready(&seen) || tokio::time::Instant::now() >= deadline {
                return Ok(seen);
            }
            tokio::select! {
                _ = tokio::time::timeout_at(deadline, changed) => {}
                () = self.stopping.cancelled() => {
                    return Err(Error::new(Code::DaemonUnavailable, "denchd is stopping."));
                }
            }
        }
    }

    /// Slow upkeep. Nothing's correctness waits for it: reads work out expiry by themselves.
    pub async fn tidy(self: &Arc<Self>) -> Result<()> {
        self.signals.forget_unwatched();
        logins::forget_old(self).await?;
        receipts::forget_old(self).await?;
        for dench in self.caretakers()? {
            approvals::expire_overdue(&dench).await?;
            connections::refresh_old(&dench)?;
            log::index_for_search(&dench).await?;
            tool_search::catch_up(&dench).await?;
        }
        Ok(())
    }

    /// Lets running calls finish until the deadline, then stops every provider and the database.
    pub async fn close(self: &Arc<Self>, deadline: tokio::time::Instant) {
        self.background.close();
        let _ = tokio::time::timeout_at(deadline, self.background.wait()).await;
        let workspaces: Vec<_> = self.workspaces.lock().values().cloned().collect();
        futures_util::future::join_all(workspaces.iter().map(|workspace| workspace.providers.stop_all()))
            .await;
        if let Err(error) = runs::close_interrupted(self).await {
            tracing::warn!("could not log the interrupted calls: {error}");
        }
        self.db.close();
    }
}

impl Workspace {
    pub(super) fn new(number: i64, info: WorkspaceRef) -> Arc<Self> {
        Arc::new(Self {
            number,
            info,
            providers: Default::default(),
            validators: Default::default(),
            tool_search: Default::default(),
        })
    }
}
