use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use dench_tests::{World, binary, text};
use serde_json::{Value, json};

use crate::hooks::before_shell;

const CLAUDE_SETTINGS: &str = r#"{
    // Mine.
    "model": "opus",
    "permissions": {
        "allow": ["Bash(ls *)"], /* keep */
        "deny": []
    },
    "hooks": {
        "PreToolUse": [
            { "matcher": "Bash", "hooks": [{ "type": "command", "command": "audit hook" }] }
        ]
    },
    "big": 12345678901234567890123
}
"#;
const CODEX_CONFIG: &str = "# Mine.\nmodel = 'o3'   # keep\n\n[mcp_servers.files]\ncommand = \"files\"\n\n[tui]\nnotify = true\n# The end.\n";

fn write(world: &World, file: &str, content: &str) {
    fs::create_dir_all(world.path(file).parent().unwrap()).unwrap();
    fs::write(world.path(file), content).unwrap();
}

fn read_json(world: &World, file: &str) -> Value {
    serde_json::from_slice(&fs::read(world.path(file)).unwrap()).unwrap()
}

/// Every file and folder outside Dench's own.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.ends_with(".dench"))
    {
        if path.is_dir() {
            found.extend(snapshot(&path));
        }
        found.insert(path.clone(), fs::read_to_string(path).unwrap_or_default());
    }
    found
}

#[test]
fn a_second_run_changes_nothing_and_removal_restores_every_byte() {
    let as_typed: fn(&str) -> String = str::to_owned;
    let as_on_windows: fn(&str) -> String = |text| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let without_last_line_end: fn(&str) -> String = |text| text.replace("# The end.\n", "").trim_end().into();
    for saved in [None, Some(as_typed), Some(as_on_windows), Some(without_last_line_end)] {
        for setup in
            ["claude-code", "codex", "cursor", "Claude_Code --project", "codex --project", "cursor --project"]
        {
            let world = World::empty();
            if let Some(saved) = saved {
                write(&world, ".claude/settings.json", &saved(CLAUDE_SETTINGS));
                write(&world, ".claude.json", &saved("{\n  \"mcpServers\": {},\n  \"theme\": \"dark\"\n}"));
                write(&world, ".mcp.json", &saved("{}\n"));
                write(&world, ".codex/config.toml", &saved(CODEX_CONFIG));
                write(
                    &world,
                    ".cursor/mcp.json",
                    &saved("{\n\t\"mcpServers\": {\n\t\t\"a\": { \"url\": \"x\" },\n\t},\n}\n"),
                );
                write(&world, ".cursor/hooks.json", &saved("{\n  \"version\": 1,\n  \"hooks\": {}\n}\n"));
            }
            let after = |flags: &str| {
                world.run(&format!("integrate {setup} {flags}")).json();
                snapshot(&world.path(""))
            };
            let before = snapshot(&world.path(""));
            assert_eq!(after("--dry-run"), before);
            assert_eq!(after("--remove"), before);
            let installed = after("");
            assert_ne!(installed, before);
            for (path, content) in &installed {
                let comments = ["// Mine.", "/* keep */", "# keep", "# The end."];
                let had = |comment| before.get(path).is_some_and(|old| old.contains(comment));
                assert!(
                    comments.into_iter().all(|comment| content.contains(comment) == had(comment)),
                    "{content}"
                );
            }
            assert_eq!(after(""), installed, "{setup}");
            assert_eq!(after("--remove"), before, "{setup}");
        }
    }
}

#[test]
fn the_hook_that_is_written_gates_and_fails_closed() {
    let world = World::ready();
    world.agent("it's me");
    world.run("integrate claude-code --session-key").arg("it's me").json();
    let settings = read_json(&world, ".claude/settings.json");
    assert_eq!(settings["permissions"]["deny"][0], "Read(~/.dench/state/**)");
    let server = json!({ "command": binary("dench"), "args": ["mcp", "--session-key=it's me"] });
    assert_eq!(read_json(&world, ".claude.json")["mcpServers"]["dench"], server);

    let run = |command: &str| {
        let mut shell = world.program("sh");
        let mut shell = shell
            .args(["-c", command])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // A hook that is missing never reads this.
        let _ =
            shell.stdin.take().unwrap().write_all(before_shell("npm publish", &world.path("")).as_bytes());
        shell.wait_with_output().unwrap()
    };
    let command = text(&settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]);
    assert!(String::from_utf8_lossy(&run(&command).stdout).contains("needs approval ap_"));
    assert_eq!(run(&command.replace("/dench hook", "/gone hook")).status.code(), Some(2));
}

#[test]
fn later_changes_by_the_user_survive_an_update_and_removal() {
    let world = World::empty();
    world.run("integrate claude-code").json();
    let mut settings = read_json(&world, ".claude/settings.json");
    let theirs = json!({ "type": "command", "command": "audit" });
    settings["hooks"]["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    write(&world, ".claude/settings.json", &format!("{settings:#}"));
    write(&world, ".claude/skills/dench/SKILL.md", "My own words");

    world.run("integrate claude-code --host team.example").json();
    let handlers = &read_json(&world, ".claude/settings.json")["hooks"]["PreToolUse"];
    assert_eq!(handlers.as_array().unwrap().len(), 1);
    assert!(text(&handlers[0]["hooks"][0]["command"]).contains("--host=team.example"));

    world.run("integrate claude-code --remove").json();
    let left = json!({ "hooks": { "PreToolUse": [{ "matcher": "Bash|Monitor", "hooks": [theirs] }] } });
    assert_eq!(read_json(&world, ".claude/settings.json"), left);
    assert_eq!(fs::read_to_string(world.path(".claude/skills/dench/SKILL.md")).unwrap(), "My own words");
}

#[test]
fn a_file_that_cannot_be_parsed_is_named_and_nothing_is_written() {
    for (agent, file, content) in [
        ("claude-code", ".claude/settings.json", "{ \"model\": "),
        ("claude-code", ".claude/settings.json", "{ \"hooks\": [] }"),
        ("claude-code", ".claude/settings.json", "{ \"hooks\": {}, \"hooks\": {} }"),
        ("cursor", ".cursor/hooks.json", "[]"),
        ("codex", ".codex/config.toml", "model = \n"),
        ("codex", ".codex/config.toml", "mcp_servers = 3\n"),
        ("codex", ".codex/config.toml", "[mcp_servers.dench]\nurl = 'https://a.test'\n"),
        ("cursor", ".cursor/mcp.json", r#"{"mcpServers": {"dench": {"url": "https://a.test"}}}"#),
    ] {
        let world = World::empty();
        write(&world, file, content);
        let before = snapshot(&world.path(""));
        assert!(world.run("integrate").arg(agent).fails("invalid_config").contains(file));
        world.run("integrate --remove").arg(agent).finish();
        assert_eq!(snapshot(&world.path("")), before);
    }
}

#[test]
fn links_modes_and_moved_folders_are_respected() {
    let world = World::empty();
    write(&world, "dotfiles/codex.toml", "mcp_servers = { files = { command = 'files' } }\n");
    fs::set_permissions(world.path("dotfiles/codex.toml"), fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(world.path("codex")).unwrap();
    std::os::unix::fs::symlink("../dotfiles/codex.toml", world.path("codex/config.toml")).unwrap();
    world
        .run("integrate codex")
        .env("CODEX_HOME", world.path("codex"))
        .env("DENCH_HOME", world.path("my state"))
        .json();

    assert!(world.path("codex/config.toml").is_symlink());
    assert_eq!(world.path("dotfiles/codex.toml").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let config = fs::read_to_string(world.path("dotfiles/codex.toml")).unwrap();
    assert!(config.contains("dench = {") && config.contains("my state"), "{config}");
    let hook =
        text(&read_json(&world, "codex/hooks.json")["hooks"]["SessionStart"][0]["hooks"][0]["command"]);
    assert!(hook.starts_with(&format!("DENCH_HOME='{}' ", world.path("my state").display())), "{hook}");
}

#[test]
fn a_home_that_is_no_longer_used_leaves_the_server_too() {
    for (agent, file) in [("claude-code", ".claude.json"), ("codex", ".codex/config.toml")] {
        let world = World::empty();
        let names_it = || fs::read_to_string(world.path(file)).unwrap().contains("elsewhere");
        world.run("integrate").arg(agent).env("DENCH_HOME", world.path("elsewhere")).json();
        assert!(names_it());
        world.run("integrate").arg(agent).json();
        assert!(!names_it());
    }
}
