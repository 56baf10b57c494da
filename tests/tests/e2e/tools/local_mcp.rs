use std::collections::HashSet;
use std::process::Command;

use dench_tests::{Agent, World, at_once, binary, eventually, text};
use serde_json::json;

use super::approved;

fn world_with_moody(settings: &str) -> World {
    let world = World::with_settings(settings);
    world.admin("mcp add moody --").arg(binary("moody-mcp").display()).json();
    world
}

fn answer(agent: &Agent, tool: &str) -> String {
    agent.run(&format!("tool run MOODY_{tool}")).text().trim().into()
}

/// A process that has ended, but that nobody has reaped, counts as gone.
fn is_gone(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

#[test]
fn a_noisy_paging_server_of_either_generation_works() {
    let world = world_with_moody("");
    let agent = world.agent("worker");
    for generation in ["--handshake", "--stateless"] {
        world.admin("mcp add moody --").arg(binary("moody-mcp").display()).arg(generation).json();
        assert_eq!(answer(&agent, "GET_MAIL"), "get_mail");
        assert_eq!(answer(&agent, "GET_ODD"), "get_odd", "a broken schema checks nothing");
        assert_eq!(at_once(2, |_| answer(&agent, "GET_PAIR")), ["paired", "paired"]);
    }
}

#[test]
fn tools_with_one_name_are_both_callable_under_stable_slugs() {
    let world = world_with_moody("");
    let agent = world.agent("worker");
    let twins = || {
        let found = agent.run("tool search 'moody twin' --limit 2").list();
        let mut slugs: Vec<_> = found.iter().map(|tool| text(&tool["slug"])).collect();
        slugs.sort();
        slugs.into_iter().map(|slug| (agent.run("tool run").arg(&slug).text(), slug)).collect::<Vec<_>>()
    };
    let before = twins();
    assert_eq!([&before[0].0, &before[1].0], ["get-twin\n", "get_twin\n"]);
    answer(&agent, "GET_CHANGES");
    agent.run("tool refresh").json();
    assert_eq!(twins(), before);
}

#[test]
fn a_changed_tool_is_judged_afresh_and_its_approvals_lapse() {
    let world = world_with_moody("");
    let agent = world.agent("worker");
    let send = approved(&agent, "MOODY_SEND_MAIL", json!({}));
    answer(&agent, "GET_CHANGES");
    eventually("the new tool is found", || {
        agent.run("tool search novelty").text().contains("MOODY_GET_NOVELTY")
    });
    agent.ask("tool run MOODY_GET_MAIL");
    send().fails("approval_expired");
}

#[test]
fn many_calls_share_one_server_which_restarts_after_a_crash() {
    let world = world_with_moody("");
    let agent = world.agent("worker");
    let pids = at_once(8, |_| {
        let mut socket = agent.socket();
        let mut pid =
            || text(&socket.call("tool/run", json!({"slug": "MOODY_GET_PID", "asText": true}))["text"]);
        (0..125).map(|_| pid()).collect::<Vec<_>>()
    });
    let pids: HashSet<_> = pids.concat().into_iter().collect();
    assert_eq!(pids.len(), 1);

    // The helper holds the server's pipes open, so only its death shows the crash.
    let helper = answer(&agent, "GET_HELPER");
    agent.run("tool run MOODY_GET_CRASH").fails("tool_failed");
    assert!(!pids.contains(&answer(&agent, "GET_PID")));
    eventually("the helper is gone", || is_gone(&helper));
}

#[test]
fn an_idle_server_is_stopped_and_comes_back() {
    let world = world_with_moody("mcp_idle_after = '1s'");
    let agent = world.agent("worker");
    let pid = answer(&agent, "GET_PID");
    eventually("the server is gone", || is_gone(&pid));
    assert_ne!(answer(&agent, "GET_PID"), pid);
}

#[test]
fn nothing_outlives_a_killed_daemon() {
    let world = world_with_moody("");
    let agent = world.agent("worker");
    let pids = [answer(&agent, "GET_PID"), answer(&agent, "GET_HELPER")];
    assert!(!pids.iter().any(|pid| is_gone(pid)));
    world.kill_daemon();
    eventually("the server and its helper are gone", || pids.iter().all(|pid| is_gone(pid)));
}

#[test]
fn a_server_gets_only_the_basics_and_what_it_was_given() {
    let world = World::ready();
    let add = world.admin("mcp add moody --env GIVEN --env ASKED --").arg(binary("moody-mcp").display());
    add.env("GIVEN", "1").env("WITHHELD", "1").stdin("2\n").json();
    let names = answer(&world.agent("worker"), "GET_SETTINGS");
    let names: Vec<_> = names.lines().filter(|name| !name.starts_with("__CF")).collect();
    assert_eq!(names, ["ASKED", "GIVEN", "HOME", "PATH"]);
}

#[test]
fn a_server_that_does_not_start_says_why_without_its_secrets() {
    let world = World::ready();
    let missing = world.admin("mcp add a -- no-such-program").exits(1);
    assert!(text(&missing["error"]).contains("no-such-program"));
    assert_eq!(missing["nextActions"], json!(["Correct the command, and add it again."]));
    let add =
        world.admin(r#"mcp add a --env WORD -- sh -c 'echo "cannot use $WORD" >&2'"#).env("WORD", "sesame");
    assert!(add.fails("tool_failed").ends_with("cannot use [redacted]"));
    assert_eq!(world.agent("worker").run("apps").json(), json!([]));
}

#[test]
fn an_editors_list_is_imported_and_what_is_left_out_is_named() {
    let world = World::ready();
    std::fs::create_dir_all(world.path("site/.vscode")).unwrap();
    std::fs::write(world.path("site/.env"), "FROM_FILE=1\n").unwrap();
    let servers = json!({"servers": {
        "Moody": {"command": "${env:SERVER}", "envFile": "${workspaceFolder}/.env"},
        "broken": {"command": "no-such-program"},
        "dench": {"command": "/usr/local/bin/dench", "args": ["mcp"]},
    }});
    std::fs::write(world.path("site/.vscode/mcp.json"), format!("// Mine\n{servers}")).unwrap();
    let import = || world.admin("mcp import site/.vscode/mcp.json").env("SERVER", binary("moody-mcp"));

    let report = import().text();
    for line in ["Connected moody", "Skipped broken: ", "Skipped dench: it is Dench itself"] {
        assert!(report.contains(line), "{report}");
    }
    assert!(answer(&world.agent("worker"), "GET_SETTINGS").contains("FROM_FILE"));
    assert!(import().exits(1).to_string().contains("connected already"));
}

#[test]
fn a_server_whose_folder_is_gone_says_so() {
    let world = World::ready();
    let folder = world.path("branch");
    std::fs::create_dir(&folder).unwrap();
    world.admin("mcp add moody --").arg(binary("moody-mcp").display()).folder(&folder).json();
    world.kill_daemon();
    std::fs::remove_dir(&folder).unwrap();
    assert!(
        world
            .agent("worker")
            .run("tool run MOODY_GET_PID")
            .fails("tool_failed")
            .contains("branch is not there")
    );
}
