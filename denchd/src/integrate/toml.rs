//! Edits Codex's `config.toml` in place, keeping its layout, order and comments.

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::{NAME_IS_TAKEN, Setup};

/// Says what is wrong with the file.
type Result<T> = std::result::Result<T, String>;

/// Codex starts a server with a bare environment. Without these, it and the hook could be different agents.
const PASSED_ON: [&str; 6] =
    ["DENCH_HOME", "DENCH_SOCKET", "DENCH_PORT", "DENCH_HOST", "DENCH_SESSION_KEY", "DENCH_AGENT_SESSION"];

pub fn add(text: &str, setup: &Setup) -> Result<String> {
    edit(text, |document| {
        let server = table(table(document.as_table_mut(), "mcp_servers")?, "dench")?;
        if server.contains_key("url") {
            return Err(NAME_IS_TAKEN.into());
        }
        set(server, "command", setup.program.as_str().into());
        set(server, "args", Array::from_iter(setup.arguments(&["mcp"])).into());
        server.entry("env_vars").or_insert(Array::from_iter(PASSED_ON).into());
        for (name, value) in &setup.variables {
            if let Some(value) = value {
                server.entry("env").or_insert(InlineTable::new().into());
                set(table(server, "env")?, name, value.into());
            } else if let Some(env) = server.get_mut("env").and_then(Item::as_table_like_mut) {
                env.remove(name);
            }
        }
        Ok(())
    })
}

pub fn remove(text: &str) -> Result<String> {
    edit(text, |document| {
        let servers = document.get_mut("mcp_servers").and_then(Item::as_table_like_mut);
        let ours =
            servers.filter(|servers| servers.get("dench").is_some_and(|server| server.get("url").is_none()));
        let removed = ours.and_then(|servers| servers.remove("dench"));
        // The comments above a table belong to it in this library, but Dench wrote none of them.
        let above = removed.as_ref().and_then(|server| server.as_table()?.decor().prefix()?.as_str());
        if let Some(comments) = above.filter(|above| above.contains('#')) {
            let trailing = document.trailing().as_str().unwrap_or_default();
            document.set_trailing(format!("{comments}{trailing}"));
        }
        Ok(())
    })
}

fn edit(text: &str, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<String> {
    let mut document: DocumentMut = text.parse().map_err(|cause: toml_edit::TomlError| {
        // Its own display quotes the line, which may hold a secret.
        let before = &text.as_bytes()[..cause.span().map_or(0, |span| span.start)];
        format!("{} on line {}", cause.message(), before.split(|&byte| byte == b'\n').count())
    })?;
    let before = document.to_string();
    change(&mut document)?;
    let mut after = document.to_string();
    if after == before {
        return Ok(text.into());
    }
    // The library ends every line, the last one too, with a bare line feed.
    if !text.is_empty() && !text.ends_with('\n') {
        after.truncate(after.trim_end_matches('\n').len());
    }
    Ok(if text.contains("\r\n") { after.replace("\r\n", "\n").replace('\n', "\r\n") } else { after })
}

fn table<'a>(parent: &'a mut dyn TableLike, name: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(name) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(name, table.into());
    }
    parent.get_mut(name).and_then(Item::as_table_like_mut).ok_or_else(|| format!("\"{name}\" is not a table"))
}

/// Leaves a value that already says the same as the user laid it out.
fn set(table: &mut dyn TableLike, name: &str, mut value: Value) {
    fn strings(value: &Value) -> Vec<Option<&str>> {
        value.as_array().map_or(vec![value.as_str()], |items| items.iter().map(Value::as_str).collect())
    }
    match table.get_mut(name).and_then(Item::as_value_mut) {
        Some(old) if strings(old) == strings(&value) => {}
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => _ = table.insert(name, value.into()),
    }
}
