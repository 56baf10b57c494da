//! Every agent command through each way in: the CLI, an open socket, a running `dench mcp`, and a team host.

use std::time::Duration;

use dench_tests::{Agent, Socket, text};
use serde_json::{Value, json};

use crate::mcp::McpServer;
use crate::measure::{heading, median, ms, time_process, timed};

const RUNS: usize = 60;

/// A command, its route, and the same request as JSON. [`fill`] says what the words in capitals stand for.
#[rustfmt::skip]
const OPERATIONS: &[(&str, &str, &str)] = &[
    ("sessions", "sessions", "{}"),
    ("context", "context", "{}"),
    ("status", "status", "{}"),
    ("agents", "agents", "{}"),
    ("apps", "apps", "{}"),
    ("approvals", "approvals", "{}"),
    ("tasks", "tasks/page", r#"{"limit":50}"#),
    ("tasks --ready", "tasks/page", r#"{"limit":50,"ready":true}"#),
    ("tasks --search 'invoice 99'", "tasks/page", r#"{"limit":50,"search":"invoice 99"}"#),
    ("logs", "logs", "{}"),
    ("logs --search 'step 1234'", "logs", r#"{"filter":{"search":"step 1234"}}"#),
    ("log 'Ran $N tests'", "log", r#"{"message":"Ran $N tests"}"#),
    ("claim --next", "task/claim", r#"{"next":true}"#),
    ("claim $OPEN", "task/claim", r#"{"id":"$OPEN"}"#),
    ("task create 'Review change $N'", "task/create", r#"{"title":"Review change $N"}"#),
    ("task show $HELD", "task/show", r#"{"id":"$HELD"}"#),
    ("task edit $HELD --priority high", "task/edit", r#"{"id":"$HELD","priority":"high"}"#),
    ("task comment $HELD Started", "task/comment", r#"{"id":"$HELD","text":"Started"}"#),
    ("task status $HELD completed", "task/status", r#"{"id":"$HELD","status":"completed"}"#),
    ("task release $HELD", "task/release", r#"{"id":"$HELD"}"#),
    ("task block $HELD Stuck", "task/block", r#"{"id":"$HELD","text":"Stuck"}"#),
    ("task handoff $HELD Yours --to bench", "task/handoff", r#"{"id":"$HELD","text":"Yours","to":"bench"}"#),
    ("task depends-on $HELD $OPEN", "task/depends-on", r#"{"id":"$HELD","prerequisite":"$OPEN"}"#),
    ("memory save key-$N 'Service $N owns its schema'", "memory/save", r#"{"key":"key-$N","text":"Service $N owns its schema"}"#),
    ("memory search 'who owns the schema'", "memory/search", r#"{"query":"who owns the schema"}"#),
    ("approval request 'Deploy $N'", "approval/request", r#"{"message":"Deploy $N"}"#),
    ("approval show $ASKED", "approval/show", r#"{"id":"$ASKED"}"#),
    ("approval approve $ASKED --evidence Yes", "approval/approve", r#"{"id":"$ASKED","evidence":"Yes"}"#),
    ("approval reject $ASKED --evidence No", "approval/reject", r#"{"id":"$ASKED","evidence":"No"}"#),
    ("approval cancel $ASKED", "approval/cancel", r#"{"id":"$ASKED"}"#),
    ("tool search 'read note $N'", "tool/search", r#"{"query":"read note $N","compact":true}"#),
    ("tool show NOTES_READ_NOTE", "tool/show", r#"{"slug":"NOTES_READ_NOTE"}"#),
    (r#"tool run NOTES_READ_NOTE --args '{"text":"$N"}'"#, "tool/run", r#"{"slug":"NOTES_READ_NOTE","args":{"text":"$N"}}"#),
];

/// One workspace, with an agent on its own machine and one on another.
pub struct Callers<'a> {
    pub local: Agent<'a>,
    pub remote: Agent<'a>,
}

pub fn run(sizes: [&Callers; 2]) {
    heading(&["Command", "CLI", "Socket", "MCP", "Team host"]);
    let mut servers = sizes.map(|callers| McpServer::start(&callers.local));
    for &(line, route, request) in OPERATIONS {
        let [small, large] = [0, 1].map(|size| time(sizes[size], &mut servers[size], line, route, request));
        let cells = small.into_iter().zip(large).map(|(small, large)| match small.zip(large) {
            Some((small, large)) => format!("{:.2} / {:.2}", ms(small), ms(large)),
            None => String::new(),
        });
        let is_name = |word: &&str| word.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-');
        let name: Vec<_> = line.split(' ').take_while(is_name).take(2).collect();
        println!("| `{}` | {} |", name.join(" "), cells.collect::<Vec<_>>().join(" | "));
    }
}

/// Not every operation is an MCP tool.
fn time(
    callers: &Callers,
    server: &mut McpServer,
    line: &str,
    route: &str,
    request: &str,
) -> [Option<Duration>; 4] {
    let as_process = |agent: &Agent| {
        let mut socket = agent.socket();
        median(RUNS, || time_process(agent.run(&fill(line, &mut socket)).into_command()))
    };
    let mut socket = callers.local.socket();
    let mut as_json = |call: &mut dyn FnMut(Value)| {
        median(RUNS, || {
            let request = serde_json::from_str(&fill(request, &mut socket)).unwrap();
            timed(|| call(request))
        })
    };
    let mut open = callers.local.socket();
    let by_socket = as_json(&mut |request| drop(open.call(route, request)));
    let by_mcp = server.tool_for(line).map(|tool| as_json(&mut |request| server.call(&tool, request)));
    [Some(as_process(&callers.local)), Some(by_socket), by_mcp, Some(as_process(&callers.remote))]
}

/// Puts in a new number, open task, claimed task or pending approval. Making them is not timed.
fn fill(template: &str, socket: &mut Socket) -> String {
    static COUNT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    let number = COUNT.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    let mut filled = template.replace("$N", &number.to_string());
    for placeholder in ["$OPEN", "$HELD", "$ASKED"].into_iter().filter(|word| template.contains(word)) {
        let id = match placeholder {
            "$ASKED" => text(&socket.call("approval/request", json!({ "message": "Deploy" }))["approvalId"]),
            _ => text(&socket.call("task/create", json!({ "title": format!("Chore {number}") }))["taskId"]),
        };
        if placeholder == "$HELD" {
            socket.call("task/claim", json!({ "id": id }));
        }
        filled = filled.replace(placeholder, &id);
    }
    filled
}
