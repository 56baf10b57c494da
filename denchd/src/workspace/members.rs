//! Who belongs to a workspace, and the single-use invitations that let people in.

use std::sync::Arc;
use std::time::Duration;

use proto::approvals::Via;
use proto::log::Kind;
use proto::people::{AcceptInvitation, Invitation, Invite, ListMembers, Member, RemoveMember, Role, SetRole};
use proto::workspaces::WorkspaceRef;
use proto::{Code, Credentials, Done, Error, Result, Secret};

use super::{Actor, Admin, Change, Host, Human, Proof, Routes, Visitor, agents, now, passwords, people};
use crate::db::Sql;
use crate::tokens::{digest, new_id, new_token};

const INVITED_FOR: Duration = Duration::from_hours(7 * 24);

pub fn routes(routes: &mut Routes) {
    routes.add(list).add(invite).add(accept).add(set_role).add(remove);
}

pub async fn list(human: Human, _: ListMembers) -> Result<Vec<Member>> {
    let query = "SELECT p.id, p.name, m.role, p.is_owner FROM memberships m JOIN people p ON p.id = m.person
                 WHERE m.workspace = ?1 ORDER BY p.is_owner DESC, p.name";
    human.read(|view| {
        view.all(query, &[&view.workspace], |row| {
            Ok(Member { id: row.take()?, name: row.take()?, role: row.take()?, is_owner: row.take()? })
        })
    })
}

pub async fn invite(admin: Admin, request: Invite) -> Result<Invitation> {
    let (token, role) = (new_token(), request.role.unwrap_or(Role::Member));
    admin
        .write(move |change| {
            let expires_at = change.now + INVITED_FOR;
            change.run("DELETE FROM invitations WHERE expires_at <= ?1", &[&change.now])?;
            change.run(
                "INSERT INTO invitations VALUES (?1, ?2, ?3, ?4, ?5)",
                &[&digest(&[token.expose()]), &change.workspace, &role, &change.actor.id, &expires_at],
            )?;
            change.log(Kind::Admin, format!("Made an invitation for one {role}"), None)?;
            Ok(Invitation {
                url: format!("{}/invitation/{}", change.actor.host.url, token.expose()),
                role,
                expires_at,
            })
        })
        .await
}

/// `invitation` is the link, or only its last part.
fn look_up(sql: Sql, invitation: &Secret) -> Result<(String, i64, Role)> {
    let token = invitation.expose().trim().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let query =
        "SELECT token_hash, workspace, role FROM invitations WHERE token_hash = ?1 AND expires_at > ?2";
    sql.one(query, &[&digest(&[token]), &now()], |row| Ok((row.take()?, row.take()?, row.take()?)))?
        .ok_or_else(|| {
            Error::new(Code::Unauthorized, "That invitation is wrong, used or expired.")
                .next("Ask an admin for a new one.")
        })
}

/// Where an invitation leads, and as what.
pub fn invited_to(host: &Host, invitation: &Secret) -> Result<(WorkspaceRef, Role)> {
    let (_, workspace, role) = host.db.read(|sql| look_up(sql, invitation))?;
    Ok((host.workspace(workspace)?.info.clone(), role))
}

async fn accept(visitor: Visitor, request: AcceptInvitation) -> Result<Done> {
    let Proof::Password(Credentials { user: Some(name), password, .. }) = visitor.proof else {
        return Err(Error::invalid("Joining needs a user name.").next("Pass --user NAME."));
    };
    let human = join(&visitor.host, request.invitation, &name, password, Via::Terminal).await?;
    Ok(Done::new(format!("{} has joined {} as {}", human.name, human.workspace.info.name, human.role)))
}

/// A new name gets this password. A name that exists must be proven with its own.
pub async fn join(
    host: &Arc<Host>,
    invitation: Secret,
    name: &str,
    password: Secret,
    via: Via,
) -> Result<Human> {
    // First, so that without an invitation nobody can make the host hash a password.
    let (_, number, _) = host.db.read(|sql| look_up(sql, &invitation))?;
    let name = agents::one_line_name("user name", name)?;
    let is_taken = host.db.read(|sql| sql.exists("SELECT 1 FROM people WHERE name = ?1", &[&name]))?;
    let (id, new_hash) = if is_taken {
        let credentials = Credentials { user: Some(name.clone()), password, workspace: None };
        let known = people::authenticate(host, credentials, via).await.map_err(|error| match error.code {
            Code::Unauthorized => Error::new(error.code, "That name is taken, and that is not its password.")
                .next("Give its password, or choose another name."),
            _ => error,
        })?;
        (known.id.clone(), None)
    } else {
        (new_id("user"), Some(passwords::hash(password).await?))
    };
    let joiner = Actor { id, name, ..Actor::dench(host.clone(), host.workspace(number)?) };
    joiner
        .write(move |change| {
            let (sql, Actor { id, name, .. }) = (change.transaction().sql, change.actor);
            let (token_hash, _, role) = look_up(sql, &invitation)?;
            change.run("DELETE FROM invitations WHERE token_hash = ?1", &[&token_hash])?;
            if new_hash.is_some()
                && change
                    .run("INSERT OR IGNORE INTO people VALUES (?1, ?2, ?3, 0)", &[id, name, &new_hash])?
                    == 0
            {
                return Err(Error::invalid("That name has just been taken.").next("Choose another."));
            }
            if change.run(
                "INSERT OR IGNORE INTO memberships VALUES (?1, ?2, ?3)",
                &[id, &change.workspace, &role],
            )? == 0
            {
                return Err(Error::invalid(format!("{name} already belongs to this workspace."))
                    .next("Sign in instead."));
            }
            change.log(Kind::Admin, format!("Joined as {role}"), None)
        })
        .await?;
    people::enter(host, &joiner.id, Some(&joiner.workspace.info.id), via, true)
}

/// Finds a member who is about to lose rights, and voids the invitations that could give them back.
fn demote(change: &Change, user: &str) -> Result<(String, String)> {
    let query = "SELECT p.id, p.name, p.is_owner FROM people p JOIN memberships m ON m.person = p.id
                 WHERE m.workspace = ?1 AND (p.id = lower(?2) OR p.name = ?2)";
    let found = change
        .one(query, &[&change.workspace, &user.trim()], |row| Ok((row.take()?, row.take()?, row.take()?)))?;
    match found {
        None => Err(Error::not_found("person here named", user).next("Run `dench admin user list`.")),
        Some((_, _, true)) => Err(Error::invalid("The owner stays an admin of every workspace.")),
        Some((id, name, false)) => {
            change.run(
                "DELETE FROM invitations WHERE invited_by = ?1 AND workspace = ?2",
                &[&id, &change.workspace],
            )?;
            Ok((id, name))
        }
    }
}

pub async fn set_role(admin: Admin, SetRole { user, role }: SetRole) -> Result<Done> {
    admin
        .write(move |change| {
            let (id, name) = demote(change, &user)?;
            people::join(change.transaction().sql, &id, change.workspace, role)?;
            change.done(Kind::Admin, format!("Made {name} {role}"))
        })
        .await
}

/// Someone who belongs nowhere any more is deleted, and their sign-ins go with them.
pub async fn remove(admin: Admin, RemoveMember { user }: RemoveMember) -> Result<Done> {
    admin
        .write(move |change| {
            let (id, name) = demote(change, &user)?;
            change.run(
                "DELETE FROM memberships WHERE person = ?1 AND workspace = ?2",
                &[&id, &change.workspace],
            )?;
            change.run(
                "DELETE FROM people WHERE id = ?1 AND id NOT IN (SELECT person FROM memberships)",
                &[&id],
            )?;
            change.done(Kind::Admin, format!("Removed {name}"))
        })
        .await
}
