//! Hashing passwords, and slowing those who guess them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash};
use argon2::{Argon2, Params};
use proto::{Code, Error, Result, Secret, limits};

const SHORTEST: usize = 8;
const FREE_GUESSES: u32 = 5;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// OWASP's 46 MiB setting rather than its 19 MiB one: glibc always returns a block of this size to the
/// system, but would keep the smaller one for the daemon's life.
fn hasher() -> Argon2<'static> {
    Params::new(46 * 1024, 1, 1, None).expect("these parameters are valid").into()
}

pub async fn hash(password: Secret) -> Result<String> {
    limits::within("password", password.expose(), limits::TITLE)?;
    if password.expose().chars().count() < SHORTEST {
        return Err(Error::invalid(format!("A password needs at least {SHORTEST} characters."))
            .next("Choose a longer one."));
    }
    let hash = move || hasher().hash_password(password.expose().as_bytes()).map(|hash| hash.to_string());
    tokio::task::spawn_blocking(hash).await.map_err(Error::internal)?.map_err(Error::internal)
}

/// Each has its own count of wrong guesses, so that a stranger cannot lock a person out of their open browser.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Guesser {
    Anyone,
    SignedIn,
}

/// Wrong guesses in a row, and the time of the last, by who made them and the hash that they were aimed at.
type WrongGuesses = HashMap<(Guesser, Option<String>), (u32, Instant)>;

#[derive(Default)]
pub struct Guesses(std::sync::Arc<tokio::sync::Mutex<WrongGuesses>>);

impl Guesses {
    /// Checks one password at a time, which also bounds the memory that guessers can make it take.
    pub async fn check(&self, guesser: Guesser, hash: Option<String>, password: Secret) -> Result<()> {
        // The lock goes with the work, so hanging up early neither frees it nor spares the guess.
        let mut wrong = self.0.clone().lock_owned().await;
        let check = move || {
            let key = (guesser, hash.clone());
            let (count, last) = wrong.get(&key).copied().unwrap_or((0, Instant::now()));
            let pause = count.checked_sub(FREE_GUESSES).map_or(0, |over| 1 << over.min(8));
            let left = Duration::from_secs(pause).min(LONGEST_PAUSE).saturating_sub(last.elapsed());
            if !left.is_zero() {
                return Err(Error::new(Code::RateLimited, "Too many wrong passwords.")
                    .next(format!("Try again in {} s.", left.as_secs() + 1)));
            }
            if matches(hash.as_deref(), &password) {
                wrong.remove(&key);
                return Ok(());
            }
            wrong.insert(key, (count + 1, Instant::now()));
            Err(Error::new(Code::Unauthorized, "Wrong user name or password.")
                .next("Try again. The owner can set a lost password anew with `denchd reset-password`."))
        };
        tokio::task::spawn_blocking(check).await.map_err(Error::internal)?
    }
}

fn matches(hash: Option<&str>, password: &Secret) -> bool {
    let password = password.expose().as_bytes();
    let Some(hash) = hash.and_then(|hash| PasswordHash::new(hash).ok()) else {
        // As slow as for a real user, so that timing does not tell which names exist.
        let _ = hasher().hash_password(password);
        return false;
    };
    hasher().verify_password(password, &hash).is_ok()
}
