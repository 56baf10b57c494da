//! The command line. Each area's file holds its subcommands and how its responses read as text.

mod admin;
mod agents;
pub mod approvals;
mod connections;
mod context;
mod daemon;
mod doctor;
mod grants;
mod hooks;
mod inbox;
pub mod integrate;
mod log;
mod memory;
mod notifications;
mod patterns;
mod people;
mod policy;
mod review;
mod rules;
mod secrets;
mod servers;
mod sessions;
pub mod tasks;
pub mod tools;
mod workspaces;

use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use proto::{Error, Operation, Result};
pub use secrets::Secrets;

use crate::client::Client;
use crate::output::{self, Render};

/// Shared tasks, context, tools and approvals for AI agents. Start with `dench onboard`.
#[derive(Parser)]
#[command(name = "dench", version)]
pub struct Arguments {
    #[command(flatten)]
    everywhere: Everywhere,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
struct Everywhere {
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// A team host, or `local` [env: DENCH_HOST]
    #[arg(long, global = true, value_name = "URL")]
    host: Option<String>,
    /// Use the production host
    #[arg(long, global = true)]
    prod: bool,
    /// Use the staging host
    #[arg(long, global = true)]
    staging: bool,
    /// A stable name for this agent's session [env: DENCH_SESSION_KEY]
    #[arg(long, global = true, value_name = "KEY")]
    session_key: Option<String>,
}

// Deferred, so that a call builds the flags of its own command only.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Log in if needed, then show the context
    #[command(visible_aliases = ["setup", "what-can-i-do"])]
    Onboard(sessions::LoginFlags),
    /// Ask a human to let this agent into a workspace
    Login(sessions::LoginFlags),
    /// List the saved sessions
    Sessions(proto::sessions::ListSessions),
    /// Select a saved session for this context
    Use(proto::sessions::UseSession),
    /// End a session, here and at its host
    Logout(proto::sessions::Logout),
    /// The whole briefing: rules, tasks, decisions, apps and next commands
    Context(proto::context::GetContext),
    /// The workspace, this agent, and counts of work
    Status(proto::context::GetStatus),
    /// List the workspace's agents
    Agents(proto::agents::ListAgents),
    /// List tasks
    Tasks(proto::tasks::ListTasks),
    /// Create, show and change a task
    #[command(subcommand)]
    Task(tasks::Command),
    /// Take a task, so that no other agent does
    Claim(proto::tasks::ClaimTask),
    /// Record progress
    Log(proto::log::WriteLog),
    /// Read, follow, export or verify the log
    Logs(log::LogsFlags),
    /// Keep facts across agents and conversations
    #[command(subcommand)]
    Memory(memory::Command),
    /// Ask before something risky, and follow the answer
    #[command(subcommand)]
    Approval(approvals::Command),
    /// List approvals
    Approvals(proto::approvals::ListApprovals),
    /// List the connected apps
    Apps,
    /// Find, connect and run outside tools
    #[command(subcommand)]
    Tool(tools::Command),
    /// Set an agent up with Dench's MCP server, shell hook and instructions
    Integrate(proto::hooks::Integrate),
    /// Serve the workspace to an agent over MCP, on stdin and stdout
    Mcp,
    /// Answer an agent's hook: gate a shell command, or brief a new conversation
    Hook(hooks::Flags),
    /// Print short instructions for an agent
    Skill,
    /// For humans: decide and configure, with your password
    Admin(admin::Flags),
    /// Look after the daemon
    #[command(subcommand)]
    Daemon(daemon::Command),
    /// Check the daemon, session, hosts and providers, and say how to fix each fault
    Doctor,
    /// Print a shell's completion script
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    WrongUsage = 2,
    WaitingForHuman = 3,
}

/// What every command works with.
pub struct App {
    pub client: Client,
    pub json: bool,
}

impl App {
    /// Sends one request and prints its response, which is all that most commands do.
    fn show<R: Operation<Response: Render>>(&self, request: R) -> Result<Exit> {
        match self.json {
            true => output::print(&(output::json_text(self.client.call_raw(&request)?) + "\n")),
            false => output::print(&self.client.call(&request)?.to_text()),
        }
        Ok(Exit::Done)
    }

    fn print(&self, response: &(impl Render + serde::Serialize), exit: Exit) -> Result<Exit> {
        output::print(&if self.json { output::to_json(response) + "\n" } else { response.to_text() });
        Ok(exit)
    }
}

pub fn main() -> ExitCode {
    let exit = match parse() {
        Ok(Arguments { everywhere, command }) => {
            let json = everywhere.json;
            run(everywhere, command).unwrap_or_else(|error| {
                output::print_error(&error, json);
                Exit::Failed
            })
        }
        Err(usage) => explain_usage(usage),
    };
    ExitCode::from(exit as u8)
}

/// clap copies the global flags into every command that it knows, so it is told only of the one that is named.
fn parse() -> clap::error::Result<Arguments> {
    let all = Arguments::command();
    let parser = match std::env::args_os().nth(1).and_then(|name| all.find_subcommand(name)) {
        Some(named) => Everywhere::augment_args(clap::Command::new("dench")).subcommand(named),
        None => all,
    };
    Arguments::from_arg_matches_mut(&mut parser.try_get_matches()?)
}

fn run(Everywhere { json, host, prod, staging, session_key }: Everywhere, command: Command) -> Result<Exit> {
    // Checked here because clap does not see a conflict between flags on either side of a subcommand.
    let mut hosts =
        [host, prod.then(|| "prod".into()), staging.then(|| "staging".into())].into_iter().flatten();
    let host = hosts.next();
    if hosts.next().is_some() {
        output::print_error(&Error::invalid("Only one of --host, --prod and --staging can be given."), json);
        return Ok(Exit::WrongUsage);
    }
    let client = Client::new(host.clone(), session_key.clone());
    if let Command::Hook(flags) = command {
        return Ok(hooks::hook(flags, client));
    }
    let app = App { client: client?, json };
    match command {
        Command::Onboard(flags) => sessions::onboard(&app, flags),
        Command::Login(flags) => sessions::login(&app, flags),
        Command::Sessions(request) => app.show(request),
        Command::Use(request) => app.show(request),
        Command::Logout(request) => app.show(request),
        Command::Context(request) => app.show(request),
        Command::Status(request) => app.show(request),
        Command::Agents(request) => app.show(request),
        Command::Tasks(request) => tasks::list(&app, request),
        Command::Task(command) => command.run(&app),
        Command::Claim(request) => app.show(request),
        Command::Log(request) => app.show(request),
        Command::Logs(flags) => flags.run(&app),
        Command::Memory(command) => command.run(&app),
        Command::Approval(command) => command.run(&app),
        Command::Approvals(request) => app.show(request),
        Command::Apps => app.show(proto::connections::ListApps::default()),
        Command::Tool(command) => command.run(&app),
        Command::Integrate(request) => integrate::integrate(request, host, session_key, json),
        Command::Mcp => integrate::mcp(&app),
        Command::Hook(_) => unreachable!("answered above, where even a failure becomes a block"),
        Command::Skill => integrate::skill(&app),
        Command::Admin(flags) => flags.run(app),
        Command::Daemon(command) => command.run(&app),
        Command::Doctor => doctor::run(&app),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "dench", &mut script);
            output::print(&String::from_utf8_lossy(&script));
            Ok(Exit::Done)
        }
    }
}

fn explain_usage(usage: clap::Error) -> Exit {
    use std::error::Error as _;
    let rendered = usage.render().to_string();
    if !usage.use_stderr() {
        output::print(&rendered);
        return Exit::Done;
    }
    let json =
        std::env::args_os().take_while(|argument| argument != "--").any(|argument| argument == "--json");
    // Dench's own parsers have already named the cause and the next step, without echoing the value.
    let error = match usage.source().and_then(|cause| cause.downcast_ref::<Error>()) {
        Some(error) => error.clone(),
        None if !json => {
            output::progress(rendered.trim_end());
            return Exit::WrongUsage;
        }
        None => {
            let mut paragraphs = rendered
                .trim_start_matches("error: ")
                .split("\n\n")
                .map(|text| proto::text::brief(text, 500));
            let problem = Error::invalid(paragraphs.next().unwrap_or_default());
            paragraphs.fold(problem, Error::next)
        }
    };
    output::print_error(&error, json);
    if error.code == proto::Code::TooLarge { Exit::Failed } else { Exit::WrongUsage }
}
