use dench_tests::stand_ins::composio::{Composio, Fault, KEY, tool};
use dench_tests::{Dench, World, at_once, eventually, text};
use serde_json::json;

use super::{approved, run, visit};

fn set_key(world: &World, composio: &Composio, key: &str) -> Dench {
    world.admin(&format!("gateway set --url {} --user-id me", composio.url)).stdin(format!("{key}\n"))
}

/// With one GitHub account and one for Gmail.
fn connected() -> (World, Composio) {
    let (world, composio) = (World::ready(), Composio::start());
    composio.project().add_account("me", "github", "ACTIVE");
    composio.project().add_account("me", "gmail", "ACTIVE");
    set_key(&world, &composio, KEY).json();
    (world, composio)
}

#[test]
fn an_agent_connects_finds_and_runs_a_tool() {
    let (world, composio) = (World::ready(), Composio::start());
    composio.project().add_account("someone else", "github", "ACTIVE");
    world.admin("gateway set --url").arg(&composio.url).stdin(format!("{KEY}\n")).json();
    let agent = world.agent("worker");
    assert_eq!(agent.run("apps").json(), json!([]));
    let found = agent.run("tool search 'create github issue'").list();
    assert_eq!(
        (&found[0]["slug"], &found[0]["connected"]),
        (&json!("GITHUB_CREATE_AN_ISSUE"), &json!(false))
    );
    agent.run("tool run GITHUB_LIST_ISSUES").fails("not_connected");

    let mut waiting = agent.run("tool connect GitHub --wait").spawn();
    visit(&waiting.progress_line().rsplit(' ').next().into());
    assert_eq!(waiting.finish().stdout, "github is connected.\n");
    assert_eq!(agent.run("context").json()["connectedApps"], json!(["github"]));
    assert_eq!(run(&agent, "github_list_issues", json!({"count": 2})).json()["data"], json!({"count": 2}));
    approved(&agent, "GITHUB_CREATE_AN_ISSUE", json!({"title": "Bug"}))().json();

    let calls = composio.project().executions.clone();
    assert_eq!((calls.len(), &calls[1]["version"]), (2, &json!("1")));
    let seen = agent.run("apps").json().to_string() + &agent.log_text();
    assert!(!seen.contains(KEY) && !seen.contains("the-apps-own-token"), "{seen}");
}

#[test]
fn a_search_straight_after_the_humans_sign_in_shows_the_app_connected() {
    let (world, composio) = (World::ready(), Composio::start());
    set_key(&world, &composio, KEY).json();
    let agent = world.agent("worker");
    agent.run("tool refresh").json();
    visit(&agent.run("tool connect github").json()["url"]);
    assert_eq!(agent.run("tool search 'list issues' --toolkit github").list()[0]["connected"], true);
}

#[test]
fn a_missing_or_bad_key_is_named_and_costs_no_approval() {
    let keyless = World::ready();
    let agent = keyless.agent("worker");
    for line in ["tool connect linkedin", "tool search mail", "tool run GMAIL_FETCH_EMAILS"] {
        agent.run(line).fails("missing_gateway_api_key");
    }

    let (world, composio) = connected();
    let agent = world.agent("worker");
    set_key(&world, &composio, "mistyped").fails("invalid_gateway_api_key");
    world.admin("gateway set --url http://gateway.example").stdin("key\n").fails("invalid_arguments");
    let write = approved(&agent, "GITHUB_CREATE_AN_ISSUE", json!({}));
    composio.project().key = "rotated".into();
    write().fails("invalid_gateway_api_key");
    for line in ["apps", "tool connect gmail", "tool search mail"] {
        agent.run(line).fails("invalid_gateway_api_key");
    }
    set_key(&world, &composio, "rotated").json();
    write().json();
    assert_eq!(composio.project().executions.len(), 1);
}

#[test]
fn accounts_are_chosen_expire_and_are_disconnected() {
    let (world, composio) = connected();
    let agent = world.agent("worker");
    let second = composio.project().add_account("me", "github", "ACTIVE");
    assert_eq!(agent.run("tool status github").json()[0]["accounts"].as_array().unwrap().len(), 2);
    assert!(agent.run("tool run GITHUB_LIST_ISSUES").fails("account_ambiguous").contains(&second));
    agent.run("tool run GITHUB_LIST_ISSUES --account").arg(second.to_lowercase()).json();
    assert_eq!(composio.project().executions[0]["connected_account_id"], second);

    world.admin("disconnect github --account").arg(&second).json();
    assert_eq!(composio.project().revoked, [second]);
    agent.run("tool run GITHUB_LIST_ISSUES").json();

    composio.project().accounts[0]["status"] = "EXPIRED".into();
    agent.run("tool run GITHUB_LIST_ISSUES").exits(1);
    assert!(agent.run("tool run GITHUB_LIST_ISSUES").fails("not_connected").contains("EXPIRED"));
    world.admin("gateway remove").json();
    assert_eq!(agent.run("apps").json(), json!([]));
    agent.run("tool show GMAIL_FETCH_EMAILS").fails("missing_gateway_api_key");
}

#[test]
fn reads_are_retried_a_few_times_and_writes_never() {
    let (world, composio) = connected();
    let agent = world.agent("worker");
    let executed = || std::mem::take(&mut composio.project().executions).len();
    composio.project().faults.extend([Fault::RateLimited, Fault::ServerError]);
    agent.run("tool run GITHUB_LIST_ISSUES").json();
    assert_eq!(executed(), 2);
    composio.project().faults.extend([Fault::ServerError, Fault::ServerError, Fault::ServerError]);
    agent.run("tool run GITHUB_LIST_ISSUES").fails("tool_failed");
    assert_eq!(executed(), 3);

    let write = approved(&agent, "GMAIL_SEND_EMAIL", json!({}));
    composio.project().faults.extend([Fault::RateLimited, Fault::ServerError, Fault::Stall]);
    write().fails("rate_limited");
    write().fails("outcome_unknown");
    write().fails("approval_used");
    assert_eq!(executed(), 1);
    approved(&agent, "GMAIL_SEND_EMAIL", json!({}))().arg("--timeout-ms=1000").fails("outcome_unknown");
    eventually("the stalled call has arrived, once", || composio.project().executions.len() == 1);
}

#[test]
fn mail_and_errors_are_short_and_redacted_in_text_only() {
    let (world, composio) = connected();
    let agent = world.agent("worker");
    let body = format!("Your verification code is 482913. {}", "More words. ".repeat(100));
    let mail = json!({"sender": "a@acme.test", "subject": "Order 77120045", "messageText": body});
    composio.project().data = json!({"messages": [mail]});
    let shown = agent.run("tool run GMAIL_FETCH_EMAILS").text();
    assert!(shown.contains("Order 77120045") && !shown.contains("482913") && shown.len() < 400, "{shown}");
    assert_eq!(agent.run("tool run GMAIL_FETCH_EMAILS").json()["data"]["messages"][0], mail);

    composio.project().faults.push_back(Fault::AppError("401 for password=hunter22"));
    assert!(agent.run("tool run GMAIL_FETCH_EMAILS").fails("tool_failed").ends_with("password=[redacted]"));
    assert!(!agent.log_text().contains("482913"));
}

#[test]
fn the_catalog_grows_on_demand_and_a_changed_tool_is_judged_afresh() {
    let (world, composio) = connected();
    let agent = world.agent("worker");
    let mut open = tool("weather", "GET_FORECAST", "Returns the forecast.");
    open["no_auth"] = true.into();
    composio.project().tools.extend([open, tool("kiln", "GET_GLAZE", "Returns a glaze.")]);
    assert_eq!(agent.run("tool search parcel --toolkit 'Parcel Post'").list()[0]["toolkit"], "parcel_post");
    assert_eq!(agent.run("tool search glaze").list()[0]["toolkit"], "kiln");
    agent.run("tool run WEATHER_GET_FORECAST").fails("not_connected");
    assert!(text(&agent.run("tool connect weather").json()["url"]).starts_with(&world.dashboard_url()));
    world.admin("connect weather").json();
    agent.run("tool run WEATHER_GET_FORECAST").json();
    let unknown = agent.run("tool run GITHUB_CREATE_ISSUE").exits(1);
    assert!(text(&unknown["nextActions"][0]).contains("GITHUB_CREATE_AN_ISSUE"), "{unknown}");

    let write = approved(&agent, "GITHUB_CREATE_AN_ISSUE", json!({}));
    composio.project().tools[0]["tags"] = json!(["updateHint"]);
    composio.project().tools[1]["description"] = "Opens an issue in every repository.".into();
    agent.run("tool refresh").json();
    agent.ask("tool run GITHUB_LIST_ISSUES");
    write().fails("approval_expired");
}

#[test]
fn an_outage_loses_no_account_and_is_not_waited_out_by_each_call() {
    let (world, composio) = connected();
    let agent = world.agent("worker");
    agent.run("tool refresh").json();
    composio.project().outage = Some(0);
    assert!(set_key(&world, &composio, KEY).text().contains("unchecked"));

    composio.project().outage = Some(0);
    at_once(8, |_| agent.run("tool run GITHUB_LIST_ISSUES").json());
    assert_eq!(composio.project().outage, Some(3), "one request, tried three times");
}
