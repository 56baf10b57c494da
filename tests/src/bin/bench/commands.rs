//! The commands that have a target, each as a whole process in a small workspace.

use dench_tests::{Agent, PASSWORD, World, text};
use serde_json::json;

use crate::measure::{at_most, command, daemon_memory, median, ms, process, timed};

pub fn run() {
    let world = World::ready();
    let agent = world.agent("bench");
    process("First answer with no daemon running", 30, 70.0, || {
        world.run("daemon stop").json();
        agent.run("context").into_command()
    });
    daemon_memory("Idle daemon", &world, 12.0);

    for line in ["sessions", "context", "context --json"] {
        command(line, 3.0, || agent.run(line));
    }
    let mut count = 0..;
    let mut numbered = |line: &str| agent.run(&line.replace('#', &count.next().unwrap_or(0).to_string()));
    command("log", 4.0, || numbered("log 'Ran the tests: # passed'"));
    command("task create", 4.0, || numbered("task create 'Review change #'"));
    command("claim --next", 4.0, || numbered("claim --next"));
    daemon_memory("Daemon after those", &world, 12.0);

    for line in ["daemon status", "skill", "doctor"] {
        process(&format!("`{line}`"), 30, None, || agent.run(line).into_command());
    }
    std::fs::write(world.path("password"), PASSWORD).unwrap();
    process("`admin inbox`, most of which is checking the password", 30, None, || {
        let mut command = world.admin("inbox").into_command();
        command.stdin(std::fs::File::open(world.path("password")).unwrap());
        command
    });
    decision_to_exit(&agent);
}

pub fn decision_to_exit(agent: &Agent) {
    let mut socket = agent.socket();
    let woken = median(50, || {
        let mut waiting = agent.run("approval request Deploy --wait").spawn();
        let id = waiting.progress_line().split(' ').find(|word| word.starts_with("ap_")).unwrap().to_owned();
        assert_eq!(text(&agent.run("approval show").arg(&id).json()["status"]), "pending");
        timed(|| {
            socket.call("approval/approve", json!({ "id": id, "evidence": "Yes" }));
            assert!(waiting.child.wait().unwrap().success());
        })
    });
    at_most("From a decision to the waiting command's exit", ms(woken), "ms", 20.0);
}
