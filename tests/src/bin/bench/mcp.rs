//! A running `dench mcp`, called as an agent's harness calls it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use dench_tests::{Agent, text};
use serde_json::{Value, json};

pub struct McpServer {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl McpServer {
    pub fn start(agent: &Agent) -> Self {
        let mut command = agent.run("mcp").into_command();
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { replies: BufReader::new(process.stdout.take().unwrap()), process }
    }

    /// The tool that is named like this command, if there is one.
    pub fn tool_for(&mut self, line: &str) -> Option<String> {
        let words = line.replace(' ', "_") + "_";
        let listed = self.request("tools/list", json!({}));
        let mut names = listed["tools"].as_array().unwrap().iter().map(|tool| text(&tool["name"]));
        names.find(|name| words.starts_with(&format!("{name}_")))
    }

    pub fn call(&mut self, tool: &str, arguments: Value) {
        let result = self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert!(result["content"].is_array() && result["isError"] != true, "{tool}: {result}");
    }

    fn request(&mut self, method: &str, mut params: Value) -> Value {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        self.process.stdin.as_ref().unwrap().write_all(format!("{request}\n").as_bytes()).unwrap();
        let reply = (&mut self.replies).lines().next().unwrap().unwrap();
        serde_json::from_str::<Value>(&reply).unwrap()["result"].take()
    }
}

impl Drop for McpServer {
    fn drop(&mut self) {
        // Waiting closes its input first, at which it exits.
        let _ = self.process.wait();
    }
}
