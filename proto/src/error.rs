//! The one error type: a code for programs, a cause for people, and what to do next.

use std::fmt;

named_enum! {
    pub enum Code {
        LoginRequired = "login_required",
        LoginRejected = "login_rejected",
        LoginTimeout = "login_timeout",
        SessionAmbiguous = "session_ambiguous",
        AgentSessionInvalid = "agent_session_invalid",
        InvalidSessionKey = "invalid_session_key",
        Unauthorized = "unauthorized",
        PasswordRequired = "password_required",
        NotFound = "not_found",
        InvalidArguments = "invalid_arguments",
        TooLarge = "too_large",
        RateLimited = "rate_limited",
        AlreadyClaimed = "already_claimed",
        ClaimLost = "claim_lost",
        TaskBlocked = "task_blocked",
        NoReadyTask = "no_ready_task",
        DependencyCycle = "dependency_cycle",
        AlreadyDecided = "already_decided",
        ApprovalMismatch = "approval_mismatch",
        ApprovalUsed = "approval_used",
        ApprovalRejected = "approval_rejected",
        ApprovalExpired = "approval_expired",
        DeniedByPolicy = "denied_by_policy",
        NotConnected = "not_connected",
        AccountAmbiguous = "account_ambiguous",
        MissingGatewayApiKey = "missing_gateway_api_key",
        InvalidGatewayApiKey = "invalid_gateway_api_key",
        ToolFailed = "tool_failed",
        OutcomeUnknown = "outcome_unknown",
        HostUnreachable = "host_unreachable",
        HostIncompatible = "host_incompatible",
        DaemonUnavailable = "daemon_unavailable",
        InvalidConfig = "invalid_config",
        LogDamaged = "log_damaged",
        StorageFailed = "storage_failed",
        Internal = "internal",
    }
}

impl Code {
    /// The advice given when the place that failed has none of its own.
    fn usual_advice(self) -> &'static str {
        match self {
            Self::LoginRequired | Self::LoginTimeout | Self::AgentSessionInvalid => {
                "Run `dench onboard` and ask the human to approve the link."
            }
            Self::LoginRejected => "Ask the human why, before running `dench login` again.",
            Self::SessionAmbiguous => {
                "Run `dench sessions --json`, then `dench use <session-key-or-workspace-slug>`."
            }
            Self::InvalidSessionKey => {
                "Choose a plain name such as billing-agent, or select a session with `dench use`."
            }
            Self::Unauthorized => "Ask an admin of the workspace to do this.",
            Self::PasswordRequired => "Enter your password again.",
            Self::NotFound => "Check the id or name, and that this is the right workspace (`dench status`).",
            Self::InvalidArguments => "Correct the input and try again; `--help` describes each command.",
            Self::TooLarge => "Shorten it, or put it in a file and refer to that.",
            Self::RateLimited => "Wait a little, then try again.",
            Self::AlreadyClaimed | Self::ClaimLost | Self::TaskBlocked => {
                "Take other work with `dench claim --next`."
            }
            Self::NoReadyTask => "See what is held or blocked with `dench tasks`.",
            Self::DependencyCycle => "Drop one link with `dench task depends-on ID PREREQUISITE --remove`.",
            Self::AlreadyDecided => "Nothing more is needed; the first decision stands.",
            Self::ApprovalMismatch | Self::ApprovalUsed | Self::ApprovalExpired => {
                "Run the call again without --approval to ask for a new approval."
            }
            Self::ApprovalRejected | Self::DeniedByPolicy => "Do not retry. Ask the human how to go on.",
            Self::NotConnected => "See what is connected with `dench apps`.",
            Self::AccountAmbiguous => "Pass --account with an id from `dench apps`.",
            Self::MissingGatewayApiKey | Self::InvalidGatewayApiKey => {
                "Do not retry. Ask a workspace admin to run `dench admin gateway set`."
            }
            Self::ToolFailed => "Check the arguments against `dench tool show SLUG`.",
            Self::OutcomeUnknown => "Check whether it happened before you repeat it.",
            Self::HostUnreachable => "Check the network and the host's address, then try again.",
            Self::HostIncompatible => {
                "Name a host that runs the same release of `denchd serve`, or use `--host local`."
            }
            Self::InvalidConfig => "Repair the file or move it away; it was left untouched.",
            Self::LogDamaged => "Tell the workspace's owner, and compare with a backup.",
            Self::StorageFailed => "Free some disk space, check that DENCH_HOME is writable, and try again.",
            Self::DaemonUnavailable | Self::Internal => "Run `dench doctor`, and read `dench daemon logs`.",
        }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Error {
    pub code: Code,
    #[serde(rename = "error")]
    pub message: String,
    #[serde(default)]
    next_actions: Vec<String>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), next_actions: Vec::new() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArguments, message)
    }

    pub fn not_found(what: &str, id: &str) -> Self {
        Self::new(Code::NotFound, format!("There is no {what} \"{}\".", crate::text::brief(id, 80)))
    }

    /// `which` says what has which version.
    pub fn versions_differ(which: String) -> Self {
        Self::new(Code::DaemonUnavailable, which)
            .next("Install the same version of both, then run `dench daemon restart`.")
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(Code::Internal, cause.to_string())
    }

    /// Adds a next step, in place of the code's usual one.
    pub fn next(mut self, action: impl Into<String>) -> Self {
        self.next_actions.push(action.into());
        self
    }

    pub fn next_actions(&self) -> Vec<&str> {
        if self.next_actions.is_empty() {
            return vec![self.code.usual_advice()];
        }
        self.next_actions.iter().map(String::as_str).collect()
    }
}

impl serde::Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut fields = serializer.serialize_struct("Error", 4)?;
        fields.serialize_field("ok", &false)?;
        fields.serialize_field("code", &self.code)?;
        fields.serialize_field("error", &self.message)?;
        fields.serialize_field("nextActions", &self.next_actions())?;
        fields.end()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
