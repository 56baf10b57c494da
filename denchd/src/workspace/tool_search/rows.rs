//! Compact rows: just enough of a tool for the next command to be `tool run`.

use proto::text::brief;
use proto::tools::{Outline, Tool};
use proto::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::search;

const DESCRIPTION_LENGTH: usize = 100;

#[derive(Default, Deserialize, Serialize)]
struct Property {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<Box<RawValue>>,
}

/// Cuts the description to its first sentence, and the schema to the required arguments and their types.
pub fn compact(tool: Tool) -> Result<Tool> {
    let Outline { required, properties } = tool.outline::<Box<RawValue>>();
    let properties = (properties.into_iter().filter(|(name, _)| required.contains(name)))
        .map(|(name, schema)| (name, serde_json::from_str::<Property>(schema.get()).unwrap_or_default()))
        .collect();
    let input_schema = to_raw_value(&Outline { required, properties }).map_err(Error::internal)?;
    Ok(Tool {
        description: brief(search::summary(&tool.description), DESCRIPTION_LENGTH),
        input_schema,
        ..tool
    })
}
