//! The shell hook as a whole process.

use dench_tests::World;
use serde_json::json;

use crate::measure::{RUNS, daemon_memory, process};

pub fn run() {
    let world = World::ready();
    let agent = world.agent("bench");
    let file =
        format!("cat > notes.rs <<'EOF'\n{}EOF", "let total = items.iter().sum::<u32>();\n".repeat(2_600));
    for (what, command, limit) in [
        ("a harmless command", "git status --short && cargo test -p api 2>&1 | tail -20", Some(3.0)),
        ("a harmless cloud command", "aws --profile dev logs describe-log-groups | jq length", Some(3.0)),
        ("a command that waits for approval", "cd infra && terraform apply", None),
        ("a 100 KB here-document", &file, None),
    ] {
        let input =
            json!({ "cwd": world.path(""), "tool_name": "Bash", "tool_input": { "command": command } });
        std::fs::write(world.path("hook.json"), input.to_string()).unwrap();
        process(&format!("`hook` on {what}"), RUNS, limit, || {
            let mut hook = agent.run("hook claude-code").into_command();
            hook.stdin(std::fs::File::open(world.path("hook.json")).unwrap());
            hook
        });
    }
    daemon_memory("Daemon after those hooks", &world, 12.0);
}
