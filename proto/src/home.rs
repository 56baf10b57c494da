//! Where things are on disk. Both programs derive these paths alike.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::{Code, Error, Result};

/// The longest socket path that macOS accepts; Linux allows a little more.
const SOCKET_PATH_LIMIT: usize = 103;

#[derive(Clone, Debug)]
pub struct Home {
    pub root: PathBuf,
    pub socket: PathBuf,
}

/// An environment variable, where blank counts as unset.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// From `HOME` alone: asking the user database loads plug-ins, which crash a statically linked program.
pub fn user_home() -> Option<PathBuf> {
    env::var_os("HOME").filter(|home| !home.is_empty()).map(PathBuf::from)
}

impl Home {
    pub fn from_environment() -> Result<Self> {
        let root = path_variable("DENCH_HOME").or_else(|| Some(user_home()?.join(".dench")));
        let root = root.ok_or_else(|| {
            Error::new(Code::InvalidConfig, "HOME is not set.").next("Set HOME or DENCH_HOME to a folder.")
        })?;
        let socket = path_variable("DENCH_SOCKET").unwrap_or_else(|| root.join("run/denchd.sock"));
        Ok(Self { root, socket: short_enough(socket) })
    }

    pub fn config(&self) -> PathBuf {
        self.root.join("config.json")
    }

    pub fn settings(&self) -> PathBuf {
        self.root.join("settings.toml")
    }

    pub fn state(&self) -> PathBuf {
        self.root.join("state")
    }

    pub fn database(&self) -> PathBuf {
        self.state().join("dench.db")
    }

    pub fn daemon_log(&self) -> PathBuf {
        self.root.join("logs/denchd.log")
    }
}

/// Collecting the components drops doubled and trailing slashes, so that one folder has one spelling.
fn path_variable(name: &str) -> Option<PathBuf> {
    let typed = PathBuf::from(env::var_os(name)?);
    // No shell expands a tilde in an agent's JSON settings.
    let in_home = typed.strip_prefix("~").ok().and_then(|rest| Some(user_home()?.join(rest)));
    let path = std::path::absolute(in_home.unwrap_or(typed)).ok()?;
    Some(path.components().collect())
}

/// Under `/tmp` rather than `TMPDIR`, which differs between a shell, a service and a sandbox.
fn short_enough(socket: PathBuf) -> PathBuf {
    let bytes = socket.as_os_str().as_bytes();
    if bytes.len() <= SOCKET_PATH_LIMIT {
        return socket;
    }
    // FNV-1a, because std's hasher may change between the builds of two programs.
    let digest = bytes.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
    });
    let uid = rustix::process::geteuid().as_raw();
    Path::new("/tmp").join(format!("dench-{uid}-{digest:016x}/denchd.sock"))
}
