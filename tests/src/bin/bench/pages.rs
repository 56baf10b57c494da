//! The dashboard's pages, from request to last byte.

use dench_tests::{World, text};
use serde_json::json;

use crate::measure::{heading, median, ms, timed};

const LIMIT_MS: f64 = 50.0;

pub fn run(sizes: [&World; 2]) {
    heading(&["Page", "Small", "Large", &format!("{LIMIT_MS} ms")]);
    let [small, large] = sizes.map(time_pages);
    for ((name, small), (_, large)) in small.into_iter().zip(large) {
        let verdict = if small.max(large) <= LIMIT_MS { "met" } else { "**missed**" };
        println!("| {name} | {small:.2} ms | {large:.2} ms | {verdict} |");
    }
}

/// With as many pending approvals as one agent may have.
fn time_pages(world: &World) -> Vec<(&'static str, f64)> {
    let agent = world.agent("asker");
    let mut socket = agent.socket();
    let mut request = |number| {
        text(
            &socket.call("approval/request", json!({ "message": format!("Deploy build {number}") }))["approvalId"],
        )
    };
    let approvals: Vec<_> = (0..proto::limits::PENDING_APPROVALS).map(&mut request).collect();
    let (approval, task) =
        (format!("/approvals/{}", approvals[0]), format!("/tasks/{}", agent.create_task("Time the pages")));
    let owner = world.signed_in();
    let pages = [
        ("Inbox", "/approvals"),
        ("An approval", &approval),
        ("Board", "/tasks"),
        ("Board, one status", "/tasks?status=open"),
        ("Board, searched", "/tasks?search=invoice+99999"),
        ("A task", &task),
        ("Activity", "/activity"),
        ("Activity, filtered", "/activity?kind=task&since=24h"),
        ("Activity, searched", "/activity?search=step+123456"),
        ("Agents", "/agents"),
        ("Apps", "/apps"),
        ("Settings", "/settings/rules"),
    ];
    pages.map(|(name, path)| (name, ms(median(20, || timed(|| drop(owner.page(path))))))).into()
}
