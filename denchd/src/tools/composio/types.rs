//! The parts of Composio's replies that Dench reads. An account's tokens are not among them.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::rules::effect::Hints;
use crate::tools::Definition;

#[derive(Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

#[derive(Deserialize)]
pub struct Slug {
    pub slug: String,
}

#[derive(Deserialize)]
pub struct Toolkit {
    pub composio_managed_auth_schemes: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Tool {
    slug: String,
    pub toolkit: Slug,
    description: Option<String>,
    input_parameters: Option<Box<RawValue>>,
    tags: Option<Vec<String>>,
    version: Option<String>,
    is_deprecated: Option<bool>,
    pub no_auth: Option<bool>,
}

impl From<Tool> for Definition {
    fn from(tool: Tool) -> Self {
        let tagged = |name: &str| tool.tags.iter().flatten().any(|tag| tag == name);
        let hints = Hints {
            read_only: tagged("readOnlyHint"),
            writes: tagged("createHint") || tagged("updateHint") || tagged("writeOnlyHint"),
            destructive: tagged("destructiveHint"),
        };
        Self {
            name: tool.slug,
            description: tool.description.unwrap_or_default(),
            schema: tool.input_parameters.map_or_else(|| "{}".into(), |schema| schema.get().into()),
            hints,
            version: Some(tool.version.unwrap_or_else(|| "latest".into())),
            deprecated: tool.is_deprecated == Some(true),
        }
    }
}

#[derive(Deserialize)]
pub struct Account {
    pub id: String,
    pub toolkit: Slug,
    pub alias: Option<String>,
    status: String,
    is_disabled: Option<bool>,
}

impl Account {
    pub fn status(&self) -> &str {
        if self.is_disabled == Some(true) { "INACTIVE" } else { &self.status }
    }
}

#[derive(Deserialize)]
pub struct AuthConfig {
    pub id: String,
    pub status: Option<String>,
}

#[derive(Deserialize)]
pub struct NewAuthConfig {
    pub auth_config: AuthConfig,
}

#[derive(Deserialize)]
pub struct Link {
    pub redirect_url: String,
    pub connected_account_id: String,
}

#[derive(Deserialize)]
pub struct Execution {
    pub successful: bool,
    #[serde(default)]
    pub data: Value,
    #[serde(default)]
    pub error: Value,
}
