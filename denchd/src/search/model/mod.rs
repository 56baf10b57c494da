//! The embedding model: where it comes from, and loading it once for the whole daemon.

mod encoder;
mod files;

use std::path::PathBuf;
use std::sync::Arc;

pub use encoder::Encoder;
use serde::Deserialize;
use tokio::sync::OnceCell;

/// Search goes on by words whatever goes wrong here, so a failure is only ever shown.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

pub const NAME: &str = "Xenova/all-MiniLM-L6-v2";

/// The `search_model` setting.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Source {
    Hub,
    Off,
    Folder(PathBuf),
}

impl TryFrom<String> for Source {
    type Error = &'static str;

    fn try_from(setting: String) -> Result<Self, Self::Error> {
        let setting = setting.trim();
        match (setting.to_lowercase().as_str(), setting.strip_prefix("~/").zip(proto::home::user_home())) {
            ("auto", _) => Ok(Self::Hub),
            ("off", _) => Ok(Self::Off),
            (_, Some((rest, home))) => Ok(Self::Folder(home.join(rest))),
            _ if setting.starts_with('/') => Ok(Self::Folder(setting.into())),
            _ => Err("expected \"auto\", \"off\" or the full path of a folder"),
        }
    }
}

#[derive(Default)]
pub struct Model(OnceCell<Arc<Encoder>>);

impl Model {
    /// Calls `on_download` before anything slow. A failure is not kept, so the next call tries again.
    pub async fn encoder(&self, source: &Source, on_download: impl Fn()) -> Result<Arc<Encoder>, Failure> {
        let load = async || {
            let network = files::NETWORK.get(source, &on_download).await?;
            let tokenizer = files::TOKENIZER.get(source, &on_download).await?;
            tokio::task::spawn_blocking(move || Encoder::load(network, &tokenizer).map(Arc::new)).await?
        };
        self.0.get_or_try_init(load).await.cloned()
    }
}
