use dench_tests::stand_ins::remote_mcp::RemoteMcp;
use dench_tests::{World, at_once, text};
use serde_json::json;

use super::{approved, visit};

const READ: &str = "tool run TRACKER_LIST_ISSUES";

fn signed_in() -> (World, RemoteMcp) {
    let (world, server) = (World::ready(), RemoteMcp::start(Some("not issued yet")));
    let added = world.admin("mcp add tracker --url").arg(&server.url).json();
    let (status, page) = visit(&added["url"]);
    assert!(status == 200 && page.contains("Connected tracker, with 3 tools"), "{page}");
    assert_eq!(visit(&added["url"]).0, 404, "a sign-in works once");
    (world, server)
}

#[test]
fn a_token_reaches_a_server_of_either_generation() {
    let world = World::ready();
    let agent = world.agent("worker");
    for is_stateless in [false, true] {
        let server = RemoteMcp::start(Some("sesame"));
        server.vendor().is_stateless = is_stateless;
        let add =
            |token: &str| world.admin("mcp add tracker --url").arg(&server.url).stdin(format!("{token}\n"));
        add("wrong").fails("not_connected");
        add("sesame").json();
        assert_eq!(agent.run(READ).text(), "list_issues ran\n");
        assert_eq!(agent.run("tool search tracker").list().len(), 3);
    }
    assert!(!agent.log_text().contains("sesame"));
}

#[test]
fn a_write_is_sent_once_and_one_that_never_left_keeps_its_approval() {
    let (world, server) = (World::ready(), RemoteMcp::start(None));
    world.admin("mcp add tracker --url").arg(&server.url).json();
    let agent = world.agent("worker");
    approved(&agent, "TRACKER_CREATE_THEN_FAIL", json!({}))().fails("outcome_unknown");
    assert_eq!(server.vendor().calls, ["create_then_fail"]);

    let write = approved(&agent, "TRACKER_CREATE_ISSUE", json!({}));
    drop(server);
    assert!(write().fails("tool_failed").contains("cannot be reached"));
    write().fails("tool_failed");
}

#[test]
fn ten_calls_share_one_refresh_which_survives_a_restart() {
    let (world, server) = signed_in();
    let agent = world.agent("worker");
    server.vendor().token = Some("expired".into());
    at_once(10, |_| agent.run(READ).json());
    assert_eq!(server.vendor().refreshes, 1);
    assert_eq!(server.vendor().calls.len(), 10);

    world.kill_daemon();
    server.vendor().token = Some("expired".into());
    agent.run(READ).json();
    assert_eq!(server.vendor().refreshes, 2);
}

#[test]
fn an_outage_keeps_the_sign_in_and_a_revocation_leads_to_a_new_one() {
    let (world, server) = signed_in();
    let agent = world.agent("worker");
    server.vendor().token = Some("expired".into());
    server.vendor().is_down = true;
    agent.run(READ).fails("tool_failed");
    server.vendor().is_down = false;
    agent.run(READ).json();

    server.vendor().token = Some("expired".into());
    server.vendor().refresh_token = None;
    agent.run(READ).fails("not_connected");
    assert_eq!(agent.run("apps").json()[0]["accounts"][0]["status"], "EXPIRED");

    let link = agent.run("tool connect tracker").json()["url"].clone();
    assert!(!visit(&link).1.contains("Connect tracker"), "the agent's link carries no authority");
    let dashboard = world.signed_in();
    assert!(dashboard.page(&text(&link)[dashboard.url.len()..]).contains("Connect tracker"));
    visit(&dashboard.send("/connect", &[("toolkit", "tracker"), ("token", ""), ("clientId", "")])["goTo"]);
    agent.run(READ).json();
}

#[test]
fn without_a_gateway_a_listed_app_leads_to_its_vendors_server() {
    let world = World::ready();
    let (agent, dashboard) = (world.agent("worker"), world.signed_in());
    for (typed, host) in [("Linear", "mcp.linear.app"), ("'Google Drive'", "drivemcp.googleapis.com")] {
        let link = text(&agent.run(&format!("tool connect {typed}")).json()["url"]);
        assert!(dashboard.page(&link[dashboard.url.len()..]).contains(host));
    }
}

#[test]
fn a_sign_in_away_from_the_issuer_works_only_if_its_code_goes_back_there() {
    let (world, server) = (World::ready(), RemoteMcp::start(Some("not issued yet")));
    let origin = server.vendor().issuer.clone();
    let sign_in = || visit(&world.admin("mcp add tracker --url").arg(&server.url).json()["url"]).1;
    server.vendor().sign_in_origin = Some(origin.replace("127.0.0.1", "localhost"));
    assert!(sign_in().contains("Connected tracker"));
    server.vendor().token_origin = Some(origin);
    assert!(sign_in().contains("Signing in to the server failed"));
}

#[test]
fn your_own_app_signs_in_even_where_anyone_may_list_the_tools() {
    let (world, server) = (World::ready(), RemoteMcp::start(Some("not issued yet")));
    server.vendor().lists_to_anyone = true;
    let add = world.admin("mcp add tracker --client-id client --url").arg(&server.url);
    visit(&add.stdin("client-secret\n").json()["url"]);
    world.agent("worker").run(READ).json();
}

#[test]
fn a_service_gets_its_own_tokens_and_only_from_their_first_issuer() {
    let (world, server) = (World::ready(), RemoteMcp::start(Some("not issued yet")));
    let agent = world.agent("worker");
    let add = |secret: &str| {
        world
            .admin("mcp add tracker --client-id client --client-credentials --url")
            .arg(&server.url)
            .stdin(secret)
    };
    add("wrong\n").fails("tool_failed");
    assert_eq!(add("client-secret\n").json()["message"], "Connected tracker, with 3 tools");
    server.vendor().token = Some("expired".into());
    at_once(10, |_| agent.run(READ).json());
    assert_eq!(server.vendor().refreshes, 3, "the wrong secret, the right one, and one for all ten calls");
    world.admin("connect tracker").json();

    world.kill_daemon();
    let moved = server.vendor().issuer.replace("127.0.0.1", "localhost");
    let first = std::mem::replace(&mut server.vendor().issuer, moved);
    assert!(agent.run(READ).fails("tool_failed").contains("another issuer"));
    assert_eq!(server.vendor().refreshes, 4);
    server.vendor().issuer = first;
    agent.run(READ).json();
}
