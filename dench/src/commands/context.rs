use proto::approvals::Approval;
use proto::context::{Context, WorkspaceStatus};
use proto::text::{brief, counted, visible};

use super::tasks;
use crate::output::{Render, Text};

/// Writes as many of a section's rows as fit in `budget` characters. The budgets below add up to less
/// than 4,000, which is what keeps a briefing short in any workspace.
fn section(text: &mut Text, title: &str, rows: Vec<String>, total: usize, budget: usize, rest: &str) {
    if rows.is_empty() {
        return;
    }
    text.line(format_args!("{title}:"));
    let width = (budget / rows.len()).max(130) - 3;
    let (mut left, mut shown) = (budget, 0);
    for row in rows.iter().map(|row| brief(&visible(row), width)) {
        let Some(still_left) = left.checked_sub(row.chars().count() + 3) else { break };
        text.line(format_args!("- {row}"));
        (left, shown) = (still_left, shown + 1);
    }
    if total > shown {
        text.line(format_args!("- {} more: {rest}", total - shown));
    }
}

impl Render for Context {
    fn render(&self, text: &mut Text) {
        let Self { workspace, agent, .. } = self;
        let short = |name: &str| brief(&visible(name), 60);
        text.line(format_args!(
            "You are {} ({}) in workspace {}.",
            short(&agent.name),
            agent.id,
            short(&workspace.name)
        ));
        if !self.rules.is_empty() {
            text.line("Rules:");
            self.rules.iter().for_each(|rule| text.line(format_args!("- {rule}")));
        }
        section(text, "Notes", self.notes.clone(), self.notes.len(), 800, "dench context --json");

        let about = |approvals: &[Approval], row: fn(&Approval) -> String| {
            approvals.iter().map(row).collect::<Vec<_>>()
        };
        let questions = about(&self.questions, |asked| {
            format!("{}: {}", asked.id, asked.question.as_deref().unwrap_or_default())
        });
        section(text, "The human asks", questions, self.questions.len(), 330, "dench approvals --mine");
        let decisions = about(&self.decisions, |Approval { id, status, title, note, .. }| {
            format!(
                "{id} {status}: {}{}",
                brief(title, 60),
                note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default()
            )
        });
        section(text, "Decided", decisions, self.decisions.len(), 390, "dench approvals --mine");
        let handoffs = self
            .handoffs
            .iter()
            .map(|to_me| format!("{} from {}: {}", to_me.task_id, to_me.from, to_me.note));
        section(text, "Handed to you", handoffs.collect(), self.handoffs.len(), 330, "dench tasks --mine");
        let assigned = self.assigned_tasks.iter().map(tasks::row).collect();
        section(text, "Your tasks", assigned, self.assigned_task_count, 520, "dench tasks --mine");
        let pending = about(&self.pending_approvals, |pending| format!("{}: {}", pending.id, pending.title));
        section(
            text,
            "Waiting for approval",
            pending,
            self.pending_approval_count,
            260,
            "dench approvals --mine",
        );

        text.line(format_args!("Open tasks: {}", self.open_task_count));
        let apps = brief(&self.connected_apps.join(", "), 200);
        text.line(format_args!("Connected apps: {}", if apps.is_empty() { "none" } else { &apps }));
        text.line(format_args!("The human decides at {}", self.approvals_url));
        text.line("Next:");
        self.next_commands.iter().for_each(|command| text.line(format_args!("  {command}")));
    }
}

impl Render for WorkspaceStatus {
    fn render(&self, text: &mut Text) {
        let Self { workspace, agent, .. } = self;
        text.line(format_args!(
            "Workspace: {} ({}), with {}",
            workspace.name,
            workspace.slug,
            counted(self.agent_count, "agent")
        ));
        text.line(format_args!("Agent: {} ({}, {})", agent.name, agent.id, agent.kind));
        let counts = self.task_counts.iter().filter(|(_, count)| **count > 0);
        let counts = counts.map(|(status, count)| format!("{count} {status}")).collect::<Vec<_>>().join(", ");
        text.line(format_args!("Tasks: {}", if counts.is_empty() { "none" } else { &counts }));
        self.assigned_tasks.iter().for_each(|task| text.field("Yours", Some(tasks::row(task))));
        text.line(format_args!("Pending approvals: {}", self.pending_approval_count));
        text.line(format_args!("Needs approval: {}", self.requires_approval_for.join("; ")));
    }
}
