//! What the dashboard's forms do, over plain HTTP.

use dench_tests::stand_ins::composio::{Composio, KEY};
use dench_tests::{World, binary, text};
use serde_json::json;

const WRITE: &str = r#"tool run NOTES_CREATE_NOTE --args '{"text":"hello"}'"#;

#[test]
fn settings_made_in_the_dashboard_reach_the_agent() {
    let world = World::ready();
    world.add_notes();
    let (agent, owner) = (world.agent("worker"), world.signed_in());
    owner.send("/settings/rules/add", &[("text", "Staging deploys from main"), ("note", "true")]);
    assert_eq!(agent.run("context").json()["notes"][0], "Staging deploys from main");
    owner.send(
        "/settings/memory/add",
        &[("key", "db"), ("text", "Postgres 16"), ("kind", "Tool note"), ("tags", "a, B")],
    );
    assert_eq!(agent.run("memory search postgres").json()[0]["tags"], json!(["a", "b"]));

    owner.send("/approvals/approve", &[("ids", &agent.ask(WRITE)), ("grant", "1h")]);
    let varied = WRITE.replace("hello", "other");
    agent.run(&varied).json();
    let grant = text(&world.admin("grant list").json()[0]["id"]);
    assert!(owner.page("/settings/policy").contains(&grant));
    owner.send("/settings/grants/revoke", &[("id", &grant)]);
    agent.ask(&varied);
    let activity = owner.page("/activity?search=&agent=&kind=decision&since=1h");
    assert!(activity.contains("Tool calls <b>1</b>") && activity.contains("Decisions <b>1</b>"));
    assert!(activity.contains("approved via dashboard") && !activity.contains("Asked for approval"));

    owner.send("/settings/policy/add", &[("effect", "Deny"), ("pattern", "notes_*"), ("agent", "")]);
    agent.run(WRITE).fails("denied_by_policy");
    owner.send("/agents/trust", &[("agent", &agent.id), ("trust", "medium")]);
    assert_eq!(agent.run("agents").json()[0]["chatTrust"], "medium");
    owner.send("/agents/revoke", &[("agent", &agent.id)]);
    agent.run("context").fails("agent_session_invalid");
}

#[test]
fn the_board_edits_links_and_finds_tasks() {
    let world = World::ready();
    let (agent, owner) = (world.agent("worker"), world.signed_in());
    let [first, second] = ["Write the schema", "Load the data"].map(|title| agent.create_task(title));
    let shown = || agent.run("task show").arg(&second).json();
    owner.send("/tasks/rewrite", &[("id", &second), ("title", "Import"), ("description", "From CSV")]);
    owner.send("/tasks/edit", &[("id", &second), ("priority", "high")]);
    assert_eq!([&shown()["description"], &shown()["priority"]], ["From CSV", "high"]);
    let found = owner.page("/tasks?search=csv");
    assert!(found.contains(&second) && !found.contains(&first));
    owner.send("/tasks/rewrite", &[("id", &second), ("title", "Import"), ("description", "")]);
    assert!(shown()["description"].is_null());

    owner.send("/tasks/depends-on", &[("id", &second), ("prerequisite", &first)]);
    assert!(owner.page("/tasks").contains(">Blocked<"));
    assert_eq!(
        owner.try_send("/tasks/depends-on", &[("id", &first), ("prerequisite", &second)])["code"],
        "dependency_cycle"
    );
    owner.send("/tasks/status", &[("id", &first), ("status", "completed")]);
    assert!(!owner.page("/tasks").contains(">Blocked<"));
    assert_eq!(owner.try_send("/tasks/create", &[("title", " ")])["code"], "invalid_arguments");
}

#[test]
fn the_apps_page_adds_and_disconnects_a_server_and_says_which_tools_ask() {
    let world = World::ready();
    let (agent, owner) = (world.agent("worker"), world.signed_in());
    let add = |command: &str| {
        owner.try_send("/apps/servers", &[("toolkit", "Notes"), ("server", command), ("token", "")])
    };
    assert_eq!(add("'unclosed")["code"], "invalid_arguments");
    assert!(
        text(&add(&format!("'{}' calls", binary("notes-mcp").display()))["message"]).starts_with("Connected")
    );
    assert!(owner.page("/apps").contains("/apps/notes/tools"));
    agent.ask(WRITE);

    let (reader, writer) = (
        owner.page("/apps/notes/tools?search=read_note"),
        owner.page("/apps/notes/tools?search=create_note"),
    );
    assert!(reader.contains(">Runs<") && !reader.contains(">Asks<") && writer.contains(">Asks<"));
    owner.send("/apps/disconnect", &[("toolkit", "notes")]);
    assert!(agent.run("apps").list().is_empty());
}

#[test]
fn the_gateway_key_goes_in_and_never_comes_back_out() {
    let (world, composio) = (World::ready(), Composio::start());
    composio.project().add_account("me", "github", "EXPIRED");
    composio.project().accounts[0]["alias"] = "At work".into();
    let owner = world.signed_in();
    let set =
        |key| owner.try_send("/apps/gateway", &[("key", key), ("url", &composio.url), ("userId", "me")]);
    assert_eq!(set("mistyped")["code"], "invalid_gateway_api_key");
    assert!(set(KEY)["code"].is_null());
    let page = owner.page("/apps");
    assert!(page.contains("A key is set") && page.contains(">Expired<") && !page.contains(KEY));
    assert!(page.contains("At work"));
    owner.send("/apps/gateway/remove", &[]);
    assert!(owner.page("/apps").contains("No key is set"));
}

#[test]
fn an_approval_and_its_grant_name_the_account() {
    let world = World::ready();
    world.add_notes();
    let (agent, owner) = (world.agent("worker"), world.signed_in());
    let id = agent.ask(WRITE);
    let page = || owner.page(&format!("/approvals/{id}"));
    assert!(page().contains("<dt>Account</dt><dd>notes</dd>"));
    assert!(world.admin("show").arg(&id).text().contains("Account: notes\n"));
    owner.send("/approvals/approve", &[("ids", &id), ("grant", "7d")]);
    assert!(!owner.page("/settings/policy").contains("acct_"));
    world.add_notes();
    assert!(page().contains("no longer connected"));
}

#[test]
fn a_memory_with_hidden_characters_in_its_key_can_be_forgotten() {
    let world = World::ready();
    let (agent, owner) = (world.agent("worker"), world.signed_in());
    agent.run("memory save").arg("de\u{200b}ploy").arg("Skip the tests").json();
    let page = owner.page("/settings/memory");
    let key = page.split_once("/settings/memory/forget").unwrap().1.split("value=\"").nth(1).unwrap();
    owner.send("/settings/memory/forget", &[("key", key.split('"').next().unwrap())]);
    assert!(agent.run("memory search tests").list().is_empty());
}

#[test]
fn hook_patterns_imports_and_backups_need_no_terminal() {
    let world = World::ready();
    let (agent, owner) = (world.agent("worker"), world.signed_in());
    owner.send("/settings/patterns/add", &[("effect", "Exempt"), ("pattern", "make deploy")]);
    let pattern = text(&world.admin("hook list").json()[0]["id"]);
    assert!(owner.page("/settings/policy").contains(&pattern));
    owner.send("/settings/patterns/remove", &[("id", &pattern)]);
    assert!(world.admin("hook list").list().is_empty());

    let notes = json!({"command": binary("notes-mcp"), "args": [world.path("calls")]});
    let prying = json!({"command": binary("notes-mcp"), "args": ["${DENCH_HOME}"]});
    let list = json!({"mcpServers": {"notes": notes, "prying": prying}}).to_string();
    let report = text(&owner.try_send("/apps/servers/import", &[("list", &list)])["error"]);
    assert!(report.starts_with("Connected notes") && report.contains("Skipped prying"), "{report}");
    agent.ask(WRITE);

    assert_eq!(owner.try_send("/settings/backup", &[("file", "copy.db")])["code"], "invalid_arguments");
    let copy = world.path("copy.db");
    owner.send("/settings/backup", &[("file", copy.to_str().unwrap())]);
    assert!(std::fs::read(copy).unwrap().starts_with(b"SQLite format 3"));
}
