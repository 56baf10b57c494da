//! Where secrets come from: a prompt on the terminal, or lines of standard input. Never a flag.

use std::io::IsTerminal;

use proto::{Code, Error, Result, Secret};

#[derive(Clone, Copy)]
pub struct Secrets {
    pub from_stdin: bool,
}

impl Secrets {
    pub fn read(self, what: &str) -> Result<Secret> {
        let stdin = std::io::stdin();
        let typed = match self.from_stdin {
            true => stdin.lines().next().and_then(Result::ok),
            false if stdin.is_terminal() => rpassword::prompt_password(format!("{what}: ")).ok(),
            false => None,
        };
        let typed = typed
            .as_deref()
            .map(|typed| typed.trim_start_matches('\u{feff}'))
            .filter(|typed| !typed.is_empty());
        typed.map(Secret::new).ok_or_else(|| {
            Error::new(Code::Unauthorized, format!("{what} is needed from a human, and none was given."))
                .next("Run this in a terminal, or pass --password-stdin with one secret a line.")
        })
    }

    /// For a secret that may be left blank.
    pub fn read_optional(self, what: &str) -> Option<Secret> {
        self.read(what).ok().filter(|secret| !secret.expose().trim().is_empty())
    }

    pub fn read_client_secret(self) -> Option<Secret> {
        self.read_optional("Client secret (blank if it has none)")
    }

    /// Asks twice on a terminal, where a slip of the finger cannot be seen.
    pub fn read_new(self) -> Result<Secret> {
        let password = self.read("New password")?;
        if !self.from_stdin && self.read("Once more")?.expose() != password.expose() {
            return Err(Error::invalid("The two passwords differ.").next("Try again."));
        }
        Ok(password)
    }
}
