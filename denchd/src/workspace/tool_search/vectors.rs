//! Gets a vector for each indexed tool in the background: from the database where it has been worked out
//! before, and otherwise from the model.

use std::collections::HashSet;
use std::sync::Arc;

use proto::Result;
use tokio::sync::watch;

use crate::search::model::{Encoder, Failure, Source};
use crate::search::{Index, Vector, Views};
use crate::tokens::hash;
use crate::workspace::{Actor, View};

/// Among fewer tools than this, words alone do well enough to spare the download and the memory.
const WORTH_A_MODEL: usize = 200;
/// Tools embedded between commits, and so the most work that a stop can lose or be kept waiting by.
const BATCH: usize = 32;
/// About what is embedded in half a second.
const A_FEW: usize = 4 * BATCH;

/// The digest of the text that a vector was made from.
type Key = [u8; 32];

pub struct Vectors {
    pub encoder: Arc<Encoder>,
    /// In the index's order.
    pub tools: Vec<Vector>,
}

#[derive(Clone)]
pub enum Progress {
    Unwanted(String),
    Loading,
    Downloading,
    Embedding { left: usize },
    Ready(Arc<Vectors>),
    Failed(String),
}

impl Progress {
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Loading | Self::Downloading | Self::Embedding { .. })
    }

    pub fn is_nearly_ready(&self) -> bool {
        matches!(self, Self::Loading | Self::Embedding { left: ..=A_FEW })
    }
}

/// The work stops when the receiver is dropped.
pub fn start(actor: &Actor, index: Arc<Index>) -> watch::Receiver<Progress> {
    let unwanted = |why| watch::channel(Progress::Unwanted(why)).1;
    match actor.host.settings.search_model {
        Source::Off => return unwanted("search_model is off".into()),
        Source::Hub if index.len() < WORTH_A_MODEL => {
            return unwanted(format!("the model joins in from {WORTH_A_MODEL} tools"));
        }
        _ => {}
    }
    let (progress, receiver) = watch::channel(Progress::Loading);
    let dench = Actor::dench(actor.host.clone(), actor.workspace.clone());
    actor.host.background.spawn(async move {
        let outcome = tokio::select! {
            outcome = gather(&dench, index, &progress) => outcome,
            () = progress.closed() => return,
            () = dench.host.stopping.cancelled() => return,
        };
        progress.send_replace(match outcome {
            Ok(vectors) => Progress::Ready(Arc::new(vectors)),
            Err(cause) => {
                tracing::warn!("searching by words alone: {cause}");
                Progress::Failed(cause.to_string())
            }
        });
        super::version::outdate(&dench);
    });
    receiver
}

async fn gather(
    dench: &Actor,
    index: Arc<Index>,
    progress: &watch::Sender<Progress>,
) -> Result<Vectors, Failure> {
    let on_download = || drop(progress.send_replace(Progress::Downloading));
    let encoder = dench.host.model.encoder(&dench.host.settings.search_model, on_download).await?;
    let Stored { mut tools, missing, unused } = dench.scan(move |view| Stored::read(view, &index)).await?;
    if !unused.is_empty() {
        let forget = "DELETE FROM vectors WHERE workspace = ?1 AND digest = ?2";
        dench
            .write(move |change| {
                unused.iter().try_for_each(|key| change.run(forget, &[&change.workspace, key]).map(drop))
            })
            .await?;
    }

    let mut missing = missing.into_iter();
    while missing.len() > 0 {
        progress.send_replace(Progress::Embedding { left: missing.len() });
        let (places, batch): (Vec<usize>, Vec<Views>) = missing.by_ref().take(BATCH).unzip();
        for (place, vector) in places.into_iter().zip(embed_and_store(dench, encoder.clone(), batch).await?) {
            tools[place] = vector;
        }
    }
    Ok(Vectors { encoder, tools })
}

async fn embed_and_store(
    dench: &Actor,
    encoder: Arc<Encoder>,
    batch: Vec<Views>,
) -> Result<Vec<Vector>, Failure> {
    let keys: Vec<Key> = batch.iter().map(key).collect();
    let embed = move || batch.iter().map(|views| encoder.tool(views)).collect::<Result<Vec<_>, _>>();
    let vectors = tokio::task::spawn_blocking(embed).await??;
    let stored = dench.write(move |change| {
        for (key, vector) in keys.iter().zip(&vectors) {
            let store = "INSERT OR IGNORE INTO vectors VALUES (?1, ?2, ?3)";
            change.run(store, &[&change.workspace, key, &vector.to_bytes()])?;
        }
        Ok(vectors)
    });
    Ok(stored.await?)
}

fn key(views: &Views) -> Key {
    hash(&[Encoder::RECIPE.as_bytes(), views.slug_and_summary.as_bytes()])
}

struct Stored {
    /// Zero where one is missing.
    tools: Vec<Vector>,
    missing: Vec<(usize, Views)>,
    /// Made for tools that have since changed or gone.
    unused: HashSet<Key>,
}

impl Stored {
    fn read(view: &View, index: &Index) -> Result<Self> {
        let keys =
            view.values::<Key>("SELECT digest FROM vectors WHERE workspace = ?1", &[&view.workspace])?;
        let mut stored = Self {
            tools: Vec::with_capacity(index.len()),
            missing: Vec::new(),
            unused: keys.into_iter().collect(),
        };
        for (place, slug) in index.slugs().enumerate() {
            // If the tool has just gone, this index is about to be dropped anyway.
            let query = "SELECT description FROM tools WHERE workspace = ?1 AND slug = ?2";
            let description: String = view.value(query, &[&view.workspace, &slug])?.unwrap_or_default();
            let views = Views::of(slug, &description);
            let key = key(&views);
            let query = "SELECT vector FROM vectors WHERE workspace = ?1 AND digest = ?2";
            let bytes = view.value(query, &[&view.workspace, &key])?;
            stored.unused.remove(&key);
            stored.missing.extend(bytes.is_none().then_some((place, views)));
            stored.tools.push(bytes.map_or(Vector::ZERO, Vector::from_bytes));
        }
        Ok(stored)
    }
}
