//! The daemon as a process: its lock, its listeners, and an orderly end.

mod listener;
mod lock;
mod logging;
mod recovery;
mod socket;

use std::io::{self, Write};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use listener::Listener;
pub use listener::ServeFlags;
use lock::Lock;
use proto::home::Home;
use proto::{Code, Error, Result};
pub use recovery::{ResetFlags, reset_password};
use rustix::process::Signal;
use sd_notify::NotifyState;
use socket::Socket;
use tokio::signal::unix::{SignalKind, signal};

use crate::api::socket::SocketApi;
use crate::api::team::TeamApi;
use crate::hosts::Hosts;
use crate::settings::Settings;
use crate::workspace::Host;

const UPKEEP_EVERY: Duration = Duration::from_mins(1);
const MOST_WORKERS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Foreground,
    /// Started by `dench`, which reads standard output until it says "ready" or why not.
    Detached,
}

/// With `team`, it also serves other machines.
pub fn run(start: Start, team: Option<ServeFlags>) -> Result<()> {
    if start == Start::Detached {
        rustix::process::setsid().map_err(|cause| cannot("leave the caller's session", cause))?;
    }
    keep_files_private();
    let home = Home::from_environment()?;
    let settings = Settings::load(&home.settings())?;
    let activated = socket::activated()?;
    let Some(lock) = Lock::take(&home, &settings, activated.is_some())? else {
        return match start {
            Start::Detached => report_ready(),
            Start::Foreground => {
                Err(Error::new(Code::DaemonUnavailable, "Another denchd is serving this DENCH_HOME.")
                    .next("Stop it with `dench daemon stop`."))
            }
        };
    };
    logging::start(&home, start)?;
    #[expect(deprecated, reason = "ring builds in seconds with any C compiler")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    listener::allow_many_clients();

    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build();
    let runtime = runtime.map_err(|cause| cannot("start its threads", cause))?;
    // On a worker, so that accepting a connection and answering it need no second thread.
    let served = runtime
        .block_on(runtime.spawn(serve(home, settings, lock, activated, start, team)))
        .map_err(Error::internal)?;
    runtime.shutdown_background();
    served
}

async fn serve(
    home: Home,
    settings: Settings,
    lock: Lock,
    activated: Option<UnixListener>,
    start: Start,
    team: Option<ServeFlags>,
) -> Result<()> {
    let listen = |kind| signal(kind).map_err(|cause| cannot("listen for signals", cause));
    let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    let mut nudged = listen(SignalKind::from_raw(dench::client::holder::NUDGE.as_raw()))?;
    // Handled, a write past a file size limit fails as on a full disk; unhandled, it ends the process.
    drop(listen(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);

    let host = open_host(&home, settings, team).await?;
    let api = SocketApi::new(home.clone(), Arc::new(Hosts::new(host.clone())));
    let mut socket = Socket::open(&home.socket, activated, host.settings.shared_socket, api)?;
    tokio::spawn(keep_tidy(host.clone()));

    tracing::info!(
        "denchd {} serves {}, with its dashboard at {}",
        proto::VERSION,
        home.socket.display(),
        host.url
    );
    let _ = sd_notify::notify(&[NotifyState::Ready]);
    if start == Start::Detached {
        report_ready()?;
    }

    let mut upkeep = tokio::time::interval(UPKEEP_EVERY);
    loop {
        tokio::select! {
            () = socket.serve() => {}
            _ = nudged.recv() => {}
            _ = upkeep.tick() => {}
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            () = host.stopping.cancelled() => break,
        }
        if !lock.is_still_in_place() || socket.is_taken_over() {
            tracing::warn!("the state folder or the socket was replaced");
            break;
        }
        socket.restore();
    }

    tracing::info!("stopping");
    let _ = sd_notify::notify(&[NotifyState::Stopping]);
    host.stopping.cancel();
    let deadline = tokio::time::Instant::now() + host.settings.shutdown_grace;
    socket.drain(deadline).await;
    host.close(deadline).await;
    lock.hold_until_exit();
    Ok(())
}

/// A laptop's listener serves the dashboard only; a team host's, the agent API as well.
async fn open_host(home: &Home, settings: Settings, team: Option<ServeFlags>) -> Result<Arc<Host>> {
    let listener = team.as_ref().map_or_else(|| Listener::for_laptop(settings.port), Listener::for_team)?;
    let host = Host::open(&home.database(), settings, listener.url.clone(), team.is_some()).await?;
    let dashboard = crate::web::router(host.clone(), listener.port).await?;
    let Some(team) = team else {
        listener.spawn(dashboard, host.clone());
        return Ok(host);
    };
    let api = TeamApi::new(host.clone());
    if let Some(address) = team.metrics_listen {
        let api = api.clone();
        Listener::plain(address)?.spawn(|| crate::api::metrics::router(api), host.clone());
    }
    listener.spawn(|| api.router(dashboard()), host.clone());
    Ok(host)
}

/// Whatever the daemon creates, SQLite's side files included.
fn keep_files_private() {
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
}

async fn keep_tidy(host: Arc<Host>) {
    let settings = &host.settings;
    loop {
        tokio::time::sleep(UPKEEP_EVERY.min(settings.approval_expires_after)).await;
        if let Err(error) = host.tidy().await {
            tracing::warn!("upkeep failed: {error}");
        }
    }
}

/// Also closes the pipe, so that nobody who waits for its end is kept waiting.
fn report_ready() -> Result<()> {
    let _ = writeln!(io::stdout(), "ready");
    let null = std::fs::File::options()
        .write(true)
        .open("/dev/null")
        .map_err(|cause| cannot("open /dev/null", cause))?;
    rustix::stdio::dup2_stdout(null).map_err(|cause| cannot("close its output", cause))
}

fn create_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|cause| {
        cannot(&format!("create {}", folder.display()), cause)
            .next("Point DENCH_HOME at a folder that this user can write to.")
    })
}

fn cannot(what: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(Code::DaemonUnavailable, format!("denchd cannot {what}: {cause}."))
}
