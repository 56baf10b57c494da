//! Timing whole processes beside `true`, and printing rows.

use std::fmt::Display;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use dench_tests::{Dench, World};

pub const RUNS: usize = 300;

pub fn on_path(program: &str) -> Option<PathBuf> {
    let found = std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file());
    found.or_else(|| {
        eprintln!("{program} is not on the PATH, so its rows are left out.");
        None
    })
}

pub fn timed(job: impl FnOnce()) -> Duration {
    let started = Instant::now();
    job();
    started.elapsed()
}

pub fn percentile(mut times: Vec<Duration>, percent: usize) -> Duration {
    times.sort();
    times[(times.len() - 1) * percent / 100]
}

/// The median of `runs` measurements, after a tenth as many that warm up.
pub fn median(runs: usize, mut measure: impl FnMut() -> Duration) -> Duration {
    percentile((0..runs + runs / 10).map(|_| measure()).skip(runs / 10).collect(), 50)
}

pub fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// Exit status 3, waiting for a human, is an answer too.
pub fn time_process(mut command: Command) -> Duration {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    timed(|| assert!(matches!(command.status().unwrap().code(), Some(0 | 3)), "{command:?} failed"))
}

/// A process's median time, and that as a multiple of `true`. The two take turns, so drift hits both.
pub fn beside_true(runs: usize, mut prepare: impl FnMut() -> Command) -> (Duration, f64) {
    let (floor, mut floor_times) = (on_path("true").unwrap(), Vec::new());
    let time = median(runs, || {
        let command = prepare();
        let mut nothing = Command::new(&floor);
        nothing.env_clear();
        floor_times.push(time_process(nothing));
        time_process(command)
    });
    (time, time.div_duration_f64(percentile(floor_times, 50)))
}

pub fn heading(columns: &[&str]) {
    println!("\n| {} |\n{}|", columns.join(" | "), "|---".repeat(columns.len()));
}

pub fn row(what: &str, measured: impl Display, target: Option<(String, bool)>) {
    let (target, verdict) =
        target.map_or((String::new(), ""), |(target, met)| (target, if met { "met" } else { "**missed**" }));
    println!("| {what} | {measured} | {target} | {verdict} |");
}

/// A row for a figure that should not exceed `limit`.
pub fn at_most(what: &str, measured: f64, unit: &str, limit: impl Into<Option<f64>>) {
    row(
        what,
        format!("{measured:.2} {unit}"),
        limit.into().map(|limit| (format!("{limit} {unit}"), measured <= limit)),
    );
}

/// A row for a process, with its target as a multiple of `true`. `prepare` is not timed.
pub fn process(
    what: &str,
    runs: usize,
    limit: impl Into<Option<f64>>,
    prepare: impl FnMut() -> Command,
) -> Duration {
    let (time, ratio) = beside_true(runs, prepare);
    row(
        what,
        format!("{:.2} ms, {ratio:.1}×", ms(time)),
        limit.into().map(|limit| (format!("{limit}×"), ratio <= limit)),
    );
    time
}

pub fn command(what: &str, limit: impl Into<Option<f64>>, mut prepare: impl FnMut() -> Dench) -> Duration {
    process(&format!("`{what}`"), RUNS, limit, || prepare().into_command())
}

pub fn resident_mib(pid: rustix::process::Pid) -> f64 {
    let listed =
        Command::new("ps").args(["-o", "rss=", "-p", &pid.as_raw_nonzero().to_string()]).output().unwrap();
    String::from_utf8_lossy(&listed.stdout).trim().parse::<f64>().unwrap() / 1024.0
}

pub fn daemon_memory(what: &str, world: &World, limit: impl Into<Option<f64>>) {
    at_most(what, resident_mib(world.daemon_pid().unwrap()), "MiB", limit);
}
