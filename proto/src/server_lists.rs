//! Reads the lists of MCP servers that Claude Code, Claude Desktop, Cursor, VS Code and Codex keep.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::connections::{AddMcpServer, ImportMcpServers, OAuthClient, Program, Remote, Server, Skipped};
use crate::{Error, Result, Secret};

const SWITCHED_OFF: &str = "it is switched off there";

/// Where a list was found, which its variables and relative paths refer to.
pub struct Origin<'a> {
    /// The project that the list belongs to, or else the current folder.
    pub project: &'a Path,
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    /// What every program is given.
    pub basics: BTreeMap<String, Secret>,
}

/// The apps agree on most fields; those marked are one app's own.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(rename = "type")]
    transport: String,
    command: Option<String>,
    args: Vec<Scalar>,
    cwd: Option<String>,
    env: BTreeMap<String, Option<Scalar>>,
    #[serde(rename = "envFile")]
    env_file: Option<String>,
    #[serde(alias = "serverUrl")]
    url: Option<String>,
    #[serde(alias = "http_headers")]
    headers: BTreeMap<String, Scalar>,
    #[serde(alias = "auth")]
    oauth: Value,
    disabled: bool,
    // Codex
    enabled: Option<bool>,
    env_vars: Vec<String>,
    env_http_headers: BTreeMap<String, String>,
    bearer_token_env_var: Option<String>,
}

impl Entry {
    /// Programs that write these lists put null for what is not set.
    fn read(entry: &Value) -> Reading<Self> {
        let mut entry = entry.clone();
        if let Some(fields) = entry.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        Self::deserialize(entry).map_err(|cause| cause.to_string())
    }
}

/// People write ports and switches without quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "text, a number, true or false")]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Switch(bool),
}

pub fn parse(text: &str, origin: &Origin) -> Result<ImportMcpServers> {
    let document = document(text.trim_start_matches('\u{feff}'))?;
    let mut import = ImportMcpServers::default();
    let mut named = BTreeMap::new();
    for (name, entry, project) in entries(&document, origin.project) {
        let switched_off = document["projects"][&*project.to_string_lossy()]["disabledMcpServers"].as_array();
        let origin = Origin { project, basics: origin.basics.clone(), ..*origin };
        let server = match named.get(name) {
            Some(first) if *first == entry => continue,
            Some(_) => Err(format!("the one for {} has the name of another", project.display())),
            None if switched_off.is_some_and(|names| names.contains(&name.into())) => {
                Err(SWITCHED_OFF.into())
            }
            None => Entry::read(entry).and_then(|entry| origin.server(entry)),
        };
        named.entry(name).or_insert(entry);
        match server {
            Ok(server) => import.servers.push(AddMcpServer { toolkit: name.to_owned(), server }),
            Err(reason) => import.skipped.push(Skipped { name: name.to_owned(), reason }),
        }
    }
    if import.servers.is_empty() && import.skipped.is_empty() {
        return Err(Error::invalid("The file lists no MCP servers.")
            .next("Name a file with \"mcpServers\", \"servers\" or [mcp_servers], such as .mcp.json."));
    }
    Ok(import)
}

fn document(text: &str) -> Result<Value> {
    let unreadable = |verdict: &str, cause: String| {
        Error::invalid(format!("The list is {verdict}: {cause}.")).next("Correct that line and import again.")
    };
    // The editors allow comments and trailing commas in their JSON.
    if text.trim_start().starts_with(['{', '/']) {
        return jsonc_parser::parse_to_serde_value(text, &Default::default())
            .map_err(|cause| unreadable("not valid JSON", cause.to_string()));
    }
    // TOML's own message would quote the line, which may hold a secret.
    toml::from_str(text).map_err(|cause| {
        let line = text[..cause.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        unreadable(
            "neither JSON, which begins with a brace, nor valid TOML",
            format!("{} on line {line}", cause.message()),
        )
    })
}

/// Each server's name, entry and project, in the order in which they may claim a name. As in Claude Code,
/// this project's come before the user's. Those of other projects come last.
fn entries<'a>(document: &'a Value, here: &'a Path) -> impl Iterator<Item = (&'a str, &'a Value, &'a Path)> {
    let projects = document["projects"].as_object().into_iter().flatten();
    let (ours, others): (Vec<_>, Vec<_>) = projects
        .map(|(folder, settings)| (&settings["mcpServers"], Path::new(folder)))
        .partition(|(_, folder)| *folder == here);
    let general = [
        &document["mcpServers"],
        &document["servers"],
        &document["mcp"]["servers"],
        &document["mcp_servers"],
    ];
    ours.into_iter().chain(general.map(|list| (list, here))).chain(others).flat_map(|(list, project)| {
        list.as_object().into_iter().flatten().map(move |(name, entry)| (name.as_str(), entry, project))
    })
}

/// The error is why the server is left out.
type Reading<T> = std::result::Result<T, String>;

impl Origin<'_> {
    fn server(&self, entry: Entry) -> Reading<Server> {
        if entry.disabled || entry.enabled == Some(false) {
            return Err(SWITCHED_OFF.into());
        }
        match (&entry.command, &entry.url, entry.transport.to_lowercase().as_str()) {
            (_, _, old @ ("sse" | "ws")) => {
                Err(format!("it uses {old}; add its Streamable HTTP address instead"))
            }
            (Some(command), ..) => self.program(command, &entry).map(Server::Local),
            (None, Some(url), _) => self.remote(url, &entry).map(Server::Remote),
            (None, None, _) => Err("it has neither a command nor a url".into()),
        }
    }

    fn program(&self, command: &str, entry: &Entry) -> Reading<Program> {
        let command = self.expand(command)?;
        // Cursor takes a whole command line as the command.
        let is_line = entry.args.is_empty() && !self.project.join(&command).exists();
        let mut words = is_line.then(|| shlex::split(&command)).flatten().unwrap_or_else(|| vec![command]);
        for argument in &entry.args {
            words.push(self.scalar(argument)?);
        }

        let mut environment = self.basics.clone();
        if let Some(file) = &entry.env_file {
            let path = self.project.join(self.expand(file)?);
            let unreadable = |_| format!("its envFile {} cannot be read", path.display());
            for pair in dotenvy::from_path_iter(&path).map_err(unreadable)? {
                let (name, value) = pair.map_err(unreadable)?;
                environment.insert(name, Secret::new(value));
            }
        }
        let passed_on = |name: &String| Some((name.clone(), Secret::new((self.variable)(name)?)));
        environment.extend(entry.env_vars.iter().filter_map(passed_on));
        for (name, value) in &entry.env {
            if let Some(value) = value {
                environment.insert(name.clone(), Secret::new(self.scalar(value)?));
            }
        }
        let folder = self.project.join(self.expand(entry.cwd.as_deref().unwrap_or_default())?);
        Ok(Program { command: words, folder: Some(folder), environment })
    }

    fn remote(&self, url: &str, entry: &Entry) -> Reading<Remote> {
        let mut headers = BTreeMap::new();
        for (name, value) in &entry.headers {
            headers.insert(name.clone(), Secret::new(self.scalar(value)?));
        }
        for (name, variable) in &entry.env_http_headers {
            headers.insert(name.clone(), Secret::new(self.required(variable)?));
        }
        if let Some(variable) = &entry.bearer_token_env_var {
            headers
                .insert("Authorization".into(), Secret::new(format!("Bearer {}", self.required(variable)?)));
        }
        let oauth = |names: [&str; 2]| {
            names.iter().find_map(|name| entry.oauth[name].as_str()).map(|text| self.expand(text)).transpose()
        };
        let secret = oauth(["clientSecret", "CLIENT_SECRET"])?.map(Secret::new);
        let client = oauth(["clientId", "CLIENT_ID"])?.map(|id| OAuthClient::new(&id, secret));
        Ok(Remote { url: self.expand(url)?, headers, client })
    }

    fn scalar(&self, value: &Scalar) -> Reading<String> {
        match value {
            Scalar::Text(text) => self.expand(text),
            Scalar::Number(number) => Ok(number.to_string()),
            Scalar::Switch(on) => Ok(on.to_string()),
        }
    }

    fn expand(&self, text: &str) -> Reading<String> {
        let (mut expanded, mut rest) = match text.strip_prefix("~/") {
            Some(rest) => (self.required("HOME")? + "/", rest),
            None => (String::new(), text),
        };
        while let Some((before, after)) = rest.split_once("${")
            && let Some((name, after)) = after.split_once('}')
        {
            expanded += before;
            expanded += &self.placeholder(name)?;
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn placeholder(&self, name: &str) -> Reading<String> {
        if let Some((name, default)) = name.split_once(":-") {
            return Ok(self.placeholder(name).unwrap_or_else(|_| default.to_owned()));
        }
        match name {
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => {
                Ok(self.project.display().to_string())
            }
            "workspaceFolderBasename" => {
                Ok(self.project.file_name().unwrap_or_default().display().to_string())
            }
            "userHome" => self.required("HOME"),
            "pathSeparator" | "/" => Ok("/".into()),
            // VS Code keeps what it prompted for to itself, so a variable of that name stands in.
            _ => match name.strip_prefix("input:") {
                Some(input) => self.required(&crate::text::snake_case(input).to_uppercase()),
                None => self.required(name.strip_prefix("env:").unwrap_or(name)),
            },
        }
    }

    fn required(&self, name: &str) -> Reading<String> {
        (self.variable)(name)
            .ok_or_else(|| format!("it needs the variable {name}; set that and import again"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<Value> {
        let variable = |name: &str| matches!(name, "HOME" | "API_KEY").then(|| format!("<{name}>"));
        let origin = Origin { project: Path::new("/site"), variable: &variable, basics: BTreeMap::new() };
        parse(text, &origin).map(|import| json!(import))
    }

    #[test]
    fn each_app_spells_the_same_server_its_own_way() {
        let claude = r#"{"mcpServers": {"db": {"type": "stdio", "command": "npx", "args": ["db", "${PORT:-5}"],
            "env": {"API_KEY": "${API_KEY}"}}}}"#;
        let claude_home = r#"{"mcpServers": {"db": {"command": "other"}}, "projects": {"/site": {"mcpServers":
            {"db": {"command": "npx", "args": ["db", 5], "env": {"API_KEY": "<API_KEY>"}}}}}}"#;
        let cursor =
            r#"{"mcpServers": {"db": {"command": "npx db 5", "env": {"API_KEY": "${env:API_KEY}"}}}}"#;
        let vs_code = "\u{feff}// Mine\r\n{\"servers\": {\"db\": {\"command\": \"npx\", \"args\": [\"db\", \"5\",],
            \"cwd\": \"${workspaceFolder}/\", \"env\": {\"API_KEY\": \"${input:api-key}\", \"GONE\": null}}},}";
        let codex =
            "model = 'x'\n[mcp_servers.db]\ncommand = 'npx'\nargs = ['db', '5']\nenv_vars = ['API_KEY']";
        let generated = r#"{"mcpServers": {"db": {"type": null, "command": "npx db 5", "args": null, "url": null,
            "headers": null, "disabled": null, "env": {"API_KEY": "${API_KEY}"}}}}"#;
        let program = json!({"command": ["npx", "db", "5"], "folder": "/site/", "environment": {"API_KEY": "<API_KEY>"}});
        for text in [claude, claude_home, cursor, vs_code, codex, generated] {
            assert_eq!(
                read(text).unwrap()["servers"],
                json!([{"toolkit": "db", "server": {"local": program}}]),
                "{text}"
            );
        }
    }

    #[test]
    fn remote_servers_keep_their_tokens() {
        let json = r#"{"mcp": {"servers": {"a": {"url": "https://a.test", "headers": {"Authorization": "Bearer ${API_KEY}"}}}}}"#;
        for text in [json, "[mcp_servers.a]\nurl = 'https://a.test'\nbearer_token_env_var = 'API_KEY'"] {
            let remote = &read(text).unwrap()["servers"][0]["server"]["remote"];
            assert_eq!(remote["headers"]["Authorization"], "Bearer <API_KEY>");
        }
    }

    #[test]
    fn a_server_that_cannot_be_used_is_named_and_spoils_no_other() {
        let import = read(
            r#"{"mcpServers": {"a": {"command": "x", "args": ["${UNSET}"]}, "b": {"command": "x", "disabled": true},
            "c": {"type": "sse", "url": "https://c.test"}, "d": {"args": 1}, "e": {"command": "x"}}}"#,
        );
        let import = import.unwrap();
        assert_eq!(import["servers"][0]["toolkit"], "e");
        for (at, word) in ["UNSET", "switched off", "sse", "invalid type"].iter().enumerate() {
            assert!(import["skipped"][at]["reason"].as_str().unwrap().contains(word), "{import}");
        }
    }

    #[test]
    fn claude_codes_projects_switch_servers_off_and_share_names() {
        let list = |command: &str| json!({"db": {"command": command}});
        let home = json!({"mcpServers": {"mail": {"command": "m"}}, "projects": {
            "/other": {"mcpServers": list("theirs")},
            "/same": {"mcpServers": list("ours")},
            "/site": {"mcpServers": list("ours"), "disabledMcpServers": ["mail"]},
        }});
        let import = read(&home.to_string()).unwrap();
        assert_eq!(import["servers"].as_array().unwrap().len(), 1);
        assert_eq!(import["servers"][0]["server"]["local"]["command"], json!(["ours"]));
        let skipped = json!([
            {"name": "mail", "reason": SWITCHED_OFF},
            {"name": "db", "reason": "the one for /other has the name of another"},
        ]);
        assert_eq!(import["skipped"], skipped);
    }

    #[test]
    fn a_broken_file_is_refused_by_line_without_quoting_it() {
        for text in [
            "{\n\"mcpServers\": {\"key\": \"hunter2\"",
            "a = 1\nkey = \"hunter2",
            "\n\"mcpServers\": {\"key\": \"hunter2\"}",
        ] {
            let message = read(text).unwrap_err().message;
            assert!(message.contains("line 2") && !message.contains("hunter2"), "{message}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..Default::default() })]

        #[test]
        fn an_argument_without_placeholders_arrives_as_written(argument in "[^$~]*") {
            let import = read(&json!({"servers": {"a": {"command": "x", "args": [argument]}}}).to_string()).unwrap();
            prop_assert_eq!(&import["servers"][0]["server"]["local"]["command"][1], &json!(argument));
        }
    }
}
