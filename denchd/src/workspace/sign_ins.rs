//! People's sign-ins to the dashboard.
//!
//! Each has two secrets. The cookie says who is looking. Browsers also send it to every other port of the
//! host, so acting takes the key too, which the page keeps where only its own origin can read it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use proto::approvals::Via;
use proto::{Code, Error, Result, Secret};

use super::actor::now;
use super::passwords::Guesser;
use super::{Actor, Host, Human, people};
use crate::tokens::{digest, new_token};

pub const LASTS: Duration = Duration::from_hours(30 * 24);
const PASSWORD_FRESH_FOR: Duration = Duration::from_mins(15);

pub struct Secrets {
    pub cookie: Secret,
    pub key: Secret,
}

pub struct SignIn {
    pub human: Human,
    pub has_key: bool,
    cookie_hash: String,
}

/// For a person who has just given their password.
pub async fn begin(host: &Host, person: String) -> Result<Secrets> {
    let secrets = Secrets { cookie: new_token(), key: new_token() };
    let (cookie, key) = (digest(&[secrets.cookie.expose()]), digest(&[secrets.key.expose()]));
    host.db
        .write(move |transaction| {
            transaction.sql.run("DELETE FROM sign_ins WHERE expires_at <= ?1", &[&now()])?;
            let insert = "INSERT INTO sign_ins VALUES (?1, ?2, ?3, ?4, ?5)";
            transaction.sql.run(insert, &[&cookie, &key, &person, &now(), &(now() + LASTS)])
        })
        .await?;
    Ok(secrets)
}

pub fn resume(host: &Arc<Host>, cookie: &str, key: &str, workspace: Option<&str>) -> Result<SignIn> {
    let cookie_hash = digest(&[cookie]);
    let query =
        "SELECT person, key_hash = ?2, password_at FROM sign_ins WHERE cookie_hash = ?1 AND expires_at > ?3";
    let found: Option<(String, bool, Timestamp)> = host.db.read(|sql| {
        sql.one(query, &[&cookie_hash, &digest(&[key]), &now()], |row| {
            Ok((row.take()?, row.take()?, row.take()?))
        })
    })?;
    let (person, has_key, password_at) = found.ok_or_else(signed_out)?;
    let is_fresh = has_key && now() < password_at + PASSWORD_FRESH_FOR;
    let human = people::enter(host, &person, workspace, Via::Dashboard, is_fresh)?;
    Ok(SignIn { human, has_key, cookie_hash })
}

pub fn signed_out() -> Error {
    Error::new(Code::LoginRequired, "You are not signed in.").next("Sign in to the dashboard.")
}

/// Whether a password alone leaves open who is signing in.
pub fn needs_name(host: &Host) -> Result<bool> {
    host.db.read(|sql| sql.exists("SELECT 1 FROM people WHERE NOT is_owner", &[]))
}

pub async fn end_all(host: &Host) -> Result<()> {
    host.db.write(|transaction| transaction.sql.run("DELETE FROM sign_ins", &[]).map(drop)).await
}

impl SignIn {
    pub fn actor(&self) -> Actor {
        Actor::clone(&self.human)
    }

    /// The same person in another of their workspaces.
    pub fn enter(&self, workspace: &str) -> Result<Human> {
        let human = &self.human;
        people::enter(&human.host, &human.id, Some(workspace), human.via, human.password_is_fresh)
    }

    pub async fn confirm_password(&self, password: Secret) -> Result<Human> {
        let human = &self.human;
        let hash =
            human.read(|view| view.value("SELECT password_hash FROM people WHERE id = ?1", &[&human.id]))?;
        human.host.guesses.check(Guesser::SignedIn, hash, password).await?;
        self.update("UPDATE sign_ins SET password_at = ?2 WHERE cookie_hash = ?1").await?;
        Ok(Human { password_is_fresh: true, ..human.clone() })
    }

    pub async fn end(&self) -> Result<()> {
        self.update("DELETE FROM sign_ins WHERE cookie_hash = ?1").await
    }

    async fn update(&self, statement: &'static str) -> Result<()> {
        let cookie_hash = self.cookie_hash.clone();
        self.human.write(move |change| change.run(statement, &[&cookie_hash, &change.now]).map(drop)).await
    }
}
