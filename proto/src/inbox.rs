//! What waits for a human, and their decisions.

use jiff::{SignedDuration, Timestamp};

use crate::agents::Trust;
use crate::approvals::{Approval, Status};
use crate::{Done, input};

operations! {
    read "admin/inbox": GetInbox => Vec<InboxItem>;
    read "admin/show": ShowRequest => InboxItem;
    write "admin/approve": Approve => Vec<Decided>;
    write "admin/reject": Reject => Vec<Decided>;
    write "admin/ask": Ask => Done;
    read "admin/grant/list": ListGrants => Vec<Grant>;
    write "admin/grant/revoke": RevokeGrant => Done;
}

requests! {
    pub struct GetInbox {}

    pub struct ShowRequest {
        /// A login or an approval
        pub id: String,
    }

    pub struct Approve {
        /// Logins or approvals. If one cannot be decided, none is
        #[arg(value_name = "ID", required = true)]
        pub ids: Vec<String>,
        /// For a login: accept this agent's report of your yes in chat, up to this risk
        #[arg(long, value_name = "RISK")]
        pub trust_chat: Option<Trust>,
        /// For a tool call: also allow that tool, agent and account for this long, such as 1h
        #[arg(long = "for", value_name = "DURATION", value_parser = input::duration)]
        #[schemars(with = "Option<String>")]
        pub grant_for: Option<SignedDuration>,
    }

    pub struct Reject {
        /// Logins or approvals. If one cannot be decided, none is
        #[arg(value_name = "ID", required = true)]
        pub ids: Vec<String>,
        /// What to tell the agent
        #[arg(long, allow_hyphen_values = true)]
        pub reason: Option<String>,
    }

    pub struct Ask {
        /// The approval's id
        pub id: String,
        /// Your question for the agent
        #[arg(allow_hyphen_values = true)]
        pub text: String,
    }

    pub struct ListGrants {}

    pub struct RevokeGrant {
        /// The grant's id
        pub id: String,
    }
}

messages! {
    #[serde(tag = "type")]
    pub enum InboxItem {
        Login(LoginRequest),
        Approval(Box<ApprovalRequest>),
    }

    pub struct ApprovalRequest {
        #[serde(flatten)]
        pub approval: Approval,
        /// The one-time code, while the approval is pending and the code is not void.
        pub code: Option<String>,
        /// The account as a person knows it, while it is connected.
        pub account_name: Option<String>,
    }

    pub struct LoginRequest {
        pub id: String,
        pub name: String,
        pub kind: String,
        /// The same code that the agent's terminal shows.
        pub code: String,
        pub status: Status,
        pub created_at: Timestamp,
        /// The agent whose identity and tasks this login takes over, if it has logged in before.
        pub resumes: Option<String>,
    }

    pub struct Decided {
        pub id: String,
        pub status: Status,
    }

    pub struct Grant {
        pub id: String,
        pub agent_id: String,
        pub agent_name: String,
        pub slug: String,
        pub account: String,
        pub granted_by: String,
        pub expires_at: Timestamp,
    }
}

impl InboxItem {
    pub fn id(&self) -> &str {
        match self {
            Self::Login(login) => &login.id,
            Self::Approval(request) => &request.approval.id,
        }
    }
}
