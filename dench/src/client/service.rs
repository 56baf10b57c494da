//! The user's own service: a socket and a service under systemd, or an agent under launchd.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use proto::home::{Home, variable};
use proto::{Code, Error, Result};

use super::lifecycle;

const SOCKET_UNIT: &str = "denchd.socket";
const SERVICE_UNIT: &str = "denchd.service";
const LAUNCHD_LABEL: &str = "dench.denchd";

/// The paths that the files in `systemd/` are written with.
const USUAL_PROGRAM: &str = "%h/.cargo/bin/denchd";
const USUAL_SOCKET: &str = "%h/.dench/run/denchd.sock";
const USUAL_HOME: &str = "%h/.dench";

#[derive(Clone, Copy)]
enum Manager {
    Systemd,
    Launchd,
}

const MANAGER: Manager = if cfg!(target_os = "macos") { Manager::Launchd } else { Manager::Systemd };

struct Unit {
    path: PathBuf,
    template: &'static str,
}

impl Manager {
    fn units(self) -> Vec<Unit> {
        let user = proto::home::user_home().unwrap_or_default();
        match self {
            Self::Systemd => {
                let config = variable("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
                let folder = config.unwrap_or(user.join(".config")).join("systemd/user");
                let service = include_str!("../../../systemd/user/denchd.service");
                let socket = include_str!("../../../systemd/user/denchd.socket");
                vec![
                    Unit { path: folder.join(SERVICE_UNIT), template: service },
                    Unit { path: folder.join(SOCKET_UNIT), template: socket },
                ]
            }
            Self::Launchd => vec![Unit {
                path: user.join(format!("Library/LaunchAgents/{LAUNCHD_LABEL}.plist")),
                template: include_str!("../../../systemd/dench.denchd.plist"),
            }],
        }
    }

    fn escape(self, path: &Path) -> Result<String> {
        // systemd refuses these in a program's path, however they are quoted.
        let is_plain = |text: &&str| !text.contains(|c: char| c.is_control() || "\"'\\".contains(c));
        let text = path.to_str().filter(is_plain).ok_or_else(|| {
            Error::invalid(format!("A service cannot name the path {}.", path.display()))
                .next("Use a folder whose name has no quote, backslash or control character.")
        })?;
        Ok(match self {
            Self::Systemd => text.replace('%', "%%"),
            Self::Launchd => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        })
    }

    fn fill(self, template: &str, program: &Path, home: &Home) -> Result<String> {
        let paths = [(USUAL_PROGRAM, program), (USUAL_SOCKET, &home.socket), (USUAL_HOME, &home.root)];
        let fill_line = |line: &str| match paths.iter().find(|(usual, _)| line.contains(usual)) {
            Some((usual, path)) => Ok(line.replace(usual, &self.escape(path)?)),
            None => Ok(line.to_owned()),
        };
        template.split_inclusive('\n').map(fill_line).collect()
    }
}

/// Whether the installed unit has the line that its template would get for this home and program.
fn unit_names(usual: &str, program: &Path, home: &Home) -> bool {
    let unit = MANAGER.units().remove(0);
    let wanted = unit.template.lines().find(|line| line.contains(usual));
    let wanted = wanted.and_then(|line| MANAGER.fill(line, program, home).ok());
    let installed = fs::read_to_string(&unit.path).ok();
    wanted.zip(installed).is_some_and(|(wanted, installed)| installed.lines().any(|line| line == wanted))
}

/// A service that serves another home's socket does not count.
pub fn is_installed(home: &Home) -> bool {
    unit_names(USUAL_SOCKET, Path::new(""), home)
}

pub fn runs(program: &Path, home: &Home) -> bool {
    unit_names(USUAL_PROGRAM, program, home)
}

pub(super) fn start() -> Result<()> {
    match MANAGER {
        Manager::Systemd => systemctl(&["start", SOCKET_UNIT, SERVICE_UNIT]),
        Manager::Launchd => run("launchctl", &["kickstart", &launchd_job()]),
    }
}

/// Returns the files that it wrote, once the service has taken over from any running daemon.
pub fn install(home: &Home) -> Result<Vec<PathBuf>> {
    let (units, program, was_installed) = (MANAGER.units(), lifecycle::daemon_program(), is_installed(home));
    if let Some(other) = units.iter().find(|unit| !was_installed && unit.path.exists()) {
        return Err(Error::invalid(format!("{} is for another DENCH_HOME.", other.path.display()))
            .next("Run `dench daemon uninstall` first."));
    }
    if !program.is_absolute() {
        return Err(lifecycle::cannot_start(&program, "it was not found"));
    }
    let set_up = || {
        for Unit { path, template } in &units {
            let text = MANAGER.fill(template, &program, home)?;
            let written =
                path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
            written.map_err(|cause| cannot("write", path, cause))?;
        }
        hand_over(home, &units[0].path)
    };
    if let Err(error) = set_up() {
        if !was_installed {
            let _ = uninstall();
        }
        return Err(error);
    }
    Ok(units.into_iter().map(|unit| unit.path).collect())
}

fn hand_over(home: &Home, unit: &Path) -> Result<()> {
    match MANAGER {
        Manager::Systemd => {
            // These come first, so that the running daemon is left alone where there is no systemd.
            systemctl(&["daemon-reload"])?;
            systemctl(&["enable", SOCKET_UNIT, SERVICE_UNIT])?;
            lifecycle::stop(home)?;
            start()?;
        }
        Manager::Launchd => {
            lifecycle::stop(home)?;
            let _ = run("launchctl", &["bootout", &launchd_job()]);
            run("launchctl", &["bootstrap", &launchd_domain(), &unit.to_string_lossy()])?;
        }
    }
    lifecycle::await_socket(home)
}

/// Returns the files that it removed. They go even if the service manager cannot be reached.
pub fn uninstall() -> Result<Vec<PathBuf>> {
    let files: Vec<_> =
        MANAGER.units().into_iter().map(|unit| unit.path).filter(|path| path.exists()).collect();
    if files.is_empty() {
        return Ok(files);
    }
    // Removed before the stop, or a waiting command would start the service again.
    let remove = || {
        files.iter().try_for_each(|path| fs::remove_file(path).map_err(|cause| cannot("remove", path, cause)))
    };
    let stopped = match MANAGER {
        Manager::Systemd => {
            let disabled = systemctl(&["disable", SOCKET_UNIT, SERVICE_UNIT]);
            remove()?;
            disabled
                .and_then(|()| systemctl(&["stop", SOCKET_UNIT, SERVICE_UNIT]))
                .and_then(|()| systemctl(&["daemon-reload"]))
        }
        Manager::Launchd => {
            remove()?;
            run("launchctl", &["bootout", &launchd_job()])
        }
    };
    stopped.map(|()| files).map_err(|error| {
        Error::new(error.code, format!("The service's files are removed, but {error}"))
            .next("If denchd still runs, end it with `dench daemon stop`.")
    })
}

fn launchd_domain() -> String {
    format!("gui/{}", rustix::process::geteuid().as_raw())
}

fn launchd_job() -> String {
    format!("{}/{LAUNCHD_LABEL}", launchd_domain())
}

fn systemctl(arguments: &[&str]) -> Result<()> {
    run("systemctl", &[&["--user"], arguments].concat())
}

fn run(program: &str, arguments: &[&str]) -> Result<()> {
    let cause = match Command::new(program).args(arguments).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => proto::text::brief(&String::from_utf8_lossy(&output.stderr), 500),
        Err(cause) => cause.to_string(),
    };
    Err(Error::new(Code::DaemonUnavailable, format!("`{program} {}` failed: {cause}", arguments.join(" ")))
        .next("Try again from a login session. Dench also works with no service: any command starts denchd."))
}

fn cannot(verb: &str, path: &Path, cause: std::io::Error) -> Error {
    Error::new(Code::StorageFailed, format!("Cannot {verb} {}: {cause}.", path.display()))
        .next("Check that folder's permissions.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_text_in_a_plist() {
        let home = Home { root: "/R&D <1>/%h/.dench".into(), socket: "/tmp/s.sock".into() };
        let plist =
            Manager::Launchd.fill(Manager::Launchd.units()[0].template, Path::new("/bin/denchd"), &home);
        let plist = plist.unwrap();
        for path in ["/R&amp;D &lt;1&gt;/%h/.dench", "/tmp/s.sock", "/bin/denchd", LAUNCHD_LABEL] {
            assert!(plist.contains(&format!("<string>{path}</string>")), "{path} is not in {plist}");
        }
        assert!(Manager::Systemd.escape(Path::new("/a\nExecStartPre=/b")).is_err());
    }
}
