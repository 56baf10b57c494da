//! A local server's process, and everything that it starts.

use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proto::connections::{BASIC_VARIABLES, Program};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio_util::sync::CancellationToken;

use crate::rules::redact;

/// Leads the server's process group, and ends the group when its own input closes. The kernel closes that
/// however the daemon dies, so no server outlives it, and no stored process id can ever hit a stranger.
const WARDEN: &str = "trap '' TERM; read -r _; kill -s TERM 0; /bin/sleep 0.3; kill -s KILL 0";
/// How long a server has to leave by itself once its input is closed.
const GRACE: Duration = Duration::from_secs(1);
const KEPT_COMPLAINTS: usize = 16 << 10;

/// Dropping it ends the server too.
pub struct Process {
    stop: CancellationToken,
    ended: CancellationToken,
    complaints: Arc<Mutex<Vec<u8>>>,
}

impl Process {
    pub fn start(
        Program { command, folder, environment }: &Program,
    ) -> io::Result<(Self, (ChildStdout, ChildStdin))> {
        let (program, arguments) = command.split_first().ok_or(io::Error::other("its command is empty"))?;
        // Or the error would blame the program.
        if let Some(folder) = folder.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(io::Error::other(format!("its folder {} is not there", folder.display())));
        }
        let mut warden = Command::new("/bin/sh");
        warden.args(["-c", WARDEN]).env_clear().process_group(0);
        let warden = warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;

        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .envs(environment.iter().map(|(name, value)| (name, value.expose())));
        command.process_group(warden.id().unwrap_or_default() as i32);
        if let Some(folder) = folder {
            command.current_dir(folder);
        }
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|cause| io::Error::other(format!("{program}: {cause}")))?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three were piped");
        };

        let process =
            Self { stop: Default::default(), ended: Default::default(), complaints: Arc::default() };
        let listening = tokio::spawn(keep_last(errors, process.complaints.clone()));
        let (stop, ended) = (process.stop.clone(), process.ended.clone());
        tokio::spawn(async move {
            if stop.run_until_cancelled(child.wait()).await.is_none() {
                let _ = tokio::time::timeout(GRACE, child.wait()).await;
            }
            drop(warden);
            let _ = tokio::time::timeout(GRACE, async { tokio::join!(child.wait(), listening) }).await;
            ended.cancel();
        });
        Ok((process, (output, input)))
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    pub async fn end(&self) {
        self.stop.cancel();
        self.ended.cancelled().await;
    }

    /// The end of its standard error, without anything that `program` gave it in confidence.
    pub fn last_words(&self, program: &Program) -> String {
        let mut text = String::from_utf8_lossy(&self.complaints.lock()).into_owned();
        for (name, value) in &program.environment {
            if value.expose().len() >= 4 && !BASIC_VARIABLES.contains(&name.as_str()) {
                text = text.replace(value.expose(), "[redacted]");
            }
        }
        let text = redact::output(text.trim());
        text[text.ceil_char_boundary(text.len().saturating_sub(800))..].to_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

/// Also keeps the pipe from filling, which would block the server.
async fn keep_last(mut errors: ChildStderr, kept: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = vec![0; 4096];
    while let Ok(length @ 1..) = errors.read(&mut chunk).await {
        let mut kept = kept.lock();
        kept.extend_from_slice(&chunk[..length]);
        let excess = kept.len().saturating_sub(KEPT_COMPLAINTS);
        kept.drain(..excess);
    }
}
