use dench_tests::{Agent, World, at_once, eventually, text};
use serde_json::json;

const WRITE: &str = r#"tool run NOTES_CREATE_NOTE --args '{"text":"hello","count":1}'"#;
const DELETE: &str = r#"tool run NOTES_DELETE_NOTE --args '{"text":"old"}'"#;
const READ: &str = r#"tool run notes_read_note --args '{"text":"hello"}'"#;

fn world_with_notes() -> World {
    let world = World::ready();
    world.add_notes();
    world
}

#[test]
fn a_reader_runs_and_a_writer_waits_for_a_human() {
    let world = world_with_notes();
    let agent = world.agent("worker");
    assert_eq!(agent.run(READ).text(), "hello\n");
    let id = agent.ask(WRITE);
    assert_eq!(agent.ask(r#"tool run NOTES_CREATE_NOTE --args '{ "count": 1.0, "text": "hello" }'"#), id);

    let kept = agent.run(&format!("approval approve {id} --evidence 'They said yes'")).exits(3);
    assert_eq!((text(&kept["status"]), text(&kept["evidence"])), ("pending".into(), "They said yes".into()));
    assert!(agent.run("approval show").arg(&id).text().contains("not enough here: They said yes"));
    assert_eq!(agent.ask(&format!("{WRITE} --approval {id}")), id);
    assert_eq!(world.notes_calls().len(), 1);

    world.admin("approve").arg(&id).json();
    let reply = agent.run(&format!("{WRITE} --approval {id}")).json();
    assert_eq!(reply["data"]["content"][0]["text"], "hello");
    agent.run(&format!("{WRITE} --approval {id}")).fails("approval_used");
    assert_eq!(world.notes_calls().len(), 2);

    world.kill_daemon();
    let (log, run) = (agent.log_text(), text(&reply["runId"]));
    for told in [
        format!("Asked for approval {id}"),
        "approved via terminal".into(),
        format!("{run} NOTES_CREATE_NOTE: succeeded"),
    ] {
        assert!(log.contains(&told), "{told} is not in {log}");
    }
    assert!(!log.contains("hello"), "{log}");
}

#[test]
fn an_approval_covers_one_agent_tool_and_arguments_once() {
    let world = world_with_notes();
    let (agent, other) = (world.agent("worker"), world.agent("other"));
    let id = agent.ask(WRITE);
    world.admin("approve").arg(&id).json();
    let approved = |line: &str| format!("{line} --approval {id}");

    other.run(&approved(WRITE)).fails("approval_mismatch");
    agent.run(&approved(&WRITE.replace("hello", "hallo"))).fails("approval_mismatch");
    agent.run(&approved(&WRITE.replace("CREATE", "DELETE"))).fails("approval_mismatch");
    agent.run(&approved(&format!("{WRITE} --account acct_other"))).fails("not_found");
    assert_eq!(other.run("approval show").arg(&id).json().get("arguments"), None);

    let exits = at_once(10, |_| agent.run(&approved(WRITE)).finish().exit);
    assert_eq!(exits.iter().filter(|exit| **exit == Some(0)).count(), 1, "{exits:?}");
    assert_eq!(world.notes_calls().len(), 1);
}

#[test]
fn a_free_text_approval_is_recorded_but_unlocks_nothing() {
    let world = world_with_notes();
    let agent = world.agent("worker");
    let id = text(&agent.run("approval request 'Run NOTES_CREATE_NOTE'").json()["approvalId"]);
    assert_eq!(agent.run(&format!("approval approve {id} --evidence 'Yes in chat'")).json()["via"], "chat");
    agent.run(&format!("{WRITE} --approval {id}")).fails("approval_mismatch");
    assert_eq!(world.notes_calls().len(), 0);
}

#[test]
fn a_request_that_is_waited_for_keeps_its_keys() {
    let world = World::ready();
    let reply = world.agent("worker").run("approval request Deploy --wait --timeout-ms 1").exits(3);
    assert!(text(&reply["url"]).ends_with(&text(&reply["approvalId"])) && reply["status"] == "pending");
}

#[test]
fn chat_trust_reaches_only_as_far_as_the_human_chose() {
    let world = world_with_notes();
    let agent = world.agent_approved_with("trusted", "--trust-chat medium");
    let id = agent.ask(WRITE);
    agent.run(&format!("approval approve {id} --evidence 'User said yes in chat'")).json();
    agent.run(&format!("{WRITE} --approval {id}")).json();

    let straight_after = agent.ask(WRITE);
    agent.run(&format!("{WRITE} --approval {straight_after}")).json();
    assert_eq!(agent.run("approval show").arg(&straight_after).json()["via"], "chat");

    let high = agent.ask(DELETE);
    agent.ask(&format!("{DELETE} --approval {high} --evidence yes"));
    world.admin("agent trust trusted high").json();
    agent.run(&format!("{DELETE} --approval {high}")).json();
    assert_eq!(world.notes_calls().len(), 3);
}

#[test]
fn the_one_time_code_decides_until_five_wrong_tries_void_it() {
    let world = world_with_notes();
    let agent = world.agent("worker");
    let code_of = |id: &str| text(&world.admin("show").arg(id).json()["code"]);
    let give =
        |id: &str, code: &str| agent.run(&format!("approval approve {id} --evidence yes --code '{code}'"));

    let (first, second) = (agent.ask(WRITE), agent.ask(DELETE));
    let (first_code, second_code) = (code_of(&first), code_of(&second));
    let seen = agent.run("approval show --json").arg(&first).text()
        + &agent.run("context --json").text()
        + &agent.log_text();
    assert!(!seen.contains(&first_code));
    assert_eq!(give(&first, &first_code.to_lowercase().replace('-', " ")).json()["via"], "code");

    for _ in 0..5 {
        give(&second, &first_code).fails("unauthorized");
    }
    give(&second, &second_code).fails("unauthorized");
    assert_eq!(agent.run("approval show").arg(&second).json()["status"], "pending");
}

#[test]
fn a_waiting_call_goes_on_after_the_daemon_is_killed() {
    let world = world_with_notes();
    let agent = world.agent("worker");
    let mut waiting = agent.run(&format!("{WRITE} --wait --json")).spawn();
    waiting.progress_line();
    world.kill_daemon();
    world.admin("approve").arg(text(&world.admin("inbox").json()[0]["id"])).json();
    assert_eq!(waiting.finish().json(0)["ok"], true);
    assert_eq!(world.notes_calls().len(), 1);
}

#[test]
fn a_question_wakes_the_agent_and_a_rejection_ends_the_wait() {
    let world = world_with_notes();
    let agent = world.agent("worker");
    let id = agent.ask(WRITE);
    let wait = || agent.run("approval wait --json").arg(&id);
    assert_eq!(wait().arg("--timeout-ms=1").finish().json(3)["status"], "pending");

    let waiting = wait().spawn();
    world.admin("ask").arg(&id).arg("Which notebook?").json();
    assert_eq!(waiting.finish().json(3)["question"], "Which notebook?");
    assert!(agent.run("context").text().contains("Which notebook?"));
    agent.run("approval reply").arg(&id).arg("The shared one").json();

    let waiting = wait().spawn();
    world.admin("reject --reason 'Not there'").arg(&id).json();
    assert_eq!(waiting.finish().json(1)["thread"][1]["text"], "The shared one");
    assert!(agent.run(&format!("{WRITE} --approval {id}")).fails("approval_rejected").contains("Not there"));
    world.admin("approve").arg(&id).fails("already_decided");
}

#[test]
fn pending_and_unused_approvals_expire() {
    let world = world_with_notes();
    let agent = world.agent("worker");
    let (pending, unused) = (agent.ask(WRITE), agent.ask(DELETE));
    world.admin("approve").arg(&unused).json();
    world.database().execute("UPDATE approvals SET expires_at = expires_at - 86400000", []).unwrap();

    agent.run(&format!("{DELETE} --approval {unused}")).fails("approval_expired");
    world.admin("approve").arg(&pending).fails("approval_expired");
    assert_eq!(agent.run("approval wait").arg(&pending).exits(1)["status"], "expired");
    assert_ne!(agent.ask(DELETE), unused);
    assert_eq!(world.notes_calls().len(), 0);
}

#[test]
fn a_grant_covers_varied_calls_of_one_tool_by_one_agent() {
    let world = world_with_notes();
    let (agent, other) = (world.agent("worker"), world.agent("other"));
    world.admin("approve --for 1h").arg(agent.ask(WRITE)).json();
    for call in 0..100 {
        agent.run(&WRITE.replace("hello", &format!("note {call}"))).json();
    }
    agent.ask(DELETE);
    other.ask(WRITE);

    let grant = text(&world.admin("grant list").json()[0]["id"]);
    assert_eq!(agent.log_text().matches(&format!("under {grant}")).count(), 100);
    world.admin("grant revoke").arg(grant).json();
    agent.ask(&WRITE.replace("hello", "one more"));
}

#[test]
fn the_owners_policy_comes_first() {
    let world = world_with_notes();
    let agent = world.agent("worker");
    let id = agent.ask(DELETE);
    world.admin("approve").arg(&id).json();
    for policy in ["allow 'notes_*'", "ask NOTES_READ_NOTE --agent worker", "deny '*_DELETE_*'"] {
        world.admin(&format!("policy add {policy}")).json();
    }
    agent.run(WRITE).json();
    agent.ask(READ);
    agent.run(&format!("{DELETE} --approval {id}")).fails("denied_by_policy");
    assert_eq!(world.notes_calls().len(), 1);
}

#[test]
fn a_write_whose_reply_is_lost_runs_once_and_is_unknown() {
    let world = world_with_notes();
    let agent = world.agent("worker");
    world.admin("policy add allow '*'").json();
    let write = |then: &str| {
        agent.run(&format!(r#"tool run NOTES_CREATE_NOTE --args '{{"text":"a","then":"{then}"}}'"#))
    };
    write("crash").fails("outcome_unknown");
    write("stall").arg("--timeout-ms=200").fails("outcome_unknown");

    let cut_off = write("stall").with_json().spawn();
    eventually("the third call arrives", || world.notes_calls().len() == 3);
    world.kill_daemon();
    assert_eq!(cut_off.finish().json(1)["code"], "outcome_unknown");
    assert_eq!(agent.log_text().matches("NOTES_CREATE_NOTE: outcome_unknown").count(), 3);
    assert_eq!(world.notes_calls().len(), 3);
}

#[test]
fn bad_calls_are_refused_before_a_human_is_asked() {
    let world = world_with_notes();
    let agent = world.agent("worker");
    let write = |arguments: &str| agent.run("tool run NOTES_CREATE_NOTE --args -").stdin(arguments);
    assert!(write(r#"{"text":"a","count":"two"}"#).fails("invalid_arguments").contains("count"));
    assert!(write("{}").fails("invalid_arguments").contains("text"));
    let schema = json!({ "type": "object", "required": ["owner", "repo"] });
    world.add_toolkit("forge", &[json!({ "name": "get_repo", "inputSchema": schema })]);
    assert!(text(&agent.run("tool run FORGE_GET_REPO").exits(1)["nextActions"][0]).contains("owner, repo"));
    write("[]").fails("invalid_arguments");
    assert!(text(&write("{text: a}").exits(2)["nextActions"][0]).contains("--args '{"));
    write(&format!(r#"{{"text":"{}"}}"#, "a".repeat(4 << 20))).fails("too_large");
    write(&format!(r#"{{"text":"a","x":{}{}}}"#, "[".repeat(64), "]".repeat(64))).fails("too_large");
    agent.run(&format!("{WRITE} --task task_none")).fails("not_found");
    assert!(
        agent.run("tool run NOTES_CREATE_NOTES").exits(1)["nextActions"]
            .to_string()
            .contains("NOTES_CREATE_NOTE")
    );
    assert_eq!(agent.run(&format!("{WRITE} --dry-run")).json()["requiresApproval"], true);
    assert_eq!(agent.run("approvals").list().len(), 0);
    world.admin("mcp add broken -- /no/such/server").fails("tool_failed");
}

#[test]
fn a_long_result_is_cut_in_text_and_can_be_had_whole() {
    let world = world_with_notes();
    let (agent, other) = (world.agent("worker"), world.agent("other"));
    let shown = agent.run(r#"tool run NOTES_READ_NOTE --args '{"text":"word ","count":10000}'"#).text();
    assert!(shown.len() < 20_200);
    let run = shown.split([' ', '`']).find(|word| word.starts_with("run_")).unwrap();
    assert_eq!(agent.run("tool result").arg(run).text().matches("word").count(), 10_000);
    other.run("tool result").arg(run).fails("not_found");
}

/// Every route that `proto` declares, so that a new one is tried without anyone remembering to.
fn declared_routes() -> Vec<String> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../proto/src")).unwrap();
    let sources: String = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let route = |line: &str| {
        let rest = line.trim().strip_prefix("read \"").or(line.trim().strip_prefix("write \""))?;
        rest.split('"').next().map(String::from)
    };
    sources.lines().filter_map(route).collect()
}

#[test]
fn no_route_lets_an_agent_or_a_stranger_decide() {
    let world = world_with_notes();
    let agent = world.agent("worker");
    let stranger = Agent { world: &world, id: String::new(), name: "no session".into() };
    let id = agent.ask(WRITE);
    let login = text(&stranger.run("login --no-wait").exits(3)["loginId"]);
    let attempts = [
        json!({ "ids": [id] }),
        json!({ "ids": [login] }),
        json!({ "id": id, "evidence": "yes" }),
        json!({ "id": id, "evidence": "yes", "code": "" }),
        json!({ "id": id, "evidence": "yes", "via": "dashboard" }),
        json!({ "agent": agent.id, "trust": "high" }),
        json!({ "effect": "allow", "pattern": "*" }),
    ];
    // These only end the agent's own session or request, or the daemon, and would leave nothing to try.
    let ending = ["daemon/stop", "sessions/logout", "logins/end", "approval/reject"];
    let routes: Vec<_> =
        declared_routes().into_iter().filter(|route| !ending.contains(&route.as_str())).collect();
    assert!(routes.len() > 60 && routes.contains(&"admin/approve".into()));
    for caller in [&agent, &stranger] {
        let mut socket = caller.socket();
        for (route, attempt) in
            routes.iter().flat_map(|route| attempts.iter().map(move |attempt| (route, attempt)))
        {
            let answer = socket.try_call(route, attempt.clone());
            assert!(answer.is_err() || !route.starts_with("admin/"), "{route} took {attempt}");
        }
    }
    assert_eq!(agent.ask(&format!("{WRITE} --approval {id}")), id);
    assert_eq!((world.admin("inbox").list().len(), world.notes_calls().len()), (2, 0));
}
