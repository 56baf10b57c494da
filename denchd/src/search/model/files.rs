//! The model's two files, from a folder or by way of Hugging Face's cache. Nothing is loaded unless it has
//! the pinned digest.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use proto::home::variable;
use sha2::{Digest, Sha256};

use super::{Failure, NAME, Source};
use crate::tools::http::root_cause;

const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
const SILENCE: Duration = Duration::from_secs(30);

pub struct Pinned {
    name: &'static str,
    size: usize,
    sha256: &'static str,
}

pub static NETWORK: Pinned = Pinned {
    name: "onnx/model_quantized.onnx",
    size: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};

pub static TOKENIZER: Pinned = Pinned {
    name: "tokenizer.json",
    size: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};

impl Pinned {
    pub async fn get(&'static self, source: &Source, on_download: impl Fn()) -> Result<Vec<u8>, Failure> {
        if let Source::Folder(folder) = source {
            return self.read(folder.join(self.name)).await;
        }
        let path = hub_snapshot().ok_or("there is no home folder, and HF_HOME is not set")?.join(self.name);
        if let Ok(bytes) = self.read(path.clone()).await {
            return Ok(bytes);
        }
        if is_offline() {
            return Err(
                format!("HF_HUB_OFFLINE is set, and there is no good copy at {}", path.display()).into()
            );
        }
        on_download();
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let url =
            format!("{}/{NAME}/resolve/{REVISION}/{}", endpoint.trim().trim_end_matches('/'), self.name);
        let bytes = self
            .download(&url)
            .await
            .map_err(|cause| format!("cannot fetch {url}: {}", root_cause(&cause)))?;
        tokio::task::spawn_blocking(move || {
            self.check(&bytes, &url)?;
            if let Err(cause) = save(&path, &bytes) {
                tracing::warn!("could not keep {}, so it will be fetched again: {cause}", path.display());
            }
            Ok(bytes)
        })
        .await?
    }

    async fn read(&'static self, path: PathBuf) -> Result<Vec<u8>, Failure> {
        tokio::task::spawn_blocking(move || {
            let bytes =
                std::fs::read(&path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
            self.check(&bytes, &path.to_string_lossy()).map(|()| bytes)
        })
        .await?
    }

    async fn download(&self, url: &str) -> reqwest::Result<Vec<u8>> {
        let client = reqwest::Client::builder().connect_timeout(SILENCE).read_timeout(SILENCE).build()?;
        let mut response = client.get(url).send().await?.error_for_status()?;
        let mut bytes = Vec::with_capacity(self.size);
        while bytes.len() <= self.size
            && let Some(chunk) = response.chunk().await?
        {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    fn check(&self, bytes: &[u8], origin: &str) -> Result<(), Failure> {
        if hex::encode(Sha256::digest(bytes)) != self.sha256 {
            return Err(format!("{origin} is not the pinned file, whose SHA-256 is {}", self.sha256).into());
        }
        Ok(())
    }
}

/// Where Hugging Face's own clients keep this revision, so that one download serves them and Dench.
fn hub_snapshot() -> Option<PathBuf> {
    let folder = |name| variable(name).map(PathBuf::from);
    let cache = || folder("XDG_CACHE_HOME").or_else(|| Some(proto::home::user_home()?.join(".cache")));
    let home = || folder("HF_HOME").or_else(|| Some(cache()?.join("huggingface")));
    let hub = folder("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")))?;
    Some(hub.join(format!("models--{}/snapshots/{REVISION}", NAME.replace('/', "--"))))
}

fn is_offline() -> bool {
    variable("HF_HUB_OFFLINE")
        .is_some_and(|value| matches!(&*value.to_lowercase(), "1" | "on" | "yes" | "true"))
}

fn save(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
