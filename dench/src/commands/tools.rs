use clap::Subcommand;
use proto::approvals::Status;
use proto::connections::{ListApps, RequestConnection};
use proto::text::brief;
use proto::tools::*;
use proto::{Done, Result};
use serde_json::Value;

use super::{App, Exit, approvals, connections};
use crate::client::Client;
use crate::output::{self, Render, Text};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Whether apps are connected
    Status(ListApps),
    /// Get a link at which the human connects an app
    Connect {
        #[command(flatten)]
        request: RequestConnection,
        /// Wait until they have
        #[arg(long)]
        wait: bool,
    },
    /// Find tools by what they do
    Search(SearchTools),
    /// A tool's arguments, and why it runs or asks
    Show(ShowTool),
    /// Bring the catalog and the search indexes up to date
    Refresh(RefreshTools),
    /// Run a tool, or ask for approval to
    Run {
        #[command(flatten)]
        request: Box<RunTool>,
        /// If it needs approval, wait for that and then run it
        #[arg(long)]
        wait: bool,
    },
    /// The whole of a recent result that was cut short
    Result(GetResult),
}

impl Command {
    pub fn run(self, app: &App) -> Result<Exit> {
        let as_text = !app.json;
        match self {
            Self::Status(request) => app.show(request),
            Self::Search(request) => app.show(SearchTools { compact: request.compact || as_text, ..request }),
            Self::Connect { request, wait: true } => connections::connect_and_wait(app, request),
            Self::Connect { request, .. } => app.show(request),
            Self::Show(request) => app.show(request),
            Self::Refresh(request) => app.print(&refresh(&app.client, request)?, Exit::Done),
            Self::Result(request) => app.show(GetResult { as_text, ..request }),
            Self::Run { request, wait } => {
                let reply = run(&app.client, RunTool { as_text, ..*request }, wait)?;
                app.print(&reply, if reply.ok { Exit::Done } else { Exit::WaitingForHuman })
            }
        }
    }
}

/// The catalog comes first, and then the embedding that the daemon does in the background.
fn refresh(client: &Client, request: RefreshTools) -> Result<Done> {
    let catalog = client.call(&request)?;
    loop {
        let status = client.call(&GetSearchStatus { wait: true })?;
        if !status.busy {
            return Ok(Done::new(format!("{}\n{status}", catalog.message)));
        }
        output::progress(format_args!("Search: {}", status.detail));
    }
}

pub fn run(client: &Client, request: RunTool, wait: bool) -> Result<RunReply> {
    let reply = client.call(&request)?;
    let Some((id, url)) = reply.approval_id.clone().zip(reply.url.as_ref()).filter(|_| wait) else {
        return Ok(reply);
    };
    output::progress(format_args!("Waiting for the human to decide {id} at {url}"));
    let approval = approvals::wait(client, &id, request.timeout_ms)?;
    if approval.status == Status::Pending {
        return Ok(RunReply { question: approval.question, next_actions: approval.next_actions, ..reply });
    }
    // Whatever the decision was, the gate is the one to act on it.
    client.call(&RunTool { approval: Some(id), ..request })
}

fn heading(Tool { slug, toolkit, approval, connected, .. }: &Tool) -> String {
    format!("{slug} [{toolkit}, {approval}, {}]", if *connected { "connected" } else { "not connected" })
}

impl Render for Vec<Tool> {
    fn render(&self, text: &mut Text) {
        text.rows(self, "No tools match. Try other words, or see `dench apps`.", |tool| {
            let Outline { required, properties } = tool.outline::<Value>();
            // Most arguments are strings, so only other types are worth their tokens.
            let typed = |name: &String| match properties.get(name).and_then(|schema| schema["type"].as_str())
            {
                None | Some("string") => name.clone(),
                Some(kind) => format!("{name}:{kind}"),
            };
            let required = required.iter().map(typed).collect::<Vec<_>>().join(", ");
            let needs = if required.is_empty() { String::new() } else { format!(" (needs {required})") };
            format!("{} {}{needs}", heading(tool), brief(&tool.description, 100))
        });
    }
}

impl Render for Tool {
    fn render(&self, text: &mut Text) {
        text.line(heading(self));
        text.line(format_args!("Why: {} ({} risk)", self.why, self.risk));
        text.line(&self.description);
        let Outline { required, properties } = self.outline::<Value>();
        for (name, mut schema) in properties {
            let description = schema.as_object_mut().and_then(|schema| schema.remove("description"));
            let description =
                brief(description.as_ref().and_then(|text| text.as_str()).unwrap_or_default(), 200);
            let need = if required.contains(&name) { " (required)" } else { "" };
            text.line(format_args!("- {name}{need} {} {description}", brief(&schema.to_string(), 300)));
        }
    }
}

impl Render for RunReply {
    fn render(&self, text: &mut Text) {
        if let Some(result) = &self.text {
            return text.block(result);
        }
        let why = self.why.as_deref().unwrap_or_default();
        let risk = self.risk.map(|risk| format!("{risk} risk")).unwrap_or_default();
        match (&self.approval_id, self.requires_approval) {
            (Some(id), _) => text.line(format_args!("Not run: it requires approval {id} ({risk}: {why}).")),
            (None, Some(true)) => {
                text.line(format_args!("The arguments fit. It would ask for approval ({risk}: {why})."))
            }
            (None, _) => text.line(format_args!("The arguments fit. It would run at once ({why}).")),
        }
        text.field("The human asks", self.question.as_ref());
        text.next_actions(&self.next_actions);
    }
}
