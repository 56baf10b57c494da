//! Where a command's own words and variables point it.

use super::hosts;
use crate::rules::shell::command::{Command, assignment, listed, name_parts};

pub const LIVE: &str = "prod production prd staging live mainnet";
const DATABASE_SCHEMES: &str =
    "postgres postgresql mysql mysql2 mariadb mongodb redis rediss sqlserver libsql";

/// Whether a word of it is `prod`, `--prod`, `@prod`, `--env=prod` or the like.
pub fn names_production(command: &Command) -> bool {
    command.args.iter().any(|arg| listed(LIVE, arg.rsplit(['=', '-', '@']).next().unwrap_or(arg)))
}

/// Whether it is aimed at production or at a server on another machine.
pub fn is_outside(command: &Command) -> bool {
    let env = command.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let args = command.args.iter().enumerate().flat_map(|(at, arg)| {
        let option = at.checked_sub(1).map_or("", |before| command.args[before].as_str());
        // Also finds `host=…` inside a connection string.
        let inside = arg.split(' ').filter_map(|word| assignment(word).filter(|(name, _)| *name == "host"));
        let pair = arg.split_once('=').filter(|(name, _)| !name.contains([' ', ':']));
        inside.chain([pair.unwrap_or((if option.starts_with('-') { option } else { "" }, arg))])
    });
    command.setting.remote || env.chain(args).any(|(name, value)| points_outside(name, value))
}

fn points_outside(name: &str, value: &str) -> bool {
    let named = |words| name_parts(name).any(|part| listed(words, &part));
    let is_live = || name_parts(value).any(|part| listed(LIVE, &part));
    let scheme = value.split_once("://").map_or("", |(scheme, _)| scheme);
    if name_parts(scheme).any(|part| listed(DATABASE_SCHEMES, &part))
        || named("host pghost")
        || name == "-h"
        || listed("--endpoint --endpoints --server --bootstrap-server", name)
            && value.contains(['.', ':', '$'])
    {
        hosts::is_outside(value)
    } else if named("url uri dsn") && (name.starts_with('-') || named("database db pg postgres mysql mongo"))
        || name.is_empty() && is_address(value)
    {
        value.starts_with('$') && hosts::is_outside(value)
    } else {
        (named("env environment settings stage target service pgservice config")
            || name == "-e" && !value.contains(' '))
            && is_live()
    }
}

/// Whether an unknown variable is named like a server's address, rather than like a database on this one.
pub fn is_address(variable: &str) -> bool {
    variable.starts_with("$(")
        || name_parts(variable).any(|part| listed("url uri dsn conn connection prod production", &part))
}
