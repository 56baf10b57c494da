//! An Obsidian vault: a folder of Markdown notes. Every path is opened beneath that folder, so neither `..`
//! nor a symbolic link leads out of it.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};
use futures_util::future::BoxFuture;
use proto::{Code, Error, Result, limits};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, DESTROYS, Definition, Failure, Listing, Provider, READS, WRITES};
use crate::rules::redact;

pub struct Vault(pub PathBuf);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    /// Only the notes under this folder of the vault
    folder: Option<String>,
    /// At most this many (default 1000)
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Words that must all be in a note's path or text, in any letter case
    query: String,
    /// At most this many (default 20)
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Note {
    /// The note's path within the vault, such as Projects/Plan.md
    path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Addition {
    /// The note's path within the vault, such as Projects/Plan.md
    path: String,
    /// Markdown
    content: String,
}

impl Vault {
    /// The folder that a human typed, as it will be kept.
    pub fn locate(typed: &Path) -> Result<PathBuf> {
        let folder = match typed.strip_prefix("~") {
            Ok(rest) => proto::home::user_home().unwrap_or_default().join(rest),
            Err(_) => typed.to_owned(),
        };
        folder.canonicalize().ok().filter(|found| folder.is_absolute() && found.is_dir()).ok_or_else(|| {
            Error::invalid(format!("{} is not a folder on this host.", typed.display()))
                .next("Give the vault's full path, such as ~/Documents/Vault.")
        })
    }
}

impl Provider for Vault {
    fn list_tools(&self) -> BoxFuture<'_, Result<Listing>> {
        let tools = vec![
            Definition::built_in::<List>("list_notes", "Lists the notes in the Obsidian vault.", READS),
            Definition::built_in::<Search>(
                "search_notes",
                "Finds notes by words in their title or text.",
                READS,
            ),
            Definition::built_in::<Note>("read_note", "Reads the Markdown of a note.", READS),
            Definition::built_in::<Addition>(
                "create_note",
                "Creates a new note. It never overwrites one.",
                WRITES,
            ),
            Definition::built_in::<Addition>("append_note", "Appends text to the end of a note.", WRITES),
            Definition::built_in::<Note>("delete_note", "Deletes a note, into the vault's trash.", DESTROYS),
        ];
        Box::pin(async { Ok(Listing { tools, revision: 0 }) })
    }

    fn call(&self, call: Call) -> BoxFuture<'_, Result<Value, Failure>> {
        let (folder, timeout) = (self.0.clone(), call.timeout);
        let work = tokio::task::spawn_blocking(move || {
            let vault = Dir::open_ambient_dir(&folder, cap_std::ambient_authority()).map_err(|cause| {
                let error = Error::new(Code::NotConnected, format!("The vault cannot be opened: {cause}."));
                Failure::NeverRan(
                    error.next("Run `dench tool connect obsidian`, for the human to choose it again."),
                )
            })?;
            perform(&vault, call).map_err(Failure::Failed)
        });
        Box::pin(async move {
            let done = tokio::time::timeout(timeout, work).await.map_err(|_| Failure::timed_out(timeout))?;
            done.map_err(|cause| Failure::ReplyLost(cause.to_string()))?
        })
    }
}

fn perform(vault: &Dir, call: Call) -> Result<Value> {
    match call.name.as_str() {
        "list_notes" => {
            let List { folder, limit } = call.parsed()?;
            let folder = inner_path(folder.as_deref().unwrap_or_default())?;
            let notes = notes_under(vault, &folder).map_err(|cause| failed(&folder, cause))?;
            Ok(json!({ "total": notes.len(), "notes": notes[..notes.len().min(limit.unwrap_or(1_000))] }))
        }
        "search_notes" => search(vault, call.parsed()?),
        "read_note" => on_note(&call.parsed::<Note>()?.path, |path| {
            Ok(json!({ "path": path, "content": read(vault, path)? }))
        }),
        "create_note" => {
            let Addition { path, content } = call.parsed()?;
            on_note(&path, |path| create(vault, path, &content).map(|()| json!({ "created": path })))
        }
        "append_note" => {
            let Addition { path, content } = call.parsed()?;
            on_note(&path, |path| append(vault, path, &content).map(|()| json!({ "appended": path })))
        }
        "delete_note" => on_note(&call.parsed::<Note>()?.path, |path| {
            Ok(json!({ "deleted": path, "movedTo": trash(vault, path)? }))
        }),
        other => Err(Error::not_found("tool", other)),
    }
}

fn on_note(typed: &str, work: impl FnOnce(&Path) -> io::Result<Value>) -> Result<Value> {
    limits::required("path", typed, limits::TITLE)?;
    let mut path = inner_path(typed)?;
    if !is_markdown(&path) {
        path.add_extension("md");
    }
    work(&path).map_err(|cause| failed(&path, cause))
}

/// Hidden folders are off limits too: `.obsidian` holds plugins, which are programs.
fn inner_path(typed: &str) -> Result<PathBuf> {
    let parts = Path::new(typed.trim()).components().filter(|part| *part != Component::CurDir);
    Some(parts.collect::<PathBuf>()).filter(|path| is_visible(path)).ok_or_else(|| {
        Error::invalid(format!("\"{typed}\" is outside the vault's notes."))
            .next("Give a path within the vault, such as Projects/Plan.md.")
    })
}

fn is_visible(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b".")))
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

fn failed(path: &Path, cause: io::Error) -> Error {
    let error = Error::new(Code::ToolFailed, format!("{}: {cause}.", path.display()));
    match cause.kind() {
        ErrorKind::AlreadyExists => {
            error.next("Choose another path, or add to it with OBSIDIAN_APPEND_NOTE.")
        }
        _ => error.next("See the vault's notes with OBSIDIAN_LIST_NOTES."),
    }
}

/// Where a path really leads, which must again be in plain sight.
fn resolve(vault: &Dir, path: &Path) -> io::Result<PathBuf> {
    let real = vault.canonicalize(Path::new(".").join(path))?;
    let allowed = real == Path::new(".") || is_visible(&real);
    if allowed { Ok(real) } else { Err(io::Error::other("it leads outside the vault's notes")) }
}

fn existing_note(vault: &Dir, path: &Path) -> io::Result<PathBuf> {
    let real = resolve(vault, path)?;
    if is_markdown(&real) && vault.is_file(&real) {
        Ok(real)
    } else {
        Err(io::Error::other("it is not a note"))
    }
}

/// Links are not followed, so no note is listed twice and no loop is walked.
fn notes_under(vault: &Dir, folder: &Path) -> io::Result<Vec<String>> {
    let (mut notes, mut folders) =
        (Vec::new(), vec![(folder.to_owned(), vault.read_dir(resolve(vault, folder)?)?)]);
    while let Some((folder, entries)) = folders.last_mut() {
        let Some(entry) = entries.next().transpose()? else {
            folders.pop();
            continue;
        };
        let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
        if is_visible(&path) && kind.is_dir() {
            folders.extend(vault.read_dir(&path).map(|entries| (path, entries)));
        } else if is_visible(&path) && kind.is_file() && is_markdown(&path) {
            notes.extend(path.into_os_string().into_string());
        }
    }
    notes.sort();
    Ok(notes)
}

fn read(vault: &Dir, path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    // One byte over the limit is enough for the result to be refused.
    vault.open(existing_note(vault, path)?)?.take(limits::TOOL_RESULT as u64 + 1).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn search(vault: &Dir, Search { query, limit }: Search) -> Result<Value> {
    limits::required("query", &query, limits::TITLE)?;
    let query = query.to_lowercase();
    let mut notes = notes_under(vault, Path::new("")).map_err(|cause| failed(Path::new("."), cause))?;
    let words = || query.split_whitespace();
    notes.sort_by_cached_key(|path| words().filter(|word| !path.to_lowercase().contains(word)).count());
    let matches = notes.iter().filter_map(|path| {
        let text = read(vault, Path::new(path)).ok()?;
        let whole = format!("{path}\n{text}").to_lowercase();
        words().all(|word| whole.contains(word)).then(|| {
            // A secret may be recognisable only in the whole note.
            let text = redact::output(&text);
            let line = text.lines().find(|line| words().any(|word| line.to_lowercase().contains(word)));
            json!({ "path": path, "line": line.map(|line| proto::text::brief(line, 200)) })
        })
    });
    Ok(json!({ "matches": matches.take(limit.unwrap_or(20)).collect::<Vec<_>>() }))
}

fn create(vault: &Dir, path: &Path, content: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    resolve(vault, folder.ancestors().find(|folder| vault.exists(folder)).unwrap_or(Path::new("")))?;
    vault.create_dir_all(folder)?;
    let mut file = vault.open_with(path, OpenOptions::new().write(true).create_new(true))?;
    file.write_all(content.as_bytes())?;
    file.sync_all()
}

fn append(vault: &Dir, path: &Path, content: &str) -> io::Result<()> {
    let old = read(vault, path)?;
    let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let gap = if old.is_empty() || old.ends_with('\n') || content.starts_with(['\r', '\n']) {
        ""
    } else {
        line_end
    };
    let mut file = vault.open_with(existing_note(vault, path)?, OpenOptions::new().append(true))?;
    file.write_all(format!("{gap}{content}").as_bytes())?;
    file.sync_all()
}

/// Moves a note to `.trash`, as Obsidian itself can, under a name that replaces nothing there.
fn trash(vault: &Dir, path: &Path) -> io::Result<String> {
    existing_note(vault, path)?;
    vault.create_dir_all(".trash")?;
    let name = path.file_stem().unwrap_or_default().display();
    let (mut target, mut copies) = (format!(".trash/{name}.md"), 1);
    while vault.symlink_metadata(&target).is_ok() {
        copies += 1;
        target = format!(".trash/{name} {copies}.md");
    }
    vault.rename(path, vault, &target).map(|()| target)
}
