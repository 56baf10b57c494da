use std::collections::HashMap;

use dench_tests::{Agent, World, at_once, text};
use serde_json::{Value, json};

fn ids(tasks: Vec<Value>) -> Vec<String> {
    tasks.iter().map(|task| text(&task["id"])).collect()
}

/// Moves everything on the board two hours into the past, as if nobody had called since.
fn two_hours_pass(world: &World) {
    let older = "UPDATE tasks SET updated_at = updated_at - 7200000;
                 UPDATE agents SET last_seen_at = last_seen_at - 7200000";
    world.database().execute_batch(older).unwrap();
}

fn status(agent: &Agent, task: &str) -> String {
    text(&agent.run("task show").arg(task).json()["status"])
}

#[test]
fn a_task_is_created_claimed_logged_on_and_completed() {
    let world = World::ready();
    let agent = world.agent("worker");
    let created = agent
        .run("task create 'Fix checkout' --priority HIGH --description -")
        .stdin("Cards fail\r\n")
        .json();
    let id = text(&created["taskId"]);
    assert_eq!(created, json!({ "taskId": id, "title": "Fix checkout", "status": "open" }));

    for _ in 0..2 {
        let claimed = agent.run("claim").arg(id.to_uppercase()).json();
        assert_eq!((&claimed["status"], &claimed["assignedAgentId"]), (&json!("claimed"), &json!(agent.id)));
    }
    agent.run(&format!("task status {id} In-Progress")).json();
    agent.run(&format!("log '- found the cause' --task {id}")).json();
    agent.run(&format!("task edit {id} --title 'Fix card checkout' --risk low")).json();
    agent.run(&format!("task comment {id} 'Needs a release note'")).json();
    agent.run(&format!("task status {id} completed --note Shipped")).json();

    let task = agent.run("task show").arg(&id).json();
    assert_eq!((text(&task["description"]), text(&task["risk"])), ("Cards fail".into(), "low".into()));
    let history: Vec<_> =
        task["history"].as_array().unwrap().iter().map(|entry| text(&entry["message"])).collect();
    assert_eq!(history.len(), 7, "{history:?}");
    assert_eq!(history[6], "Status in_progress → completed: Shipped");
    assert_eq!(agent.run("status").json()["taskCounts"]["completed"], 1);
}

#[test]
fn of_32_racers_one_wins_by_id_and_one_by_next() {
    let world = World::ready();
    let agents: Vec<_> = (0..32).map(|number| world.agent(&format!("racer-{number}"))).collect();
    for (by_next, losers_code) in [(false, "already_claimed"), (true, "no_ready_task")] {
        let id = agents[0].create_task("The only task");
        let answers = at_once(32, |index| {
            let answer = agents[index].run("claim --json").arg(if by_next { "--next" } else { &id }).finish();
            serde_json::from_str::<Value>(&answer.stdout).unwrap()
        });
        assert_eq!(answers.iter().filter(|answer| answer["id"] == id).count(), 1);
        assert_eq!(answers.iter().filter(|answer| answer["code"] == losers_code).count(), 31);
    }
}

#[test]
fn only_the_holder_changes_a_claimed_task() {
    let world = World::ready();
    let (holder, other) = (world.agent("holder"), world.agent("other"));
    let id = holder.create_task("Rotate keys");
    holder.run("claim").arg(&id).json();
    for line in
        ["task status # completed", "task status # open", "task release #", "task handoff # mine --to other"]
    {
        other.run(&line.replace('#', &id)).fails("already_claimed");
    }
    holder.run(&format!("task status {id} canceled")).json();
    holder.run(&format!("task status {id} in_progress")).fails("invalid_arguments");
    other.run("claim").arg(&id).fails("invalid_arguments");
    other.run(&format!("task status {id} open")).json();
    assert_eq!(other.run(&format!("task status {id} in_progress")).json()["assignedAgentId"], other.id);
}

#[test]
fn ready_work_comes_by_priority_then_age_and_skips_what_is_blocked() {
    let world = World::ready();
    let agent = world.agent("worker");
    let create = |line: &str| text(&agent.run(&format!("task create {line}")).json()["taskId"]);
    let [low, first, second, waits, stuck] =
        ["a --priority low", "b", "c", "d --priority high", "e --priority high"].map(create);
    agent.run(&format!("task depends-on {waits} {second}")).json();
    agent.run(&format!("task block {stuck} 'No access to the bucket'")).json();

    assert_eq!(ids(agent.run("tasks --ready").list()), [&*first, &second, &low]);
    assert!(agent.run("claim").arg(&waits).fails("task_blocked").contains(&second));
    assert!(agent.run("claim").arg(&stuck).fails("task_blocked").contains("bucket"));
    agent.run(&format!("task status {waits} completed")).fails("task_blocked");

    agent.run(&format!("task status {second} completed")).json();
    agent.run("task unblock").arg(&stuck).json();
    assert_eq!(ids(agent.run("tasks --ready").list()), [&*waits, &stuck, &first, &low]);
    agent.run(&format!("task status {second} open")).json();
    assert_eq!(agent.run("claim --next").json()["id"], stuck);
    agent.run(&format!("task depends-on {waits} {second} --remove")).json();
    assert_eq!(agent.run("claim --next").json()["id"], waits);
}

#[test]
fn a_cycle_is_refused_and_named() {
    let world = World::ready();
    let agent = world.agent("worker");
    let [a, b, c] = ["a", "b", "c"].map(|title| agent.create_task(title));
    agent.run(&format!("task depends-on {a} {b}")).json();
    agent.run(&format!("task depends-on {b} {c}")).json();
    let message = agent.run(&format!("task depends-on {c} {a}")).fails("dependency_cycle");
    assert!(message.contains(&format!("{c} → {a} → {b} → {c}")), "{message}");
    agent.run(&format!("task depends-on {a} {a}")).fails("dependency_cycle");
}

#[test]
fn a_stale_claim_can_be_taken_unless_its_holder_called_or_waits_for_a_human() {
    let world = World::ready();
    let [quiet, busy, waiting, taker] = ["quiet", "busy", "waiting", "taker"].map(|name| world.agent(name));
    let hold = |agent: &Agent| {
        let id = agent.create_task(&agent.name);
        agent.run("claim").arg(&id).json();
        id
    };
    let [renewed, paused, abandoned] = [&busy, &waiting, &quiet].map(hold);
    waiting.run("approval request Deploy").json();
    two_hours_pass(&world);
    busy.run("agents").json();

    taker.run("claim").arg(&renewed).fails("already_claimed");
    taker.run("claim").arg(&paused).fails("already_claimed");
    assert_eq!(taker.run("tasks --ready").list()[0]["stale"], true);
    let spare = taker.create_task("Spare");
    assert!(taker.run("tasks --ready --limit 1").text().contains("\n1 more left out"));
    taker.run(&format!("task status {spare} canceled")).json();
    assert_eq!(taker.run("claim --next").json()["id"], abandoned);
    taker.run("claim --next").fails("no_ready_task");
    quiet.run(&format!("task status {abandoned} completed")).fails("claim_lost");
}

#[test]
fn a_handoff_shows_in_the_receivers_context() {
    let world = World::ready();
    let (giver, receiver) = (world.agent("giver"), world.agent("Night Shift"));
    let id = giver.create_task("Finish the import");
    giver.run("claim").arg(&id).json();
    giver.run(&format!("task handoff {id} 'Stopped at row 400' --to nobody")).fails("not_found");
    giver.run(&format!("task handoff {id} 'Stopped at row 400' --to 'night shift'")).json();

    assert!(receiver.run("context").text().contains(&format!("{id} from giver: Stopped at row 400")));
    assert_eq!(ids(receiver.run("tasks --mine").list()), [&*id]);
    giver.run(&format!("task status {id} completed")).fails("already_claimed");
    receiver.run(&format!("task status {id} in_progress")).json();
    assert_eq!(receiver.run("context").json()["handoffs"], json!([]));
}

#[test]
fn an_approval_pauses_its_task_until_the_last_is_decided() {
    let world = World::ready();
    let agent = world.agent("worker");
    let id = agent.create_task("Release");
    agent.run(&format!("task status {id} in_progress")).json();
    let ask = |what| text(&agent.run(&format!("approval request {what} --task {id}")).json()["approvalId"]);
    let [merge, deploy] = ["Merge", "Deploy"].map(ask);
    world.admin("approve").arg(merge).json();
    assert_eq!(status(&agent, &id), "waiting_approval");
    agent.run("approval cancel").arg(deploy).json();
    assert_eq!(status(&agent, &id), "in_progress");
}

#[test]
fn lists_filter_search_and_say_what_they_leave_out() {
    let world = World::ready();
    let agent = world.agent("worker");
    let done = agent.create_task("Straße \"quoted\" 100% OR done");
    agent.run(&format!("task status {done} completed")).json();
    let mut socket = agent.socket();
    (0..60)
        .for_each(|number| drop(socket.call("task/create", json!({ "title": format!("Chore {number}") }))));

    assert_eq!(agent.run("tasks").list().len(), 61);
    let shown = agent.run("tasks").text();
    assert!(shown.contains("11 more left out") && !shown.contains(&done), "{shown}");
    assert!(agent.run("tasks --search chore --limit 5").text().contains("55 more left out"));
    for search in ["STRAßE", "\"quoted\"", "100% or", "%"] {
        assert_eq!(ids(agent.run("tasks --search").arg(search).list()), [&*done], "{search}");
    }
    assert_eq!(ids(agent.run("tasks --status completed").list()), [&*done]);

    let original = agent.create_task("Fix the login page bug");
    assert!(agent.run("task create 'fix login bugs'").text().contains(&original));
}

#[test]
fn bad_input_is_named_and_hostile_text_stays_text() {
    let world = World::ready();
    let agent = world.agent("worker");
    agent.run("task create '  '").fails("invalid_arguments");
    assert!(agent.run("task create").arg("a".repeat(1025)).fails("too_large").contains("1 KiB"));
    agent.run("task show task_none").fails("not_found");
    assert!(text(&agent.run("task status task_none finished").exits(2)["error"]).contains("completed"));
    assert_eq!(agent.run("task create").exits(2)["code"], "invalid_arguments");

    let title = "Red \x1b[31m\u{9b}2J \u{202e}alert\ntask_fake [open high] Forged";
    let id = agent.create_task(title);
    assert_eq!(agent.run("tasks").json()[0]["title"], title);
    for line in ["tasks", "tasks --json", "logs", &format!("task show {id}")] {
        let shown = agent.run(line).text();
        assert!(!shown.contains(['\x1b', '\u{9b}', '\u{202e}']) && !shown.contains("\ntask_fake"), "{shown}");
    }
}

#[test]
fn ten_processes_drain_a_graph_of_500_tasks_once_each_and_in_order() {
    let world = World::ready();
    let agents: Vec<_> = (0..10).map(|number| world.agent(&format!("worker-{number}"))).collect();
    let mut socket = agents[0].socket();
    let create =
        |number| text(&socket.call("task/create", json!({ "title": format!("Step {number}") }))["taskId"]);
    let tasks: Vec<_> = (0..500).map(create).collect();
    // Older tasks wait for newer ones, so that age alone would give the wrong order.
    let links: Vec<_> =
        (0..480).flat_map(|task| [20, 21 + task * 7 % 31].map(|gap| (task, (task + gap).min(499)))).collect();
    for (task, prerequisite) in &links {
        socket.call("task/depends-on", json!({ "id": tasks[*task], "prerequisite": tasks[*prerequisite] }));
    }

    at_once(10, |index| {
        let agent = &agents[index];
        loop {
            let claim = agent.run("claim --next --json").finish();
            if claim.exit == Some(0) {
                agent.run(&format!("task status {} completed", text(&claim.json(0)["id"]))).json();
            } else if agent.run("status").json()["taskCounts"]["open"] == 0 {
                return assert_eq!(claim.json(1)["code"], "no_ready_task");
            }
        }
    });

    let mut positions = HashMap::new();
    for entry in agents[0].run("logs --all --kind task").list() {
        let message = text(&entry["message"]);
        if message == "Claimed" || message.ends_with("completed") {
            let step = (text(&entry["taskId"]), message == "Claimed");
            assert_eq!(positions.insert(step, entry["id"].as_u64()), None, "{entry} happened twice");
        }
    }
    assert_eq!(positions.len(), 1000);
    for (task, prerequisite) in links {
        assert!(positions[&(tasks[prerequisite].clone(), false)] < positions[&(tasks[task].clone(), true)]);
    }
}
