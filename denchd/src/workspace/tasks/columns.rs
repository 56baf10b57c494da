//! The board as the dashboard shows it: a column for each status.

use proto::tasks::{Status, TaskSummary};
use proto::{Named, Result, limits};

use super::read::{SUMMARY, WORDS, counts, stale_before, summary};
use crate::workspace::{Actor, View};

const MOST_MATCHES: u32 = 500;

pub struct Column {
    pub status: Status,
    pub total: usize,
    /// The most urgent, or of finished tasks the latest.
    pub tasks: Vec<TaskSummary>,
}

pub async fn columns(actor: Actor, only: Option<Status>, search: String, each: usize) -> Result<Vec<Column>> {
    let statuses = Status::ALL.iter().copied().filter(move |status| only.is_none_or(|only| only == *status));
    if !search.trim().is_empty() {
        limits::within("search text", &search, limits::TITLE)?;
        let matches = actor.scan(move |view| newest_matches(view, only, &search)).await?;
        let column = |status| {
            let tasks = matches.iter().filter(|task| task.status == status);
            Column { status, total: tasks.clone().count(), tasks: tasks.take(each).cloned().collect() }
        };
        return Ok(statuses.map(column).collect());
    }
    let query = format!(
        "SELECT {SUMMARY} FROM tasks t INDEXED BY tasks_in_columns WHERE t.workspace = ?1 AND t.status = ?3
         ORDER BY iif(t.finished, -t.updated_at, t.rank), t.number LIMIT ?4"
    );
    actor.read(|view| {
        let totals = counts(view, None)?;
        let column = |status| {
            let tasks = view.all(&query, &[&view.workspace, &stale_before(view), &status, &each], summary)?;
            Ok(Column { status, total: totals[&status], tasks })
        };
        statuses.map(column).collect()
    })
}

/// One pass over the table in its own order: through an index, a search that finds little takes half as long again.
fn newest_matches(view: &View, only: Option<Status>, words: &str) -> Result<Vec<TaskSummary>> {
    let query = format!(
        "SELECT {SUMMARY} FROM tasks t NOT INDEXED
         WHERE t.workspace = ?1 AND (?3 IS NULL OR t.status = ?3) AND holds_words({WORDS}, ?4)
         ORDER BY t.number DESC LIMIT ?5"
    );
    view.all(&query, &[&view.workspace, &stale_before(view), &only, &words, &MOST_MATCHES], summary)
}
