//! The people of a host, and how they prove who they are.

use std::sync::Arc;

use proto::approvals::Via;
use proto::log::Kind;
use proto::people::{ChangePassword, InitOwner, Role};
use proto::{Code, Credentials, Done, Error, Result, Secret};

use super::passwords::{self, Guesser};
use super::{Actor, Host, Human, Proof, Routes, Visitor};
use crate::db::{Sql, Transaction};
use crate::tokens::{digest, new_id, new_token};

const OWNER_NAME: &str = "owner";

pub fn routes(routes: &mut Routes) {
    routes.add(init).add(change_password);
}

async fn init(visitor: Visitor, _: InitOwner) -> Result<Done> {
    if visitor.remote.is_some() {
        return Err(Error::new(
            Code::Unauthorized,
            "A team host's first password is set on the host itself.",
        )
        .next("Run `dench admin init` there."));
    }
    let Proof::Password(credentials) = visitor.proof else {
        return Err(Error::invalid("The owner needs a password.").next("Run `dench admin init`."));
    };
    create_owner(&visitor.host, credentials.user, credentials.password).await?;
    Ok(Done::new(format!("The owner's password is set. The dashboard is at {}", visitor.host.url)))
}

/// Returns the owner's id. It works once.
pub async fn create_owner(host: &Arc<Host>, name: Option<String>, password: Secret) -> Result<String> {
    let refuse_second = |sql: Sql| match has_owner(sql)? {
        true => Err(Error::new(Code::Unauthorized, "The owner's password is already set.").next(
            "Change it with `dench admin password`, or replace a lost one with `denchd reset-password`.",
        )),
        false => Ok(()),
    };
    host.db.read(refuse_second)?;
    let name = super::agents::one_line_name("user name", name.as_deref().unwrap_or(OWNER_NAME))?;
    let hash = passwords::hash(password).await?;
    let caretakers = host.caretakers()?;
    let job = move |transaction: &Transaction| {
        refuse_second(transaction.sql)?;
        let id = new_id("user");
        transaction.sql.run("INSERT INTO people VALUES (?1, ?2, ?3, 1)", &[&id, &name, &hash])?;
        transaction.sql.run("DELETE FROM setup_links", &[])?;
        for dench in caretakers {
            let owner = Actor { id: id.clone(), name: name.clone(), ..dench };
            let change = owner.change(transaction);
            join(transaction.sql, &id, change.workspace, Role::Admin)?;
            change.log(Kind::Admin, "Set the owner's password", None)?;
        }
        Ok(id)
    };
    host.db.write(job).await
}

pub fn has_owner(sql: Sql) -> Result<bool> {
    sql.exists("SELECT 1 FROM people WHERE is_owner", &[])
}

pub(super) fn join(sql: Sql, person: &str, workspace: i64, role: Role) -> Result<()> {
    sql.run("INSERT OR REPLACE INTO memberships VALUES (?1, ?2, ?3)", &[&person, &workspace, &role]).map(drop)
}

/// The token of the link that sets the first password, while there is none. A team host offers no such
/// link, since any stranger may ask it for a login.
pub(super) fn setup_token(host: &Host, sql: Sql) -> Result<Option<String>> {
    if host.is_team || has_owner(sql)? {
        return Ok(None);
    }
    sql.run(
        "INSERT INTO setup_links SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM setup_links)",
        &[&new_token().expose()],
    )?;
    sql.value("SELECT token FROM setup_links", &[])
}

pub fn is_setup_token(host: &Host, token: &str) -> Result<bool> {
    let issued: Option<String> = host.db.read(|sql| sql.value("SELECT token FROM setup_links", &[]))?;
    // Digests are compared, so that timing says nothing about the token.
    Ok(!host.is_team && issued.is_some_and(|issued| digest(&[&issued]) == digest(&[token])))
}

pub async fn authenticate(host: &Arc<Host>, credentials: Credentials, via: Via) -> Result<Human> {
    let name = credentials.user.as_deref().map(str::trim).filter(|name| !name.is_empty());
    let person: Option<(String, String)> = host.db.read(|sql| {
        if !has_owner(sql)? {
            return Err(Error::new(Code::Unauthorized, "No password has been set yet.")
                .next("Run `dench admin init`."));
        }
        let query = "SELECT id, password_hash FROM people WHERE iif(?1 IS NULL, is_owner, name = ?1)";
        sql.one(query, &[&name], |row| Ok((row.take()?, row.take()?)))
    })?;
    let (id, hash) = person.unzip();
    host.guesses.check(Guesser::Anyone, hash, credentials.password).await?;
    enter(host, &id.unwrap_or_default(), credentials.workspace.as_deref(), via, true)
}

/// A person who has been proven already, in the named workspace of theirs or else their first.
pub(super) fn enter(
    host: &Arc<Host>,
    person: &str,
    workspace: Option<&str>,
    via: Via,
    password_is_fresh: bool,
) -> Result<Human> {
    let query = "SELECT w.number, p.name, p.is_owner, m.role
                 FROM people p JOIN memberships m ON m.person = p.id JOIN workspaces w ON w.number = m.workspace
                 WHERE p.id = ?1 AND (?2 IS NULL OR lower(trim(?2)) IN (w.id, w.slug, lower(w.name)))
                 ORDER BY w.number";
    let found = host.db.read(|sql| {
        sql.one(query, &[&person, &workspace], |row| Ok((row.take()?, row.take()?, row.take()?, row.take()?)))
    })?;
    let (number, name, is_owner, role) = found.ok_or_else(|| {
        Error::not_found("workspace of yours named", workspace.unwrap_or_default())
            .next("Run `dench admin workspace list`.")
    })?;
    let actor = Actor {
        host: host.clone(),
        workspace: host.workspace(number)?,
        id: person.into(),
        name,
        is_agent: false,
        receipt: None,
    };
    Ok(Human { actor, role, is_owner, via, password_is_fresh })
}

pub async fn change_password(human: Human, request: ChangePassword) -> Result<Done> {
    human.require_fresh_password()?;
    let hash = passwords::hash(request.new_password).await?;
    human
        .write(move |change| {
            change.run("UPDATE people SET password_hash = ?2 WHERE id = ?1", &[&change.actor.id, &hash])?;
            change.done(Kind::Admin, "Changed their password")
        })
        .await
}
