//! A board of 1,000 tasks beside Taskwarrior, and many writers at once.

use std::time::Duration;

use dench_tests::{Agent, World, at_once};
use serde_json::{Value, json};

use crate::measure::{RUNS, command, daemon_memory, ms, on_path, process, row, timed};

const CLIENTS: usize = 64;
const VERBS: [&str; 7] = ["Fix", "Review", "Migrate", "Document", "Speed up", "Test", "Remove"];
const AREAS: [&str; 5] = ["checkout", "the search index", "invoice export", "sign-in", "the mobile build"];

fn title(number: usize) -> String {
    format!("{} {} for case {number}", VERBS[number % VERBS.len()], AREAS[number % AREAS.len()])
}

/// Sends `count` requests from many clients, and returns how long that took.
fn flood(agent: &Agent, route: &str, count: usize, request: impl Fn(usize) -> Value + Sync) -> Duration {
    let client = |first| {
        let mut socket = agent.socket();
        (first..count).step_by(CLIENTS).for_each(|number| drop(socket.call(route, request(number))));
    };
    timed(|| drop(at_once(CLIENTS, client)))
}

pub fn add_tasks(agent: &Agent, count: usize) {
    let priorities = ["low", "medium", "high"];
    flood(
        agent,
        "task/create",
        count,
        |number| json!({ "title": title(number), "priority": priorities[number % 3] }),
    );
}

pub fn add_entries(agent: &Agent, count: usize) -> Duration {
    flood(
        agent,
        "log",
        count,
        |number| json!({ "message": format!("Finished step {number}: {}", title(number)) }),
    )
}

pub fn run() {
    let world = World::ready();
    let agent = world.agent("bench");
    add_tasks(&agent, 1_000);
    let ours = command("tasks --json", 7.0, || agent.run("tasks --json"));
    if let Some(theirs) = taskwarrior(&world) {
        let lead = ms(theirs) / ms(ours);
        row("Lead over Taskwarrior", format!("{lead:.1} times"), Some(("4 times".into(), lead >= 4.0)));
    }

    let rate = 100_000.0 / add_entries(&agent, 100_000).as_secs_f64();
    row(
        "Durable writes from 64 clients",
        format!("{rate:.0} a second"),
        Some(("10000".into(), rate >= 10_000.0)),
    );
    daemon_memory("Daemon after 100,000 calls", &world, None);
    add_entries(&agent, 100_000);
    daemon_memory("Daemon after 100,000 more", &world, None);
}

fn taskwarrior(world: &World) -> Option<Duration> {
    let program = on_path("task")?;
    let tasks: Vec<_> = (0..1_000).map(|number| json!({ "description": title(number) })).collect();
    std::fs::write(world.path("tasks.json"), json!(tasks).to_string()).unwrap();
    std::fs::write(world.path(".taskrc"), "data.location=~/.task\n").unwrap();
    let task = |arguments: &[&str]| {
        let mut command = world.program(&program);
        command.args(arguments);
        command
    };
    assert!(task(&["import", "tasks.json"]).output().unwrap().status.success());
    let export = process("Taskwarrior, `export` of the same 1,000", RUNS, None, || task(&["export"]));
    process("Taskwarrior, `add`", 50, None, || task(&["add", "Review the change"]));
    Some(export)
}
