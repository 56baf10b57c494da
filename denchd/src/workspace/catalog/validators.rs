//! Checks arguments against a tool's schema.

use std::num::NonZeroUsize;
use std::sync::Arc;

use jsonschema::Validator;
use lru::LruCache;
use parking_lot::Mutex;
use proto::text::brief;
use proto::tools::Outline;
use proto::{Error, Result};
use serde::de::IgnoredAny;

use super::StoredTool;
use crate::rules::arguments::Arguments;

const COMPILED_SCHEMAS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// By definition. A schema that does not compile has no validator, and checks nothing.
pub struct Validators(Mutex<LruCache<String, Option<Arc<Validator>>>>);

impl Default for Validators {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(COMPILED_SCHEMAS)))
    }
}

impl Validators {
    pub fn check_arguments(&self, tool: &StoredTool, arguments: &Arguments) -> Result<()> {
        let compile =
            || jsonschema::validator_for(&serde_json::from_str(&tool.schema).ok()?).ok().map(Arc::new);
        let validator = self.0.lock().get_or_insert_ref(&tool.definition, compile).clone();
        let Some(Err(problem)) = validator.as_ref().map(|validator| validator.validate(arguments.value()))
        else {
            return Ok(());
        };
        let field = problem.instance_path().as_str().trim_start_matches('/');
        let place = if field.is_empty() { String::new() } else { format!(" at \"{field}\"") };
        // Masked, since the value may be large or secret.
        let problem = brief(&problem.masked().to_string(), 500);
        let mut error = Error::invalid(format!("The arguments do not fit {}{place}: {problem}.", tool.slug));
        // The validator stops at the first, and each further one would cost the agent another call.
        let mut missing = Outline::<IgnoredAny>::of(&tool.schema).required;
        missing.retain(|name| arguments.value().get(name).is_none());
        if missing.len() > 1 {
            error = error.next(format!("Give all of: {}.", brief(&missing.join(", "), 500)));
        }
        Err(error.next(format!("See what it takes with `dench tool show {}`.", tool.slug)))
    }
}
