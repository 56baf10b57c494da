use std::time::Duration;

use clap::Subcommand;
use proto::Result;
use proto::approvals::*;
use proto::text::brief;

use super::{App, Exit};
use crate::client::Client;
use crate::output::{self, Render, Text};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Ask the human before doing something risky
    Request {
        #[command(flatten)]
        request: RequestApproval,
        /// Wait for the decision
        #[arg(long)]
        wait: bool,
        /// How long to wait
        #[arg(long, value_name = "MS", requires = "wait")]
        timeout_ms: Option<u64>,
    },
    /// Record that the human said yes in chat
    Approve(RecordYes),
    /// Record that the human said no in chat
    Reject(RecordNo),
    /// An approval, with its questions and replies
    Show(ShowApproval),
    /// Wait for a decision or a question
    Wait(WaitForApproval),
    /// Answer the human's question
    Reply(Reply),
    /// Withdraw a request
    Cancel(CancelApproval),
}

impl Command {
    pub fn run(self, app: &App) -> Result<Exit> {
        match self {
            Self::Request { request, wait: false, .. } => app.show(request),
            Self::Request { request, timeout_ms, .. } => {
                let requested = app.client.call(&request)?;
                output::progress(format_args!(
                    "Waiting for the human to decide {} at {}",
                    requested.approval_id, requested.url
                ));
                let approval = wait(&app.client, &requested.approval_id, timeout_ms)?;
                app.print(
                    &Awaited { approval_id: requested.approval_id, approval: &approval },
                    exit_for(&approval),
                )
            }
            Self::Approve(request) => conclude(app, &app.client.call(&request)?),
            Self::Wait(request) => conclude(app, &wait(&app.client, &request.id, request.timeout_ms)?),
            Self::Reject(request) => app.show(request),
            Self::Show(request) => app.show(request),
            Self::Reply(request) => app.show(request),
            Self::Cancel(request) => app.show(request),
        }
    }
}

/// Returns at a decision, a question, or the end of the time.
pub fn wait(client: &Client, id: &str, timeout_ms: Option<u64>) -> Result<Approval> {
    let request = |timeout_ms| WaitForApproval { id: id.into(), timeout_ms: Some(timeout_ms) };
    client.poll(timeout_ms.map(Duration::from_millis), request, Approval::has_news)
}

fn conclude(app: &App, approval: &Approval) -> Result<Exit> {
    app.print(approval, exit_for(approval))
}

fn exit_for(approval: &Approval) -> Exit {
    match approval.status {
        Status::Approved => Exit::Done,
        Status::Pending => Exit::WaitingForHuman,
        _ => Exit::Failed,
    }
}

/// `request --wait` has every key that `request` has, and the decision besides.
#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Awaited<'a> {
    approval_id: String,
    #[serde(flatten)]
    approval: &'a Approval,
}

impl Render for Awaited<'_> {
    fn render(&self, text: &mut Text) {
        self.approval.render(text);
    }
}

pub fn row(Approval { id, status, risk, via, title, agent_name, .. }: &Approval) -> String {
    let via = via.map(|via| format!(" via {via}")).unwrap_or_default();
    format!("{id} [{status}{via}, {risk} risk] {agent_name}: {}", brief(title, 200))
}

impl Render for Requested {
    fn render(&self, text: &mut Text) {
        text.line(format_args!("{} is {}. The human decides at {}", self.approval_id, self.status, self.url));
        text.next_actions(&[format!("Run `dench approval wait {}`.", self.approval_id)]);
    }
}

impl Render for Approval {
    fn render(&self, text: &mut Text) {
        text.line(row(self));
        text.field("In full", Some(&self.title).filter(|title| brief(title, 200) != **title));
        text.field("Reason", self.reason.as_ref());
        text.field("Task", self.task_id.as_ref());
        self.thread
            .iter()
            .for_each(|remark| text.line(format_args!("{} said: {}", remark.author, remark.text)));
        let is_pending = self.status == Status::Pending;
        text.field(
            if is_pending { "Evidence, which is not enough here" } else { "Evidence" },
            self.evidence.as_ref(),
        );
        text.field("Note", self.note.as_ref());
        text.field("Outcome", self.outcome);
        text.next_actions(&self.next_actions);
    }
}

impl Render for Vec<Approval> {
    fn render(&self, text: &mut Text) {
        text.rows(self, "No approvals.", row);
    }
}
