//! Makes the manual from the two programs' own definitions. It is an example, so that neither of them
//! carries any of this.
//!
//! With no argument it rewrites `docs/cli.md`; given a folder, it writes the man pages there.

use clap::{Arg, Command, CommandFactory};

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/cli.md");

const PREFACE: &str = "# Commands

Every command and flag of `dench`, and at the end [those of `denchd`](#denchd). [Conventions](conventions.md)
has what holds for all of them. This page is generated: `cargo run --example manual` rewrites it.
";

fn programs() -> [Command; 2] {
    [dench::commands::Arguments::command(), denchd::Arguments::command()]
}

fn main() -> std::io::Result<()> {
    match std::env::args_os().nth(1) {
        Some(folder) => {
            programs().into_iter().try_for_each(|program| clap_mangen::generate_to(program, &folder))
        }
        None => std::fs::write(REFERENCE, reference()),
    }
}

fn reference() -> String {
    programs().into_iter().fold(PREFACE.to_owned(), |text, program| {
        let mut program = program.disable_help_subcommand(true);
        program.build();
        text + &section(&program, None)
    })
}

fn section(command: &Command, parent: Option<&Command>) -> String {
    let name = command.get_bin_name().unwrap_or(command.get_name());
    let level = if name.split(' ').count() > 2 { "###" } else { "##" };
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default();
    let mut text = format!("\n{level} {name}\n\n{}.", about.trim_end_matches('.'));
    let aliases: Vec<_> = command.get_visible_aliases().collect();
    if !aliases.is_empty() {
        text += &format!(" Also `{}`.", aliases.join("` and `"));
    }
    let usage = command.clone().render_usage().to_string();
    let usage: Vec<_> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
    text += &format!("\n\n```\n{}\n```\n", usage.join("\n"));

    let is_inherited = |argument: &Arg| {
        argument.is_global_set()
            && parent.is_some_and(|parent| parent.get_arguments().any(|own| own == argument))
    };
    let shown =
        |argument: &&Arg| !argument.is_hide_set() && argument.get_id() != "help" && !is_inherited(argument);
    let rows: String = command.get_arguments().filter(shown).map(row).collect();
    if !rows.is_empty() {
        text += &format!("\n| Argument | Meaning |\n|---|---|\n{rows}");
    }
    let children = command.get_subcommands().filter(|child| !child.is_hide_set());
    children.fold(text, |text, child| text + &section(child, Some(command)))
}

fn row(argument: &Arg) -> String {
    let mut meaning = argument.get_help().map(ToString::to_string).unwrap_or_default();
    if argument.get_action().takes_values() {
        let values: Vec<_> =
            argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
        if !values.is_empty() {
            meaning += &format!(" [one of: {}]", values.join(", "));
        }
        if let [default] = argument.get_default_values() {
            meaning += &format!(" [default: {}]", default.display());
        }
    }
    let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    format!("| `{short}{argument}` | {} |\n", meaning.replace('|', "\\|"))
}

#[test]
fn the_reference_is_current() {
    let saved = std::fs::read_to_string(REFERENCE).unwrap();
    assert!(saved == reference(), "docs/cli.md is out of date: run `cargo run --example manual`");
}
