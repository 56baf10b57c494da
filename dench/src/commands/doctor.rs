//! The checks that need no daemon, followed by the daemon's own.

use std::os::unix::fs::MetadataExt;

use proto::daemon::DaemonStatus;
use proto::doctor::{ExamineDaemon, Finding, Health};
use proto::home::Home;
use proto::{Code, Error, Result, VERSION};

use super::{App, Exit};
use crate::client::{lifecycle, service};
use crate::output::{Render, Text};

#[derive(serde::Serialize)]
struct Report {
    ok: bool,
    findings: Vec<Finding>,
}

pub fn run(app: &App) -> Result<Exit> {
    let home = &app.client.home;
    // Before a daemon is started, which would mend some of them unseen.
    let permissions = Finding::of("permissions", permissions(home));
    let daemon = reach(home);
    let running = daemon.as_ref().ok().and_then(|daemon| daemon.version.clone());
    let serves = |daemon: DaemonStatus| format!("denchd answers on {}", daemon.socket);
    let mut findings = vec![
        Finding::of("socket", daemon.map(serves)),
        Finding::of("versions", versions(running.as_deref())),
        permissions,
    ];
    if service::is_installed(home) {
        findings.push(Finding::of("service", service(home)));
    }
    if running.as_deref() == Some(VERSION) {
        findings.extend(
            app.client
                .call(&ExamineDaemon {})
                .unwrap_or_else(|error| vec![Finding::of("daemon", Err(error))]),
        );
    }
    let ok = findings.iter().all(|finding| finding.status != Health::Problem);
    app.print(&Report { ok, findings }, if ok { Exit::Done } else { Exit::Failed })
}

/// Starts a daemon if need be, since only trying shows why one cannot start.
fn reach(home: &Home) -> Result<DaemonStatus> {
    let status = lifecycle::status(home)?;
    if status.running {
        return Ok(status);
    }
    lifecycle::may_start(home, "denchd is not running")?;
    lifecycle::start(home).and_then(|()| lifecycle::status(home))
}

fn versions(running: Option<&str>) -> Result<String> {
    if let Some(running) = running.filter(|running| *running != VERSION) {
        let message = format!("The running denchd is {running}, but this dench is {VERSION}.");
        return Err(Error::versions_differ(message));
    }
    lifecycle::check_program().map(|program| format!("dench and {} are both {VERSION}", program.display()))
}

fn permissions(home: &Home) -> Result<String> {
    // With the bits that none but the owner may have.
    let paths = [
        (home.root.clone(), 0o022, "go-w"),
        (home.settings(), 0o022, "go-w"),
        (home.config(), 0o077, "600"),
        (home.state(), 0o077, "700"),
    ];
    let (uid, mut faults, mut fixes) = (rustix::process::geteuid().as_raw(), Vec::new(), Vec::new());
    for (path, private, mode) in paths {
        let Ok(file) = path.metadata() else { continue };
        let quoted = format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"));
        if ![0, uid].contains(&file.uid()) {
            faults.push(format!("{} belongs to another user.", path.display()));
            fixes.push(format!("Run `sudo chown -R {uid} {quoted}`."));
        } else if file.mode() & private != 0 {
            faults.push(format!(
                "{} is open to other users (mode {:o}).",
                path.display(),
                file.mode() & 0o777
            ));
            fixes.push(format!("Run `chmod {mode} {quoted}`."));
        }
    }
    match faults.is_empty() {
        true => Ok(format!("sessions and state in {} are private", home.root.display())),
        false => Err(Error::new(Code::InvalidConfig, faults.join(" ")).next(fixes.join(" "))),
    }
}

fn service(home: &Home) -> Result<String> {
    let program = lifecycle::daemon_program();
    if !service::runs(&program, home) {
        return Err(Error::new(
            Code::InvalidConfig,
            format!("The service does not run {}.", program.display()),
        )
        .next("Run `dench daemon install` again."));
    }
    Ok("installed".into())
}

impl Render for Report {
    fn render(&self, text: &mut Text) {
        for Finding { check, status, detail, fix } in &self.findings {
            text.line(format_args!("{:7} {check}: {detail}", status.to_string()));
            text.field("        fix", fix.as_ref());
        }
    }
}
