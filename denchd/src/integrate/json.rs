//! Edits a JSON or JSONC file in place, keeping its layout, order and comments.

use std::collections::BTreeSet;

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::{NAME_IS_TAKEN, Variables};

/// Says what is wrong with the file.
type Result<T> = std::result::Result<T, String>;

/// Paths, such as `permissions.deny`, that were there before Dench and so outlast it even when empty.
pub type Theirs = BTreeSet<String>;

pub enum Entry {
    Server {
        command: String,
        args: Vec<String>,
        env: Variables,
    },
    Hook {
        event: &'static str,
        command: String,
        item: CstInputValue,
    },
    Deny(String),
    /// A field without which the agent refuses the file.
    Required {
        path: &'static [&'static str],
        value: CstInputValue,
    },
}

impl Entry {
    /// The object or array that holds it, or the field itself.
    fn path(&self) -> Vec<&'static str> {
        match self {
            Self::Server { .. } => vec!["mcpServers"],
            Self::Hook { event, .. } => vec!["hooks", event],
            Self::Deny(_) => vec!["permissions", "deny"],
            Self::Required { path, .. } => path.to_vec(),
        }
    }
}

/// Returns the new text, and notes in `theirs` what the file already had on the way to the entries.
pub fn add(text: &str, entries: &[Entry], theirs: &mut Theirs) -> Result<String> {
    let (document, root) = parse(text)?;
    for path in paths(entries) {
        theirs.extend(find(&root, &path)?.map(|_| path.join(".")));
    }
    for entry in entries {
        let path = entry.path();
        match entry {
            Entry::Server { command, args, env } => {
                let server = object(&root, &["mcpServers", "dench"])?;
                if server.get("url").is_some() {
                    return Err(NAME_IS_TAKEN.into());
                }
                set(&server, "command", command.into(), command.as_str().into());
                set(&server, "args", args.clone().into(), args.clone().into());
                for (name, value) in env {
                    match value {
                        Some(value) => {
                            set(&object(&server, &["env"])?, name, value.into(), value.as_str().into())
                        }
                        None => find(&server, &["env", name])?.into_iter().for_each(CstObjectProp::remove),
                    }
                }
            }
            Entry::Hook { command, item, .. } => {
                let items = array(&root, &path)?;
                match our_handlers(&items).first() {
                    Some((_, handler)) => set(handler, "command", command.into(), command.as_str().into()),
                    None => _ = items.append(item.clone()),
                }
            }
            Entry::Deny(rule) => {
                let rules = array(&root, &path)?;
                if !rules.elements().iter().any(|element| string(element).as_ref() == Some(rule)) {
                    rules.append(rule.into());
                }
            }
            Entry::Required { value, .. } => {
                if find(&root, &path)?.is_none() {
                    object(&root, &path[..path.len() - 1])?.append(path[path.len() - 1], value.clone());
                }
            }
        }
    }
    Ok(document.to_string())
}

/// Returns the new text, which is empty if nothing at all is left.
pub fn remove(text: &str, entries: &[Entry], theirs: &Theirs) -> Result<String> {
    let (document, root) = parse(text)?;
    let before = document.to_string();
    for entry in entries {
        let Some(holder) = find(&root, &entry.path())? else { continue };
        match (entry, holder.object_value(), holder.array_value()) {
            (Entry::Server { .. }, Some(servers), _) if find(&servers, &["dench", "url"])?.is_none() => {
                servers.get("dench").into_iter().for_each(CstObjectProp::remove)
            }
            (Entry::Hook { .. }, _, Some(items)) => {
                for (item, handler) in our_handlers(&items) {
                    let siblings = item.as_object().and_then(|group| group.array_value("hooks"));
                    if siblings.is_some_and(|handlers| handlers.elements().len() > 1) {
                        handler.remove()
                    } else {
                        item.remove()
                    }
                }
            }
            (Entry::Deny(rule), _, Some(rules)) => {
                rules
                    .elements()
                    .into_iter()
                    .filter(|element| string(element).as_ref() == Some(rule))
                    .for_each(CstNode::remove);
            }
            _ => {}
        }
    }
    if document.to_string() == before {
        return Ok(text.into());
    }
    for path in paths(entries).iter().rev() {
        let Some(field) = find(&root, path)? else { continue };
        let value = field.value().map(|value| value.to_string()).unwrap_or_default();
        match (is_empty(&value), theirs.contains(&path.join("."))) {
            (true, true) => field.set_value(if value.starts_with('[') { json!([]) } else { json!({}) }),
            (true, false) => field.remove(),
            (false, _) => {}
        }
    }
    let rest = document.to_string();
    let only_version =
        rest.split_whitespace().collect::<String>() == r#"{"version":1}"# && !theirs.contains("version");
    Ok(if is_empty(&rest) || only_version { String::new() } else { rest })
}

fn parse(text: &str) -> Result<(CstRootNode, CstObject)> {
    let jsonc = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let document = CstRootNode::parse(text, &jsonc).map_err(|cause| cause.to_string())?;
    let root = document.object_value_or_create().ok_or("It does not hold a JSON object")?;
    Ok((document, root))
}

/// The entries' paths and all that lead to them, parents first.
fn paths(entries: &[Entry]) -> BTreeSet<Vec<&'static str>> {
    entries
        .iter()
        .map(Entry::path)
        .flat_map(|path| (1..=path.len()).map(move |length| path[..length].to_vec()))
        .collect()
}

fn find(object: &CstObject, path: &[&str]) -> Result<Option<CstObjectProp>> {
    let mut named =
        object.properties().into_iter().filter(|field| field.decoded_name().as_deref() == Some(path[0]));
    match (named.next(), named.next()) {
        (_, Some(_)) => Err(format!("\"{}\" is there twice", path[0])),
        (Some(field), _) if path.len() > 1 => {
            field.object_value().map_or(Ok(None), |inner| find(&inner, &path[1..]))
        }
        (field, _) => Ok(field),
    }
}

fn object(root: &CstObject, path: &[&str]) -> Result<CstObject> {
    path.iter().try_fold(root.clone(), |parent, name| {
        parent.object_value_or_create(name).ok_or_else(|| format!("\"{name}\" is not an object"))
    })
}

fn array(root: &CstObject, path: &[&str]) -> Result<CstArray> {
    let name = path[path.len() - 1];
    object(root, &path[..path.len() - 1])?
        .array_value_or_create(name)
        .ok_or_else(|| format!("\"{name}\" is not an array"))
}

/// Leaves a field that already means `meaning` as the user laid it out.
fn set(object: &CstObject, name: &str, value: CstInputValue, meaning: serde_json::Value) {
    match object.get(name) {
        Some(field) if field.to_serde_value() == Some(meaning) => {}
        Some(field) => field.set_value(value),
        None => _ = object.append(name, value),
    }
}

/// Each handler that runs `dench hook`, with the array's item that is it or holds it.
fn our_handlers(items: &CstArray) -> Vec<(CstNode, CstObject)> {
    let is_ours = |handler: &CstObject| {
        let words = handler
            .get("command")
            .and_then(|field| shlex::split(&string(&field.value()?)?))
            .unwrap_or_default();
        words.windows(2).any(|pair| pair[0].rsplit('/').next() == Some("dench") && pair[1] == "hook")
    };
    let handlers_in = |item: CstNode| {
        let group = item.as_object().and_then(|group| group.array_value("hooks"));
        let handlers = group.map_or(vec![item.clone()], |handlers| handlers.elements());
        handlers
            .into_iter()
            .filter_map(|handler| handler.as_object())
            .filter(is_ours)
            .map(move |handler| (item.clone(), handler))
    };
    items.elements().into_iter().flat_map(handlers_in).collect()
}

fn string(node: &CstNode) -> Option<String> {
    node.as_string_lit()?.decoded_value().ok()
}

/// Whether the text is an object or array with nothing in it, not even a comment.
fn is_empty(text: &str) -> bool {
    matches!(text.split_whitespace().collect::<String>().as_str(), "{}" | "[]")
}
