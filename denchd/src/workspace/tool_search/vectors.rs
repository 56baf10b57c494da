//! Gets a vector for each indexed tool in the background: from the database where it has been worked out
//! before, and otherwise from the model.

use std::ops::ControlFlow;
use std::sync::Arc;

use foldhash::HashMap;
use proto::Result;
use tokio::sync::{oneshot, watch};

use crate::search::model::{Encoder, Failure, Source};
use crate::search::{Index, Vector, Views};
use crate::tokens::hash;
use crate::workspace::{Actor, View, catalog};

/// Among fewer tools than this, words alone do well enough to spare the download and the memory.
const WORTH_A_MODEL: usize = 200;
/// Tools embedded between commits, and so the most work that a stop can lose or be kept waiting by.
const BATCH: usize = 32;
/// About what is embedded in half a second.
const A_FEW: usize = 4 * BATCH;

/// The digest of the text that a vector was made from.
pub type Key = [u8; 32];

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

/// An index, and the key of each of its tools' vectors.
pub struct Indexed {
    pub index: Arc<Index>,
    pub keys: Vec<Key>,
}

/// Why the model is left out, if it is.
pub fn unwanted(actor: &Actor) -> Result<Option<String>> {
    Ok(match actor.host.settings.search_model {
        Source::Off => Some("search_model is off".into()),
        Source::Hub if actor.read(catalog::size)? < WORTH_A_MODEL => {
            Some(format!("the model joins in from {WORTH_A_MODEL} tools"))
        }
        _ => None,
    })
}

/// Loads the model while the index is being built. The work stops when the receiver is dropped.
pub fn start(actor: &Actor, indexed: oneshot::Receiver<Indexed>) -> watch::Receiver<Progress> {
    let (progress, receiver) = watch::channel(Progress::Loading);
    let dench = Actor::dench(actor.host.clone(), actor.workspace.clone());
    actor.host.background.spawn(async move {
        let outcome = tokio::select! {
            biased;
            () = progress.closed() => return,
            () = dench.host.stopping.cancelled() => return,
            outcome = gather(&dench, indexed, &progress) => outcome,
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
    indexed: oneshot::Receiver<Indexed>,
    progress: &watch::Sender<Progress>,
) -> Result<Vectors, Failure> {
    let on_download = || drop(progress.send_replace(Progress::Downloading));
    let encoder = dench.host.model.encoder(&dench.host.settings.search_model, on_download);
    let stored = async {
        let Indexed { index, keys } = indexed.await?;
        Ok((index, dench.scan(move |view| Stored::read(view, &keys)).await?))
    };
    let (encoder, (index, Stored { mut tools, missing, unused })) = tokio::try_join!(encoder, stored)?;
    if !unused.is_empty() {
        let forget = "DELETE FROM vectors WHERE workspace = ?1 AND digest = ?2";
        dench
            .write(move |change| {
                unused.iter().try_for_each(|key| change.run(forget, &[&change.workspace, key]).map(drop))
            })
            .await?;
    }

    for (done, places) in missing.chunks(BATCH).enumerate() {
        progress.send_replace(Progress::Embedding { left: missing.len() - done * BATCH });
        let texts = |view: &View| places.iter().map(|&place| texts_of(view, index.slug(place))).collect();
        let vectors = embed_and_store(dench, encoder.clone(), dench.read(texts)?).await?;
        for (&place, vector) in places.iter().zip(vectors) {
            tools[place] = vector;
        }
    }
    Ok(Vectors { encoder, tools })
}

fn texts_of(view: &View, slug: &str) -> Result<(Key, Views)> {
    // If the tool has just changed or gone, its index is about to be dropped anyway.
    let query = "SELECT description FROM tools WHERE workspace = ?1 AND slug = ?2";
    let description: String = view.value(query, &[&view.workspace, &slug])?.unwrap_or_default();
    Ok((key(slug, &description), Views::of(slug, &description)))
}

async fn embed_and_store(
    dench: &Actor,
    encoder: Arc<Encoder>,
    batch: Vec<(Key, Views)>,
) -> Result<Vec<Vector>, Failure> {
    let (keys, batch): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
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

pub fn key(slug: &str, description: &str) -> Key {
    hash(&[Encoder::RECIPE.as_bytes(), slug.as_bytes(), description.as_bytes()])
}

struct Stored {
    /// Zero where one is missing.
    tools: Vec<Vector>,
    missing: Vec<usize>,
    /// Made for tools that have since changed or gone.
    unused: Vec<Key>,
}

impl Stored {
    fn read(view: &View, keys: &[Key]) -> Result<Self> {
        let mut wanted: HashMap<&Key, usize> = keys.iter().zip(0..).collect();
        let (mut tools, mut unused) = (vec![Vector::ZERO; keys.len()], Vec::new());
        // The plus has the table read in order, where its index would jump about.
        view.each("SELECT digest, vector FROM vectors WHERE +workspace = ?1", &[&view.workspace], |row| {
            let key = row.take()?;
            match wanted.remove(&key) {
                Some(place) => tools[place] = Vector::from_bytes(row.take()?),
                None => unused.push(key),
            }
            Ok(ControlFlow::Continue(()))
        })?;
        let mut missing: Vec<_> = wanted.into_values().collect();
        missing.sort_unstable();
        Ok(Self { tools, missing, unused })
    }
}
