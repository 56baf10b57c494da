//! The dashboard in a real Chromium.

use dench_tests::{Agent, Browser, PASSWORD, World, eventually, text};
use serde_json::json;

const WRITE: &str = r#"tool run NOTES_CREATE_NOTE --args '{"text":"hello","count":7}'"#;
/// As WebDriver spells the keys.
const CONTROL_ENTER: &str = "\u{e009}\u{e007}\u{e000}";

fn request(agent: &Agent, message: &str, risk: &str) -> String {
    text(&agent.run("approval request").arg(message).arg("--risk").arg(risk).json()["approvalId"])
}

fn rows(browser: &Browser) -> serde_json::Value {
    browser.evaluate(
        "[...document.querySelectorAll('.request')].map(row => row.id + (row.inert ? ' gone' : ''))",
    )
}

fn top(browser: &Browser, selector: &str) -> serde_json::Value {
    browser.evaluate(&format!("document.querySelector('{selector}').getBoundingClientRect().top"))
}

#[test]
#[ignore = "needs chromedriver and mcp-server-filesystem"]
fn a_new_agent_works_a_task_and_writes_one_approved_file() {
    let world = World::empty();
    let mut onboarding = world.run("onboard --no-open --name Worker").spawn();
    let link =
        |line: String| line.split_whitespace().find(|word| word.starts_with("http://")).map(String::from);
    let url = std::iter::repeat_with(|| onboarding.progress_line()).find_map(link).unwrap();
    let browser = world.browser();
    browser.open(&url);
    browser.type_in("[name=password]", PASSWORD);
    browser.type_in("[name=again]", &format!("{PASSWORD}\n"));
    browser.click("#approve");
    browser.sees("h1", "Worker is in");
    assert_eq!(onboarding.finish().exit, Some(0));

    let folder = world.path("files");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("old.txt"), "before").unwrap();
    world.admin("mcp add files -- mcp-server-filesystem").arg(folder.display()).json();
    let task = text(&world.run("task create 'Write the file'").json()["taskId"]);
    world.run("claim").arg(&task).json();
    world.run("log 'Reading first' --task").arg(&task).json();
    let read =
        world.run("tool run FILES_READ_TEXT_FILE --args").arg(json!({ "path": folder.join("old.txt") }));
    assert_eq!(read.text(), "before\n");

    let new = folder.join("new.txt");
    let write = |content| {
        world.run("tool run FILES_WRITE_FILE --args").arg(json!({ "path": new, "content": content }))
    };
    let asked = write("after").exits(3);
    let id = text(&asked["approvalId"]);
    world.run("approval approve --evidence 'They said yes'").arg(&id).exits(3);
    write("after").arg("--approval").arg(&id).exits(3);
    assert!(!new.exists());

    browser.open(&text(&asked["url"]));
    browser.sees("#arguments", new.to_str().unwrap());
    browser.sees("#evidence", "Its word is not enough");
    browser.click("#approve");
    browser.sees("#verdict", "Approved by owner in the dashboard");
    write("something else").arg("--approval").arg(&id).fails("approval_mismatch");
    write("after").arg("--approval").arg(&id).json();
    write("after").arg("--approval").arg(&id).fails("approval_used");
    assert_eq!(std::fs::read_to_string(&new).unwrap(), "after");
    browser.sees("#outcome", "It ran and succeeded");
    world.run(&format!("task status {task} completed")).json();

    world.kill_daemon();
    let log = world.run("logs --all").text();
    let story = [
        "Approved the login",
        "Claimed",
        "Reading first",
        "FILES_READ_TEXT_FILE: succeeded",
        "Asked for approval",
    ];
    let ending = ["approved via dashboard", "FILES_WRITE_FILE: succeeded", "completed"];
    story.into_iter().chain(ending).fold(log.as_str(), |rest, told| {
        rest.split_once(told).unwrap_or_else(|| panic!("{told} is missing or out of order in {log}")).1
    });
}

#[test]
#[ignore = "needs chromedriver"]
fn a_login_joins_the_chosen_workspace_with_the_chosen_trust() {
    let world = World::ready();
    world.admin("workspace create Billing").json();
    let login = world.run("login --no-wait --no-open --name Worker").exits(3);
    let browser = world.browser_at(&format!("/login/{}", text(&login["loginId"])));
    browser.sees(".code", &text(&login["code"]));
    browser.choose("[name=workspace]", "Billing");
    browser.click("[value=high]");
    browser.click("#approve");
    browser.sees("h1", "Worker is in");
    assert_eq!(world.run("context").json()["workspace"]["slug"], "billing");

    world
        .admin("--workspace billing mcp add notes --")
        .arg(dench_tests::binary("notes-mcp").display())
        .arg("calls")
        .json();
    let id = text(&world.run(WRITE).exits(3)["approvalId"]);
    world.run(&format!("{WRITE} --approval {id}")).json();
    browser.click("a[href='/approvals']");
    browser.sees("#recent", "Relayed by agent");
}

#[test]
#[ignore = "needs chromedriver"]
fn a_question_wakes_the_agent_and_a_rejection_carries_its_reason() {
    let world = World::ready();
    let agent = world.agent("worker");
    let id = request(&agent, "Deploy", "high");
    let waiting = agent.run("approval wait").arg(&id).with_json().spawn();
    let browser = world.browser_at(&format!("/approvals/{id}"));
    browser.type_in("#ask textarea", "To where?");
    browser.click("#ask button");
    assert_eq!(waiting.finish().json(3)["question"], "To where?");

    // What is being typed must survive the update that the reply causes.
    browser.type_in("[name=reason]", "Not on ");
    agent.run("approval reply").arg(&id).arg("Production").json();
    browser.sees("#remarks", "Production");
    let waiting = agent.run("approval wait").arg(&id).with_json().spawn();
    browser.press("a Friday\n");
    let ended = waiting.finish().json(1);
    assert_eq!(
        [&ended["status"], &ended["via"], &ended["note"]],
        ["rejected", "dashboard", "Not on a Friday"]
    );
    browser.sees("#thread", "To where?");
}

#[test]
#[ignore = "needs chromedriver"]
fn the_inbox_is_live_but_no_row_moves_under_the_pointer() {
    let world = World::ready();
    let agent = world.agent("worker");
    let browser = world.browser_at("/approvals");
    let [older, newer] = ["Older", "Newer"].map(|message| request(&agent, message, "medium"));
    eventually("both are listed", || rows(&browser) == json!([newer, older]));

    browser.point_at(&format!("#{older}"));
    let place = || top(&browser, &format!("#{older}"));
    let before = place();
    let urgent = request(&agent, "Urgent", "high");
    agent.run("approval cancel").arg(&newer).json();
    eventually("both changes show", || rows(&browser) == json!([format!("{newer} gone"), older, urgent]));
    assert_eq!(place(), before);
    browser.point_at("h1");
    eventually("the rows settle", || rows(&browser) == json!([urgent, older]));

    browser.press(&format!("jxjx{CONTROL_ENTER}"));
    browser.sees("#waiting", "Nothing needs you");
    assert_eq!(agent.run("approvals --status approved").list().len(), 2);

    let decided = format!("#decided-{newer}");
    browser.point_at(&decided);
    let before = top(&browser, &decided);
    let later = request(&agent, "Later", "low");
    agent.run("approval cancel").arg(request(&agent, "Withdrawn", "low")).json();
    let last = request(&agent, "Last", "low");
    eventually("new requests show above", || rows(&browser) == json!([last, later]));
    assert_eq!(top(&browser, &decided), before);
}

#[test]
#[ignore = "needs chromedriver"]
fn no_row_of_the_board_or_the_log_moves_under_the_pointer() {
    let world = World::ready();
    let agent = world.agent("worker");
    let [first, second] = ["Write the schema", "Load the data"].map(|title| agent.create_task(title));
    let (browser, card) = (world.browser_at("/tasks"), format!("#{second}"));
    browser.point_at(&card);
    let before = top(&browser, &card);
    agent.run("claim").arg(&first).json();
    agent.run("task create Urgent --priority high").json();
    browser.sees("#column-open", "Urgent");
    browser.sees("#column-claimed", "Write the schema");
    assert_eq!(top(&browser, &card), before);

    browser.open(&format!("{}/activity", world.dashboard_url()));
    let entry = format!("#{}", text(&browser.evaluate("document.querySelector('.entry').id")));
    browser.point_at(&entry);
    let before = top(&browser, &entry);
    agent.run("log Halfway").json();
    browser.sees("#held", "New entries");
    assert_eq!(top(&browser, &entry), before);
    browser.point_at("h1");
    browser.sees("#log", "Halfway");
}

#[test]
#[ignore = "needs chromedriver"]
fn more_tabs_than_a_browser_has_connections_all_stay_live() {
    let world = World::ready();
    let agent = world.agent("worker");
    let browser = world.browser_at("/approvals");
    (0..7).for_each(|_| browser.open_tab(&format!("{}/approvals", world.dashboard_url())));
    request(&agent, "Deploy", "high");
    browser.sees("#waiting", "Deploy");
}

#[test]
#[ignore = "needs chromedriver"]
fn high_risk_asks_for_a_stale_password_and_then_goes_through() {
    let world = World::ready();
    let agent = world.agent("worker");
    let (first, second) = (request(&agent, "Deploy", "high"), request(&agent, "Merge", "high"));
    let browser = world.browser_at(&format!("/approvals/{first}"));
    world.age_passwords();
    browser.click("#approve");
    browser.type_in("#password [name=password]", "not the password\n");
    browser.sees("#password .problem", "Wrong");
    assert_eq!(agent.run("approval show").arg(&first).json()["status"], "pending");
    browser.click("#password [data-closes]");
    eventually("the dialog forgets", || {
        browser.evaluate("document.querySelector('#password [name=password]').value") == ""
    });
    browser.click("#approve");
    browser.type_in("#password [name=password]", &format!("{PASSWORD}\n"));
    browser.sees("#status", "Approved");

    browser.click("#next");
    let code = browser.text("#code");
    agent.run(&format!("approval approve {second} --evidence Yes --code {code}")).json();
    browser.sees("header.stack", "Relayed with code");
}

#[test]
#[ignore = "needs chromedriver"]
fn a_person_creates_assigns_and_comments_on_a_task() {
    let world = World::ready();
    let agent = world.agent("worker");
    let browser = world.browser_at("/tasks");
    browser.press("c");
    browser.type_in("#new-task [name=title]", "Fix checkout\n");
    browser.click("#column-open a");
    browser.click("#agent summary");
    browser.click(&format!("#agent [value={}]", agent.id));
    browser.sees("#status summary", "Claimed");
    browser.type_in("#comment textarea", "Start with ");
    agent.run("task comment").arg(text(&agent.run("tasks").json()[0]["id"])).arg("On it").json();
    browser.sees("#history", "On it");
    browser.press(&format!("the tests{CONTROL_ENTER}"));
    browser.sees("#history", "Start with the tests");
    assert_eq!(agent.run("context").json()["assignedTasks"][0]["title"], "Fix checkout");
}

#[test]
#[ignore = "needs chromedriver"]
fn the_apps_page_keeps_errors_and_new_servers_in_sight_and_no_secret_behind() {
    let world = World::ready();
    let browser = world.browser_at("/apps");
    let is_in_sight = |selector: &str| {
        browser.evaluate(&format!(
            "(part => part && (box => part.contains(document.elementFromPoint(box.x + 20, box.bottom - 5)))
             (part.getBoundingClientRect()))(document.querySelector('{selector}'))"
        )) == true
    };
    browser.press("c");
    browser.click("#new-server summary");
    browser.type_in("[name=environment]", &"KEY=secret\n".repeat(10));
    browser.type_in("#new-server [name=toolkit]", "notes");
    browser.type_in("[name=server]", "no-such-program\n");
    eventually("the error is in sight", || is_in_sight("#new-server .problem"));
    browser.click("#new-server [data-closes]");
    eventually("the dialog forgets", || {
        browser.evaluate("document.querySelector('[name=environment]').value") == ""
    });

    // A dialog that closes leaves the pointer on whatever lay under it.
    world.add_notes();
    browser.sees("#connected", "notes");
    browser.point_at("#offer-asana");
    world.admin("connect obsidian").arg(world.path("").display()).json();
    eventually("the new app is in sight", || is_in_sight("#connected li:last-child:not(:first-child)"));
}
