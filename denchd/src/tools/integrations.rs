//! The listed integrations, and how each can be reached without the gateway.

pub struct Integration {
    /// The gateway's name for it, where it has one.
    pub toolkit: &'static str,
    pub title: &'static str,
    pub route: Route,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// The vendor's MCP server, which registers Dench as a client by itself.
    SignIn(&'static str),
    /// The vendor's MCP server, for which the human first makes an OAuth app or a token there.
    OwnCredentials(&'static str),
    Vault,
    AppleNotes,
    GatewayOnly,
}

const fn listed(toolkit: &'static str, title: &'static str, route: Route) -> Integration {
    Integration { toolkit, title, route }
}

pub const LISTED: [Integration; 18] = {
    use Route::*;
    [
        listed("apple_notes", "Apple Notes", AppleNotes),
        listed("asana", "Asana", OwnCredentials("https://mcp.asana.com/v2/mcp")),
        listed("clickup", "ClickUp", SignIn("https://mcp.clickup.com/mcp")),
        listed("github", "GitHub", OwnCredentials("https://api.githubcopilot.com/mcp/")),
        listed("gmail", "Gmail", OwnCredentials("https://gmailmcp.googleapis.com/mcp/v1")),
        listed(
            "googlecalendar",
            "Google Calendar",
            OwnCredentials("https://calendarmcp.googleapis.com/mcp/v1"),
        ),
        listed("googledrive", "Google Drive", OwnCredentials("https://drivemcp.googleapis.com/mcp/v1")),
        listed("googlesheets", "Google Sheets", OwnCredentials("https://sheetsmcp.googleapis.com/mcp/v1")),
        listed("hubspot", "HubSpot", OwnCredentials("https://mcp.hubspot.com")),
        listed("linear", "Linear", SignIn("https://mcp.linear.app/mcp")),
        listed("linkedin", "LinkedIn", GatewayOnly),
        listed("monday", "Monday", SignIn("https://mcp.monday.com/mcp")),
        listed("notion", "Notion", SignIn("https://mcp.notion.com/mcp")),
        listed("obsidian", "Obsidian", Vault),
        listed("posthog", "PostHog", SignIn("https://mcp.posthog.com/mcp")),
        listed(
            "salesforce",
            "Salesforce",
            OwnCredentials("https://api.salesforce.com/platform/mcp/v1/platform/sobject-all"),
        ),
        listed("slack", "Slack", OwnCredentials("https://mcp.slack.com/mcp")),
        listed("stripe", "Stripe", SignIn("https://mcp.stripe.com")),
    ]
};

impl Integration {
    pub fn is_built_in(&self) -> bool {
        matches!(self.route, Route::Vault | Route::AppleNotes)
    }
}

/// `google_drive` and `googledrive` are one integration.
pub fn find(toolkit: &str) -> Option<&'static Integration> {
    LISTED.iter().find(|listed| listed.toolkit.replace('_', "") == toolkit.replace('_', ""))
}

/// A toolkit's name as people write it.
pub fn title(toolkit: &str) -> &str {
    find(toolkit).map_or(toolkit, |listed| listed.title)
}
