//! The MCP conformance suite's client scenarios. The suite starts a server and a client command; ours only
//! hands the address over, and Dench is then driven as a human and an agent would drive it.

use std::fs;
use std::process::Stdio;

use dench_tests::{World, eventually, text};
use serde_json::{Value, json};

use super::{run, visit};

const SCENARIOS: &str =
    "initialize tools_call sse-retry auth/metadata-default auth/metadata-var1 auth/metadata-var2
    auth/metadata-var3 auth/scope-from-www-authenticate auth/scope-from-scopes-supported
    auth/scope-omitted-when-undefined auth/scope-step-up auth/scope-retry-limit auth/token-endpoint-auth-basic
    auth/token-endpoint-auth-post auth/token-endpoint-auth-none auth/pre-registration
    auth/2025-03-26-oauth-endpoint-fallback auth/resource-mismatch
    auth/offline-access-scope auth/offline-access-not-supported auth/client-credentials-basic";

const RELAY: &str = r#"printf '%s\n%s' "$1" "$MCP_CONFORMANCE_CONTEXT" > address.part && mv address.part address
while [ -e address ]; do sleep 0.1; done"#;

/// Some scenarios must end in a refusal, so nothing here asserts: the suite is the judge.
fn drive(world: &World, url: &str, context: &Value) {
    let sign_in = |finished: dench_tests::Finished| {
        let reply: Value = serde_json::from_str(&finished.stdout).unwrap();
        eprintln!("{reply}");
        reply.get("url").map(visit);
    };
    let mut add = world.admin("mcp add suite --url").arg(url).with_json();
    if let Some(id) = context["client_id"].as_str() {
        add = add.arg("--client-id").arg(id).stdin(text(&context["client_secret"]));
    }
    if context["name"] == "auth/client-credentials-basic" {
        add = add.arg("--client-credentials");
    }
    sign_in(add.finish());
    world.admin("policy add allow 'SUITE_*'").json();
    let agent = world.agent("worker");
    let slug: Option<String> =
        world.database().query_row("SELECT slug FROM tools", [], |row| row.get(0)).ok();
    let call = || run(&agent, slug.as_deref().unwrap_or("SUITE_NONE"), json!({"a": 2, "b": 3})).finish();
    if call().stderr.contains("not_connected") {
        sign_in(world.admin("connect suite").with_json().finish());
        call();
    }
}

#[test]
#[ignore = "needs conformance, on Node 22 or newer"]
fn the_client_scenarios_pass() {
    let failure = |scenario: &str| {
        let world = World::ready();
        fs::write(world.path("relay"), RELAY).unwrap();
        let mut suite = world.program("conformance");
        suite.args(["client", "--command", "sh relay", "--timeout", "120000", "--scenario", scenario]);
        let suite = suite.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        eventually("the suite has started its server", || world.path("address").exists());
        let address = fs::read_to_string(world.path("address")).unwrap();
        let (url, context) = address.split_once('\n').unwrap();
        drive(&world, url, &serde_json::from_str(context).unwrap_or_default());
        world.run("daemon stop").json();
        fs::remove_file(world.path("address")).unwrap();
        let verdict = suite.wait_with_output().unwrap();
        (!verdict.status.success())
            .then(|| format!("{scenario}:\n{}", String::from_utf8_lossy(&verdict.stderr)))
    };
    let failures: Vec<_> = SCENARIOS.split_whitespace().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
