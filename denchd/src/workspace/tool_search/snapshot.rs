//! Everything that is derived from one state of the stored tools. It is dropped whole when they change, so
//! nothing in it can be stale.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use proto::tools::{SearchMode, SearchStatus, Tool};
use proto::{Error, Result};
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, timeout, timeout_at};

use super::SHORT_LIST;
use super::vectors::{self, Indexed, Progress, Vectors};
use crate::search::{Apps, Document, Index, IndexBuilder, Scope, model};
use crate::tokens::hash;
use crate::workspace::connections::discovery::{self, Lead};
use crate::workspace::{Actor, View};

const CACHED_ANSWERS: NonZeroUsize = NonZeroUsize::new(256).unwrap();
const CACHED_ROWS: NonZeroUsize = NonZeroUsize::new(32).unwrap();
/// How long a new snapshot holds searches back for vectors that are nearly there, as after a restart.
const GRACE: Duration = Duration::from_secs(1);

pub struct Snapshot {
    pub index: Arc<Index>,
    offers: Arc<Offers>,
    built: Instant,
    progress: watch::Receiver<Progress>,
    /// By the digest of a question.
    answers: Mutex<LruCache<[u8; 32], Arc<Answer>>>,
    /// Reading, judging and trimming twenty schemas takes longer than ranking them.
    pub compact_rows: Mutex<LruCache<[u8; 32], Vec<Tool>>>,
}

/// The gateway's toolkits that are not on disk.
struct Offers {
    toolkits: Vec<String>,
    names: Apps,
}

pub struct Answer {
    /// Best first.
    pub slugs: Arc<[String]>,
    /// Where the gateway may have better.
    pub leads: Vec<Lead>,
}

/// All that an answer depends on, besides the snapshot.
#[derive(Clone, serde::Serialize)]
pub struct Question {
    pub text: String,
    pub toolkit: Option<String>,
    pub limit: usize,
    pub connected: Vec<String>,
    pub used: Vec<String>,
}

impl Snapshot {
    pub async fn build(actor: &Actor) -> Result<Arc<Self>> {
        let (send_index, indexed) = oneshot::channel();
        let progress = match vectors::unwanted(actor)? {
            Some(why) => watch::channel(Progress::Unwanted(why)).1,
            None => vectors::start(actor, indexed),
        };
        let with_keys = progress.borrow().is_busy();
        let indexed = actor.scan(move |view| index_tools(view, with_keys)).await?;
        let index = indexed.index.clone();
        // Nobody listens if the model is unwanted or has already failed.
        let _ = send_index.send(indexed);

        let mut toolkits = actor.read(discovery::offers)?;
        toolkits.retain(|toolkit| index.toolkit(toolkit).is_none());
        let offers = Arc::new(Offers { names: Apps::new(toolkits.iter().map(String::as_str)), toolkits });
        Ok(Arc::new(Self {
            index,
            offers,
            built: Instant::now(),
            progress,
            answers: Mutex::new(LruCache::new(CACHED_ANSWERS)),
            compact_rows: Mutex::new(LruCache::new(CACHED_ROWS)),
        }))
    }

    /// A toolkit's slug, however its name was spaced.
    fn toolkit(&self, typed: &str) -> Result<String> {
        self.index.toolkit(typed).map(String::from).ok_or_else(|| {
            let advice = match self.index.near_toolkit(typed) {
                Some(near) => format!("Did you mean --toolkit {near}?"),
                None => "See the connected ones with `dench apps`, or search without --toolkit.".into(),
            };
            Error::not_found("toolkit", typed).next(advice)
        })
    }

    pub async fn answer(&self, mut question: Question) -> Result<Arc<Answer>> {
        question.toolkit = question.toolkit.map(|typed| self.toolkit(&typed)).transpose()?;
        let vectors = match self.settled().await {
            Progress::Ready(vectors) => Some(vectors),
            _ => None,
        };
        let key = hash(&[&serde_json::to_vec(&(&question, vectors.is_some())).map_err(Error::internal)?]);
        if let Some(answer) = self.answers.lock().get(&key) {
            return Ok(answer.clone());
        }
        let (index, offers) = (self.index.clone(), self.offers.clone());
        let ranked =
            tokio::task::spawn_blocking(move || rank(&index, &offers, vectors.as_deref(), &question));
        let answer = Arc::new(ranked.await.map_err(Error::internal)??);
        if answer.slugs.len() <= SHORT_LIST {
            self.answers.lock().put(key, answer.clone());
        }
        Ok(answer)
    }

    pub fn model_failed(&self) -> bool {
        matches!(*self.progress.borrow(), Progress::Failed(_))
    }

    /// With `wait`, gives work in progress a moment to finish, which paces a client that shows it.
    pub async fn status(&self, wait: bool) -> SearchStatus {
        if wait {
            let _ = timeout(GRACE, self.progress.clone().wait_for(|progress| !progress.is_busy())).await;
        }
        let progress = self.settled().await;
        let (mode, detail) = match &progress {
            Progress::Ready(_) => (SearchMode::Meaning, format!("with {}", model::NAME)),
            Progress::Unwanted(why) => (SearchMode::Words, why.clone()),
            Progress::Failed(why) => (SearchMode::Words, format!("the model is unavailable: {why}")),
            Progress::Loading => (SearchMode::Words, "loading the model".into()),
            Progress::Downloading => (SearchMode::Words, format!("fetching {}, 23 MB", model::NAME)),
            Progress::Embedding { left } => (SearchMode::Words, format!("embedding, {left} to go")),
        };
        let (busy, failed) = (progress.is_busy(), matches!(progress, Progress::Failed(_)));
        SearchStatus { tools: self.index.len(), mode, detail, busy, failed }
    }

    async fn settled(&self) -> Progress {
        let mut progress = self.progress.clone();
        let _ =
            timeout_at(self.built + GRACE, progress.wait_for(|progress| !progress.is_nearly_ready())).await;
        progress.borrow().clone()
    }
}

fn index_tools(view: &View, with_keys: bool) -> Result<Indexed> {
    let (mut builder, mut keys) = (IndexBuilder::default(), Vec::new());
    view.each(
        "SELECT slug, toolkit, description, deprecated FROM tools WHERE workspace = ?1",
        &[&view.workspace],
        |row| {
            let (slug, toolkit, description): (String, String, String) =
                (row.take()?, row.take()?, row.take()?);
            keys.extend(with_keys.then(|| vectors::key(&slug, &description)));
            builder.add(Document {
                slug: &slug,
                toolkit: &toolkit,
                description: &description,
                deprecated: row.take()?,
            });
            Ok(ControlFlow::Continue(()))
        },
    )?;
    Ok(Indexed { index: Arc::new(builder.finish()), keys })
}

fn rank(index: &Index, offers: &Offers, vectors: Option<&Vectors>, question: &Question) -> Result<Answer> {
    let Question { text, toolkit, limit, connected, used } = question;
    let intent =
        index.interpret_with(text, |word| vectors.is_some_and(|vectors| vectors.encoder.knows(word)));
    let meaning = vectors.map(|vectors| vectors.encoder.query(intent.text(), &vectors.tools));
    let scope = Scope { toolkit: toolkit.as_deref(), limit: *limit, connected, familiar: used };
    let slugs = index.search(&intent, &scope, meaning.transpose().map_err(Error::internal)?);

    let named = offers.names.named_in(text);
    let leads = match toolkit {
        Some(_) => Vec::new(),
        None if !named.is_empty() => {
            named.iter().map(|&at| Lead::Toolkit(offers.toolkits[at].clone())).collect()
        }
        None if intent.looks_elsewhere(!slugs.is_empty()) => vec![Lead::Query(text.clone())],
        None => Vec::new(),
    };
    Ok(Answer { slugs: slugs.into_iter().map(String::from).collect(), leads })
}
