use clap::{Args, Subcommand};
use proto::Result;
use proto::log::{Entry, LogFilter, Logged, ReadLog, Verified, VerifyLog};

use super::{App, Exit};
use crate::output::{self, Render, Text, time};

#[derive(Args)]
pub struct LogsFlags {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    filter: LogFilter,
    /// The last this many
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: u32,
    /// Every entry, from the first
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Keep printing new entries; with --json, one object a line
    #[arg(long, short)]
    follow: bool,
    /// Print JSON Lines, for export
    #[arg(long)]
    jsonl: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Check the hash chain, and print its head
    Verify(VerifyLog),
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Text,
    Array,
    Lines,
}

/// Prints entries as they come, so that a log of any size takes little memory.
struct Printer {
    form: Form,
    started: bool,
}

impl Printer {
    fn print(&mut self, entries: &[Entry]) {
        let mut chunk = String::new();
        for entry in entries {
            chunk += &match self.form {
                Form::Text => entry.to_text(),
                Form::Array => format!("{}{}", if self.started { ',' } else { '[' }, output::to_json(entry)),
                Form::Lines => output::to_json(entry) + "\n",
            };
            self.started = true;
        }
        output::print(&chunk);
    }

    fn finish(self) {
        output::print(match (self.form, self.started) {
            (Form::Array, true) => "]\n",
            (Form::Array, false) => "[]\n",
            (Form::Text, false) => "No entries.\n",
            _ => "",
        });
    }
}

impl LogsFlags {
    pub fn run(self, app: &App) -> Result<Exit> {
        if let Some(Command::Verify(request)) = self.command {
            return app.show(request);
        }
        let form = match (self.jsonl || app.json && self.follow, app.json) {
            (true, _) => Form::Lines,
            (false, true) => Form::Array,
            (false, false) => Form::Text,
        };
        let mut printer = Printer { form, started: false };
        let read = |request: ReadLog| app.client.call(&ReadLog { filter: self.filter.clone(), ..request });

        let mut after = 0;
        if !self.all {
            // The last N may take several pages, which arrive newest first.
            let mut pages = vec![read(ReadLog { limit: Some(self.limit), ..Default::default() })?];
            after = pages[0].newest;
            let mut left = self.limit;
            while let Some(page) = pages.last().filter(|page| page.more && page.entries.len() < left as usize)
            {
                left -= page.entries.len() as u32;
                pages.push(read(ReadLog {
                    before: Some(page.entries[0].id),
                    limit: Some(left),
                    ..Default::default()
                })?);
            }
            pages.iter().rev().for_each(|page| printer.print(&page.entries));
        }
        let mut behind = self.all;
        while behind || self.follow {
            let next = |wait_ms| ReadLog {
                filter: self.filter.clone(),
                after: Some(after),
                before: None,
                limit: Some(u32::MAX),
                wait_ms,
            };
            let page =
                if behind { app.client.call(&next(0)) } else { app.client.poll(None, next, |_| true) }?;
            printer.print(&page.entries);
            behind = page.more;
            after = page.entries.last().filter(|_| behind).map_or(page.newest, |last| last.id);
        }
        printer.finish();
        Ok(Exit::Done)
    }
}

pub fn row(entry: &Entry, with_task: bool) -> String {
    let task =
        entry.task_id.as_ref().filter(|_| with_task).map(|task| format!(" {task}")).unwrap_or_default();
    format!("{} {} [{}{task}] {}", time(entry.at), entry.actor, entry.kind, entry.message)
}

impl Render for Entry {
    fn render(&self, text: &mut Text) {
        text.line(row(self, true));
    }
}

impl Render for Logged {
    fn render(&self, text: &mut Text) {
        text.line(format_args!("Logged #{}", self.id));
    }
}

impl Render for Verified {
    fn render(&self, text: &mut Text) {
        text.line(format_args!("The log's {} entries are intact. Head: {}", self.entries, self.head));
    }
}
