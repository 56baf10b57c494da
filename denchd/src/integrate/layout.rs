//! Which files each agent reads, and what Dench puts in them.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstInputValue;
use jsonc_parser::json;
use proto::Named;
use proto::home::variable;
use proto::hooks::Harness;

use super::Setup;
use super::json::Entry;

/// Longer than the hook's own deadline, because an agent lets the command through when this passes.
const HOOK_TIMEOUT_SECONDS: u32 = 30;

pub enum Content {
    Json(Vec<Entry>),
    CodexConfig,
    Skill,
}

pub struct File {
    pub path: PathBuf,
    pub purpose: &'static str,
    pub content: Content,
}

pub fn files(setup: &Setup) -> Vec<File> {
    let base = setup.base();
    let moved_to = |name| variable(name).filter(|_| setup.project.is_none()).map(PathBuf::from);
    let file = |path, purpose, content| File { path, purpose, content };
    let skill = |folder: &Path| file(folder.join("skills/dench/SKILL.md"), "instructions", Content::Skill);
    let server = |path| file(path, "MCP server", Content::Json(vec![server(setup)]));
    match setup.harness {
        Harness::ClaudeCode => {
            let folder = moved_to("CLAUDE_CONFIG_DIR").unwrap_or(base.join(".claude"));
            let servers = match setup.project {
                Some(_) => base.join(".mcp.json"),
                None => moved_to("CLAUDE_CONFIG_DIR").as_deref().unwrap_or(base).join(".claude.json"),
            };
            // In these rules one leading slash means the project, and two the file system's root.
            let state = match setup.home.root.strip_prefix(&setup.user_home) {
                Ok(inside) => format!("~/{}", escape_wildcards(inside)),
                Err(_) => format!("/{}", escape_wildcards(&setup.home.root)),
            };
            let mut settings = grouped_hooks(setup, "Bash|Monitor");
            settings.extend(deny_rules(&state, "Edit"));
            let settings =
                file(folder.join("settings.json"), "hooks and deny rules", Content::Json(settings));
            vec![server(servers), settings, skill(&folder)]
        }
        Harness::Codex => {
            let folder = moved_to("CODEX_HOME").unwrap_or(base.join(".codex"));
            vec![
                file(folder.join("config.toml"), "MCP server", Content::CodexConfig),
                file(folder.join("hooks.json"), "hooks", Content::Json(grouped_hooks(setup, "Bash"))),
                skill(&base.join(".agents")),
            ]
        }
        Harness::Cursor => {
            let folder = base.join(".cursor");
            let hooks = file(folder.join("hooks.json"), "hooks", Content::Json(cursor_hooks(setup)));
            let mut files = vec![server(folder.join("mcp.json")), hooks, skill(&folder)];
            // The rules take an absolute path, which has no place in a file that a team shares.
            if setup.project.is_none() {
                let xdg = moved_to("XDG_CONFIG_HOME").filter(|_| cfg!(target_os = "linux"));
                let folder =
                    moved_to("CURSOR_CONFIG_DIR").or(xdg.map(|xdg| xdg.join("cursor"))).unwrap_or(folder);
                let mut rules = vec![
                    Entry::Required { path: &["version"], value: json!(1) },
                    Entry::Required { path: &["permissions", "allow"], value: json!([]) },
                ];
                rules.extend(deny_rules(&escape_wildcards(&setup.home.root), "Write"));
                files.push(file(folder.join("cli-config.json"), "deny rules", Content::Json(rules)));
            }
            files
        }
    }
}

fn server(setup: &Setup) -> Entry {
    Entry::Server {
        command: setup.program.clone(),
        args: setup.arguments(&["mcp"]),
        env: setup.variables.clone(),
    }
}

/// Claude Code and Codex keep their handlers in groups, each with a matcher.
fn grouped_hooks(setup: &Setup, shell_tools: &str) -> Vec<Entry> {
    let entry = |event, command: String, matcher: Option<&str>| {
        let handler = json!({ "type": "command", "command": (&command), "timeout": HOOK_TIMEOUT_SECONDS });
        let matcher = matcher.map(|matcher| ("matcher".to_owned(), matcher.into()));
        let group = matcher.into_iter().chain([("hooks".to_owned(), CstInputValue::Array(vec![handler]))]);
        Entry::Hook { event, command, item: CstInputValue::Object(group.collect()) }
    };
    vec![
        // Only status 2 blocks, so a program that is missing or killed must end with that too.
        entry("PreToolUse", format!("{} || exit 2", hook_command(setup)), Some(shell_tools)),
        entry("SessionStart", hook_command(setup), None),
    ]
}

fn cursor_hooks(setup: &Setup) -> Vec<Entry> {
    let command = hook_command(setup);
    let gate = json!({ "command": (&command), "timeout": HOOK_TIMEOUT_SECONDS, "failClosed": true });
    let start = json!({ "command": (&command), "timeout": HOOK_TIMEOUT_SECONDS });
    vec![
        Entry::Required { path: &["version"], value: json!(1) },
        Entry::Hook { event: "beforeShellExecution", command: command.clone(), item: gate },
        Entry::Hook { event: "sessionStart", command, item: start },
    ]
}

fn hook_command(setup: &Setup) -> String {
    let quote = |word: &str| shlex::try_quote(word).expect("paths and flags hold no NUL").into_owned();
    let mut words: Vec<String> = setup
        .variables
        .iter()
        .filter_map(|(name, value)| Some(format!("{name}={}", quote(value.as_ref()?))))
        .collect();
    words.push(quote(&setup.program));
    words.extend(setup.arguments(&["hook", setup.harness.name()]).iter().map(|word| quote(word)));
    words.extend(setup.project.iter().map(|_| "--project".to_owned()));
    words.join(" ")
}

/// The socket stays readable, because sandboxes take on these rules and macOS can allow a socket.
fn deny_rules(folder: &str, writing_tool: &str) -> [Entry; 3] {
    [
        format!("Read({folder}/state/**)"),
        format!("Read({folder}/config.json)"),
        format!("{writing_tool}({folder}/**)"),
    ]
    .map(Entry::Deny)
}

fn escape_wildcards(path: &Path) -> String {
    let escaped = |c| ['\\'].into_iter().filter(move |_| "\\*?[]".contains(c)).chain([c]);
    path.to_string_lossy().chars().flat_map(escaped).collect()
}
