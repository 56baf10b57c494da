//! The Dench daemon. `docs/architecture.md` is the map.

mod api;
mod db;
mod hosts;
mod integrate;
mod mcp;
mod notify;
mod process;
mod routes;
mod rules;
mod search;
mod sessions;
mod settings;
mod signals;
mod tokens;
mod tools;
mod web;
mod workspace;

use std::process::ExitCode;

use clap::Parser;
use process::Start;

/// Holds Dench's workspaces, sessions and approvals. With no command, it runs in the foreground.
#[derive(Parser)]
#[command(name = "denchd", version)]
pub struct Arguments {
    /// Leave the terminal, and report on standard output whether the start succeeded
    #[arg(long, hide = true)]
    detach: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Be a team host: also serve other machines' daemons
    Serve(process::ServeFlags),
    /// Replace the owner's lost password, at the cost of every stored tool credential
    ResetPassword(process::ResetFlags),
    /// What `dench mcp` runs
    #[command(hide = true)]
    Mcp,
    /// What `dench integrate` runs
    #[command(hide = true)]
    Integrate(integrate::Flags),
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let start = if arguments.detach { Start::Detached } else { Start::Foreground };
    let (outcome, as_json) = match arguments.command {
        None => (process::run(start, None), start == Start::Detached),
        Some(Command::Serve(flags)) => (process::run(start, Some(flags)), start == Start::Detached),
        Some(Command::ResetPassword(flags)) => (process::reset_password(&flags), false),
        Some(Command::Mcp) => (mcp::run(), false),
        Some(Command::Integrate(flags)) => (integrate::run(&flags), flags.json),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    dench::output::print_error(&error, as_json);
    ExitCode::FAILURE
}
