//! Starting, finding and stopping the daemon.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use proto::daemon::{DaemonStatus, GetDaemonStatus, StopDaemon};
use proto::home::{Home, variable};
use proto::{Code, Error, Operation, Result, VERSION};

use super::connection::{Connection, Unreachable};
use super::holder::{self, Holder};
use super::{parse, service};

/// Longer than a stopping daemon's usual grace period.
const ANSWER_PATIENCE: Duration = Duration::from_secs(15);
const STOP_PATIENCE: Duration = Duration::from_mins(1);
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(3);

/// The `denchd` that was installed with this `dench`, or else the one on the PATH.
pub fn daemon_program() -> PathBuf {
    let own = std::env::current_exe().and_then(|own| own.canonicalize()).ok();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).map(|folder| folder.join("denchd"));
    let mut candidates = own.map(|own| own.with_file_name("denchd")).into_iter().chain(on_path);
    candidates.find(|program| program.is_absolute() && program.is_file()).unwrap_or_else(|| "denchd".into())
}

/// Fails unless the `denchd` that would be started is of this version.
pub fn check_program() -> Result<PathBuf> {
    let program = daemon_program();
    let output =
        Command::new(&program).arg("--version").output().map_err(|cause| cannot_start(&program, cause))?;
    match String::from_utf8_lossy(&output.stdout).split_whitespace().nth(1).unwrap_or("unknown") {
        VERSION => Ok(program),
        other => {
            let message = format!("{} is version {other}, but this dench is {VERSION}.", program.display());
            Err(Error::versions_differ(message))
        }
    }
}

pub(super) fn cannot_start(program: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(Code::DaemonUnavailable, format!("Cannot start {}: {cause}.", program.display()))
        .next("Install denchd beside dench, or put it on the PATH.")
}

/// Whether a command that finds no daemon may start one. `problem` begins the error if not.
pub fn may_start(home: &Home, problem: &str) -> Result<()> {
    let refuse = |why: &str, advice: &str| {
        Err(Error::new(Code::DaemonUnavailable, format!("{problem}, and {why}.")).next(advice))
    };
    let owner = home.socket.parent().and_then(|folder| folder.metadata().ok()).map(|folder| folder.uid());
    if owner.is_some_and(|owner| ![0, rustix::process::geteuid().as_raw()].contains(&owner)) {
        return refuse(
            "its socket's folder belongs to another user",
            "Ask the machine's admin to restart it, or use a DENCH_HOME and DENCH_SOCKET of your own.",
        );
    }
    match variable("DENCH_NO_AUTOSTART") {
        Some(_) => refuse("DENCH_NO_AUTOSTART is set", "Run `dench daemon restart`."),
        None => Ok(()),
    }
}

/// Returns once a daemon is serving, whether this one or another that won the race.
pub fn start(home: &Home) -> Result<()> {
    // An agent's harness waits until every copy of its pipes is closed, so the daemon may inherit none.
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    // The manager is out of reach under cron, say. And if the daemon is at fault, a direct start says why.
    if service::is_installed(home) && service::start().and_then(|()| await_socket(home)).is_ok() {
        return Ok(());
    }
    let program = daemon_program();
    let failed = |cause| cannot_start(&program, cause);
    let mut command = Command::new(&program);
    command.arg("--detach").env("DENCH_HOME", &home.root).env("DENCH_SOCKET", &home.socket).current_dir("/");
    let mut daemon =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(failed)?;
    let mut report = Vec::new();
    daemon.stdout.take().map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut report)).map_err(failed)?;
    // A caller that lives on, as the MCP server does, must not keep a dead daemon as a zombie.
    std::thread::spawn(move || daemon.wait());
    if report == b"ready\n" {
        return Ok(());
    }
    Err(parse(&report)
        .unwrap_or_else(|_| Error::new(Code::DaemonUnavailable, "denchd exited without saying why.")))
}

/// For a daemon that a service manager has started, and that so has no pipe to report on.
pub(super) fn await_socket(home: &Home) -> Result<()> {
    let started = Instant::now();
    while matches!(Connection::open(&home.socket), Err(Unreachable::NotRunning)) {
        if started.elapsed() > Duration::from_secs(5) {
            return Err(Error::new(
                Code::DaemonUnavailable,
                "The service started, but denchd does not listen.",
            ));
        }
        Holder::latest(home).inspect(Holder::nudge);
        std::thread::sleep(LOOK_AGAIN_AFTER);
    }
    Ok(())
}

/// Never starts one.
pub fn status(home: &Home) -> Result<DaemonStatus> {
    ask(home, GetDaemonStatus::ROUTE, ANSWER_PATIENCE)
}

/// Returns only once the process is gone.
pub fn stop(home: &Home) -> Result<DaemonStatus> {
    if let Some(pid) = ask(home, StopDaemon::ROUTE, STOP_PATIENCE)?.pid {
        let started = Instant::now();
        while holder::is_alive(pid) {
            if started.elapsed() > STOP_PATIENCE {
                return Err(Error::new(Code::DaemonUnavailable, "denchd is still stopping.")
                    .next(format!("End it with `kill -9 {pid}`.")));
            }
            std::thread::sleep(LOOK_AGAIN_AFTER);
        }
    }
    Ok(not_running(home))
}

/// Only a newer CLI replaces a daemon, and only if it has a newer one to start.
pub(super) fn replace_older(home: &Home, version: &str) -> Result<()> {
    may_start(home, &format!("The running denchd is {version}, older than this dench {VERSION}"))?;
    let program = check_program()?;
    if service::is_installed(home) && !service::runs(&program, home) {
        let message = format!("The service runs denchd {version}, older than this dench {VERSION}.");
        return Err(Error::new(Code::DaemonUnavailable, message).next("Run `dench daemon install` again."));
    }
    // Another caller may have replaced it in the meantime.
    if status(home)?.version.as_deref() == Some(version) { stop(home).map(drop) } else { Ok(()) }
}

fn ask(home: &Home, route: &str, patience: Duration) -> Result<DaemonStatus> {
    // Merely connecting would make systemd start one.
    if service::is_installed(home) && holder::is_locked(home) == Some(false) {
        return Ok(not_running(home));
    }
    let started = Instant::now();
    loop {
        match Connection::open(&home.socket)
            .map(|opened| opened.waiting_at_most(patience).exchange(route, b""))
        {
            Ok(Ok(response)) => return parse(&response.into_result()?),
            Err(Unreachable::Refused(error)) => return Err(error),
            Ok(Err(_)) | Err(Unreachable::NotRunning) => {}
        }
        let holder = Holder::latest(home).filter(|holder| holder.socket == home.socket);
        match holder.filter(|_| holder::is_locked(home) == Some(true)) {
            holder if started.elapsed() >= patience => return Err(not_answering(holder)),
            Some(holder) => holder.nudge(),
            None => return Ok(not_running(home)),
        }
        std::thread::sleep(LOOK_AGAIN_AFTER);
    }
}

fn not_answering(holder: Option<Holder>) -> Error {
    Error::new(Code::DaemonUnavailable, "denchd is running, but does not answer.").next(match holder {
        Some(Holder { pid, .. }) => {
            format!("Resume it with `kill -CONT {pid}`, or end it with `kill -9 {pid}`.")
        }
        None => "Ask whoever runs it to restart it.".into(),
    })
}

fn not_running(home: &Home) -> DaemonStatus {
    DaemonStatus {
        running: false,
        pid: None,
        version: None,
        socket: home.socket.display().to_string(),
        dashboard_url: None,
    }
}
