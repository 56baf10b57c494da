use proto::inbox::{Decided, InboxItem, LoginRequest};

use super::approvals;
use crate::output::{Render, Text};

fn row(item: &InboxItem) -> String {
    match item {
        InboxItem::Login(LoginRequest { id, name, kind, code, status, resumes, .. }) => {
            let resumes =
                resumes.as_ref().map(|agent| format!(", taking over from {agent}")).unwrap_or_default();
            format!("{id} [{status} login] {name} ({kind}), showing the code {code}{resumes}")
        }
        InboxItem::Approval(request) => {
            let code =
                request.code.as_ref().map(|code| format!(" (one-time code {code})")).unwrap_or_default();
            approvals::row(&request.approval) + &code
        }
    }
}

impl Render for Vec<InboxItem> {
    fn render(&self, text: &mut Text) {
        text.rows(self, "Nothing is waiting for you.", row);
    }
}

impl Render for InboxItem {
    fn render(&self, text: &mut Text) {
        let Self::Approval(request) = self else { return text.line(row(self)) };
        let approval = &request.approval;
        approval.render(text);
        text.field("Why it asks", approval.why.as_ref());
        text.field("Account", request.account_name.as_ref().or(approval.account.as_ref()));
        text.field("Arguments", approval.arguments.as_ref().map(|arguments| format!("{arguments:#}")));
        text.field("One-time code", request.code.as_ref());
    }
}

impl Render for Vec<Decided> {
    fn render(&self, text: &mut Text) {
        self.iter().for_each(|decided| text.line(format_args!("{} {}", decided.id, decided.status)));
    }
}
