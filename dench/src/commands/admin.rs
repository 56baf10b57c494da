//! The human's commands. Each one sends the password with its request; none is kept anywhere.

use std::io::IsTerminal;

use clap::{Args, Subcommand};
use proto::connections::Disconnect;
use proto::inbox::{Approve, Ask, GetInbox, Reject, ShowRequest};
use proto::people::{ChangePassword, InitOwner};
use proto::workspaces::Backup;
use proto::{Credentials, Result};

use super::{
    App, Exit, Secrets, agents, connections, grants, notifications, patterns, people, policy, review, rules,
    servers, workspaces,
};

#[derive(Args)]
#[command(subcommand_required = true, arg_required_else_help = true)]
pub struct Flags {
    #[command(subcommand)]
    command: Command,
    /// Read the password from the first line of stdin, and any further secret from the next
    #[arg(long, global = true)]
    password_stdin: bool,
    /// Who you are [default: the owner]
    #[arg(long, global = true, value_name = "NAME")]
    user: Option<String>,
    /// The workspace to act in [default: your first]
    #[arg(long, global = true, value_name = "SLUG")]
    workspace: Option<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Set the owner's password, once
    Init,
    /// Change your password
    Password,
    /// Step through the logins and approvals that wait for you; when piped, list them
    Inbox(GetInbox),
    /// One login or approval, with every argument
    Show(ShowRequest),
    /// Approve logins or approvals
    Approve(Approve),
    /// Reject logins or approvals
    Reject(Reject),
    /// Ask the agent about its request
    Ask(Ask),
    /// Timed grants made with `approve --for`
    #[command(subcommand)]
    Grant(grants::Command),
    /// Connect an app from the terminal, such as an Obsidian vault
    Connect(connections::ConnectFlags),
    /// The Composio key, through which hosted apps are reached
    #[command(subcommand)]
    Gateway(connections::GatewayCommand),
    /// MCP servers that agents may use
    #[command(subcommand)]
    Mcp(servers::Command),
    /// Disconnect an app, and forget its credentials
    Disconnect(Disconnect),
    /// Which tools run, ask or are refused
    #[command(subcommand)]
    Policy(policy::Command),
    /// Which shell commands ask, beyond the built-in rules
    #[command(subcommand)]
    Hook(patterns::Command),
    /// The rules and project notes in every agent's context
    #[command(subcommand)]
    Rule(rules::Command),
    /// Where new approvals are announced
    #[command(subcommand)]
    Notify(notifications::Command),
    /// Revoke or trust an agent
    #[command(subcommand)]
    Agent(agents::Command),
    /// The people of a workspace, on a team host
    #[command(subcommand)]
    User(people::Command),
    /// Workspaces, each sealed from the others
    #[command(subcommand)]
    Workspace(workspaces::Command),
    /// Write a consistent copy of all workspaces
    Backup(Backup),
}

impl Flags {
    pub fn run(self, mut app: App) -> Result<Exit> {
        let secrets = Secrets { from_stdin: self.password_stdin };
        let password = if matches!(self.command, Command::Init | Command::User(people::Command::Join)) {
            secrets.read_new()?
        } else {
            secrets.read("Password")?
        };
        app.client.human = Some(Credentials { user: self.user, password, workspace: self.workspace });
        match self.command {
            Command::Init => app.show(InitOwner {}),
            Command::Password => app.show(ChangePassword { new_password: secrets.read_new()? }),
            Command::Inbox(_) if !secrets.from_stdin && !app.json && std::io::stdout().is_terminal() => {
                review::run(&app)
            }
            Command::Inbox(request) => app.show(request),
            Command::Show(request) => app.show(request),
            Command::Approve(request) => app.show(request),
            Command::Reject(request) => app.show(request),
            Command::Ask(request) => app.show(request),
            Command::Grant(command) => command.run(&app),
            Command::Connect(flags) => flags.run(&app, secrets),
            Command::Gateway(command) => command.run(&app, secrets),
            Command::Mcp(command) => command.run(&app, secrets),
            Command::Disconnect(request) => app.show(request),
            Command::Policy(command) => command.run(&app),
            Command::Hook(command) => command.run(&app),
            Command::Rule(command) => command.run(&app),
            Command::Agent(command) => command.run(&app),
            Command::Workspace(command) => command.run(&app),
            Command::Notify(command) => command.run(&app),
            Command::User(command) => command.run(&app, secrets),
            Command::Backup(request) => app.show(request),
        }
    }
}
