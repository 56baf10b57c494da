//! Creating, listing and backing up workspaces.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;

use proto::log::Kind;
use proto::people::Role;
use proto::workspaces::{Backup, CreateWorkspace, ListWorkspaces, WorkspaceRef};
use proto::{Done, Error, Result};

use super::{Actor, Host, Human, Owner, Routes, Workspace, agents, notifications, people, rules};
use crate::db::{Row, Sql, Transaction};
use crate::tokens::new_id;

pub fn routes(routes: &mut Routes) {
    routes.add(list).add(create).add(backup);
}

fn reference(row: &mut Row) -> Result<WorkspaceRef> {
    Ok(WorkspaceRef { id: row.take()?, slug: row.take()?, name: row.take()? })
}

pub(super) fn load(sql: Sql, number: i64) -> Result<WorkspaceRef> {
    let found = sql.one("SELECT id, slug, name FROM workspaces WHERE number = ?1", &[&number], reference)?;
    found.ok_or_else(|| Error::not_found("workspace", &number.to_string()))
}

pub(super) fn numbers(sql: Sql) -> Result<Vec<i64>> {
    sql.values("SELECT number FROM workspaces", &[])
}

pub async fn list(human: Human, _: ListWorkspaces) -> Result<Vec<WorkspaceRef>> {
    let query =
        "SELECT id, slug, name FROM workspaces JOIN memberships ON workspace = number WHERE person = ?1";
    human.read(|view| view.all(query, &[&human.id], reference))
}

pub(super) async fn create_first(host: &Arc<Host>) -> Result<()> {
    if !host.db.read(numbers)?.is_empty() {
        return Ok(());
    }
    let creator = host.clone();
    host.db
        .write(|transaction| insert(transaction, "Default", |new| Actor::dench(creator, new)).map(drop))
        .await
}

pub async fn create(owner: Owner, request: CreateWorkspace) -> Result<WorkspaceRef> {
    let name = agents::one_line_name("workspace name", &request.name)?;
    owner
        .write(move |change| {
            let new =
                insert(change.transaction(), &name, |workspace| Actor { workspace, ..change.actor.clone() })?;
            people::join(change.transaction().sql, &change.actor.id, new.number, Role::Admin)?;
            Ok(new.info.clone())
        })
        .await
}

fn insert(
    transaction: &Transaction,
    name: &str,
    creator: impl FnOnce(Arc<Workspace>) -> Actor,
) -> Result<Arc<Workspace>> {
    let slug = proto::text::snake_case(&name.to_lowercase()).replace('_', "-");
    if slug.is_empty() {
        return Err(Error::invalid("A workspace's name needs a letter or a digit."));
    }
    let info = WorkspaceRef { id: new_id("ws"), slug, name: name.to_owned() };
    let insert =
        "INSERT INTO workspaces (id, slug, name) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING RETURNING number";
    let number = transaction.sql.value(insert, &[&info.id, &info.slug, &info.name])?.ok_or_else(|| {
        Error::invalid(format!("There is already a workspace \"{}\".", info.slug))
            .next("Choose another name.")
    })?;
    let creator = creator(Workspace::new(number, info));
    let change = creator.change(transaction);
    rules::add_defaults(&change)?;
    notifications::add_default(&change)?;
    change.log(Kind::Admin, format!("Created the workspace {name}"), None)?;
    Ok(creator.workspace.clone())
}

pub async fn backup(owner: Owner, Backup { file }: Backup) -> Result<Done> {
    let cannot = |cause: std::io::Error| {
        Error::invalid(format!("Cannot write {}: {cause}.", file.display()))
            .next("Name a file that does not exist yet, in a folder that denchd can write to.")
    };
    // Private from the first byte, since it holds the tools' credentials.
    let copy = File::options().write(true).create_new(true).mode(0o600).open(&file).map_err(cannot)?;
    let written = owner.host.db.copy_to(file.clone()).await.and_then(|()| copy.sync_all().map_err(cannot));
    if written.is_err() {
        let _ = std::fs::remove_file(&file);
    }
    written?;
    owner.write(move |change| change.done(Kind::Admin, format!("Backed up to {}", file.display()))).await
}
