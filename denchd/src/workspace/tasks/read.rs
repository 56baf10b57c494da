//! Queries over the board. In all of them `?1` is the workspace, and `?2` is [`stale_before`].

use jiff::Timestamp;
use proto::log::{LogFilter, ReadLog};
use proto::tasks::{
    ListTasks, PageTasks, ShowTask, Status, Task, TaskCounts, TaskDetail, TaskPage, TaskSummary,
};
use proto::{Error, Named, Result, limits};

use super::dependencies;
use crate::db::{Param, Row};
use crate::rules::titles;
use crate::tokens::clean_id;
use crate::workspace::{Actor, View, agents, log};

/// Its holder has made no call for a while, and is not waiting for a human.
macro_rules! stale {
    () => {
        "(t.status IN ('claimed', 'in_progress') AND t.updated_at < ?2
          AND (SELECT last_seen_at FROM agents WHERE id = t.assignee) < ?2
          AND NOT EXISTS (SELECT 1 FROM approvals WHERE agent = t.assignee AND status = 'pending'))"
    };
}

const STALE: &str = stale!();
const UNBLOCKED: &str = "t.waiting_on = 0 AND t.blocker IS NULL";
/// What a search looks through.
pub(super) const WORDS: &str = "concat_ws(' ', t.title, t.description)";
pub(super) const SUMMARY: &str = concat!(
    "t.id, t.title, t.status, t.priority, t.risk, t.assignee,
     (t.waiting_on > 0 OR t.blocker IS NOT NULL) AND NOT t.finished, ",
    stale!()
);

/// Titles with the same words are always found; merely close ones, among this many newest tasks.
const RECENT_TITLES: u32 = 200;

pub(super) fn stale_before(view: &View) -> Timestamp {
    let settings = &view.actor.host.settings;
    view.now - settings.claim_stale_after - agents::sighting_lag(settings)
}

pub(super) fn summary(row: &mut Row) -> Result<TaskSummary> {
    Ok(TaskSummary {
        id: row.take()?,
        title: row.take()?,
        status: row.take()?,
        priority: row.take()?,
        risk: row.take()?,
        assigned_agent_id: row.take()?,
        blocked: row.take()?,
        stale: row.take()?,
    })
}

fn no_such_task(id: &str) -> Error {
    Error::not_found("task", id).next("Run `dench tasks` for their ids.")
}

pub fn load(view: &View, id: &str) -> Result<Task> {
    let query = format!(
        "SELECT {SUMMARY}, t.description, (SELECT name FROM agents WHERE id = t.assignee), t.blocker,
                t.created_by, t.created_at, t.updated_at
         FROM tasks t WHERE t.id = ?3 AND t.workspace = ?1"
    );
    let task = view.one(&query, &[&view.workspace, &stale_before(view), &clean_id(id)], |row| {
        Ok(Task {
            summary: summary(row)?,
            description: row.take()?,
            assigned_agent_name: row.take()?,
            blocker: row.take()?,
            created_by: row.take()?,
            created_at: row.take()?,
            updated_at: row.take()?,
        })
    })?;
    task.ok_or_else(|| no_such_task(id))
}

/// Checks an optional `--task`.
pub fn existing_id(view: &View, id: Option<&str>) -> Result<Option<String>> {
    let Some(id) = id else { return Ok(None) };
    let found = view
        .value("SELECT id FROM tasks WHERE id = ?2 AND workspace = ?1", &[&view.workspace, &clean_id(id)])?;
    found.map(Some).ok_or_else(|| no_such_task(id))
}

pub async fn show(actor: Actor, request: ShowTask) -> Result<TaskDetail> {
    actor.read(|view| {
        let task = load(view, &request.id)?;
        let id = &task.summary.id;
        let filter = LogFilter { task: Some(id.clone()), ..Default::default() };
        Ok(TaskDetail {
            dependencies: dependencies::prerequisites(view, id)?,
            dependents: dependencies::dependents(view, id)?,
            history: log::page(view, &ReadLog { filter, ..Default::default() })?.entries,
            task,
        })
    })
}

pub async fn list(actor: Actor, request: ListTasks) -> Result<Vec<TaskSummary>> {
    actor.scan(move |view| Ok(find(view, &request, false)?.tasks)).await
}

pub async fn page(actor: Actor, PageTasks(request): PageTasks) -> Result<TaskPage> {
    actor.scan(move |view| find(view, &request, true)).await
}

/// Unfinished work first, by priority and age; then finished work, newest first.
fn find(view: &View, request: &ListTasks, count_omitted: bool) -> Result<TaskPage> {
    let search = limits::optional("search text", request.search.clone(), limits::TITLE)?;
    let conditions = [
        request.status.map(|_| " AND t.status = ?4".into()),
        request.mine.then(|| " AND t.assignee = ?5".into()),
        request.ready.then(|| format!(" AND {UNBLOCKED} AND (t.status = 'open' OR {STALE})")),
        search.as_ref().map(|_| format!(" AND holds_words({WORDS}, ?6)")),
    ];
    let only_ready = request.ready && conditions.iter().flatten().count() == 1;
    let conditions: String = conditions.into_iter().flatten().collect::<Vec<String>>().concat();
    let mut page = TaskPage { tasks: Vec::new(), omitted: 0 };
    for (finished, order) in [(false, "t.rank, t.number"), (true, "t.number DESC")] {
        if request.status.is_some_and(|status| status.is_finished() != finished) || finished && request.ready
        {
            continue;
        }
        let from = format!(
            "FROM tasks t WHERE t.workspace = ?1 AND t.finished = {}{conditions}",
            u8::from(finished)
        );
        let room = request.limit.map_or(usize::MAX, |limit| limit as usize - page.tasks.len());
        let params: [&dyn Param; _] =
            [&view.workspace, &stale_before(view), &room, &request.status, &view.actor.id, &search];
        let found =
            view.all(&format!("SELECT {SUMMARY} {from} ORDER BY {order} LIMIT ?3"), &params, summary)?;
        if count_omitted && found.len() == room {
            let total = match conditions.is_empty() {
                true => counts(view, None)?
                    .iter()
                    .filter(|(status, _)| status.is_finished() == finished)
                    .map(|(_, count)| count)
                    .sum(),
                false if only_ready => count_ready(view)?,
                false => view.count(&format!("SELECT count(*) {from}"), &params)?,
            };
            page.omitted += total - room;
        }
        page.tasks.extend(found);
    }
    Ok(page)
}

/// Open tasks are counted in an index, without reading them.
fn count_ready(view: &View) -> Result<usize> {
    let count = |index, condition| {
        format!(
            "(SELECT count(*) FROM tasks t INDEXED BY {index} WHERE t.workspace = ?1 AND {UNBLOCKED} AND {condition})"
        )
    };
    let (open, stale) = (count("tasks_ready", "t.status = 'open'"), count("tasks_in_columns", STALE));
    view.count(&format!("SELECT {open} + {stale}"), &[&view.workspace, &stale_before(view)])
}

/// The best task to claim. Stale ones are reached through their quiet holders, so neither half grows
/// with the board.
pub fn next_ready(view: &View) -> Result<Option<String>> {
    let query = format!(
        "SELECT id FROM (
             SELECT * FROM (SELECT t.id, t.rank, t.number FROM tasks t INDEXED BY tasks_ready
                            WHERE t.workspace = ?1 AND t.status = 'open' AND {UNBLOCKED}
                            ORDER BY t.rank, t.number LIMIT 1)
             UNION ALL
             SELECT (SELECT id FROM tasks WHERE number = best), (SELECT rank FROM tasks WHERE number = best), best
             FROM (SELECT (SELECT t.number FROM tasks t INDEXED BY tasks_held
                           WHERE t.assignee = holder.id AND t.finished = 0 AND {UNBLOCKED} AND {STALE}
                           ORDER BY t.rank, t.number LIMIT 1) AS best
                   FROM agents holder WHERE holder.workspace = ?1 AND holder.last_seen_at < ?2)
             WHERE best IS NOT NULL
         ) ORDER BY rank, number LIMIT 1"
    );
    view.value(&query, &[&view.workspace, &stale_before(view)])
}

/// The agent's most urgent unfinished tasks, and how many it holds in all.
pub fn held_by(view: &View, agent: &str, limit: usize) -> Result<(Vec<TaskSummary>, usize)> {
    let from = "FROM tasks t INDEXED BY tasks_held WHERE t.assignee = ?3 AND t.finished = 0";
    let params: [&dyn Param; _] = [&view.workspace, &stale_before(view), &agent, &limit];
    let tasks =
        view.all(&format!("SELECT {SUMMARY} {from} ORDER BY t.rank, t.number LIMIT ?4"), &params, summary)?;
    let total = if tasks.len() < limit {
        tasks.len()
    } else {
        view.count(&format!("SELECT count(*) {from}"), &params)?
    };
    Ok((tasks, total))
}

pub fn counts(view: &View, assignee: Option<&str>) -> Result<TaskCounts> {
    let query = match assignee {
        None => "SELECT status, count FROM task_counts WHERE workspace = ?1",
        Some(_) => "SELECT status, count(*) FROM tasks WHERE assignee = ?2 GROUP BY status",
    };
    let counted: Vec<(Status, usize)> =
        view.all(query, &[&view.workspace, &assignee], |row| Ok((row.take()?, row.take()?)))?;
    let mut counts: TaskCounts = Status::ALL.iter().map(|status| (*status, 0)).collect();
    counts.extend(counted);
    Ok(counts)
}

/// A few unfinished tasks whose titles are close to these [`titles::words`].
pub fn similar(view: &View, words: &str) -> Result<Vec<TaskSummary>> {
    let query = "SELECT * FROM (SELECT number, title_words FROM tasks INDEXED BY tasks_by_title
                                WHERE workspace = ?1 AND title_words = ?2 AND finished = 0 LIMIT 3)
                 UNION ALL
                 SELECT number, title_words FROM tasks NOT INDEXED
                 WHERE number > (SELECT max(number) FROM tasks) - ?3
                   AND workspace = ?1 AND title_words != ?2 AND finished = 0";
    let candidates: Vec<(i64, String)> =
        view.all(query, &[&view.workspace, &words, &RECENT_TITLES], |row| Ok((row.take()?, row.take()?)))?;
    let query = format!("SELECT {SUMMARY} FROM tasks t WHERE t.number = ?3");
    let alike = candidates.iter().filter(|(_, other)| titles::alike(words, other)).take(3);
    let load = |number| view.one(&query, &[&view.workspace, &stale_before(view), number], summary);
    alike.filter_map(|(number, _)| load(number).transpose()).collect()
}
