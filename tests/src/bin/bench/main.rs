//! The benchmark: `cargo build --release --workspace && target/release/bench [SECTION…]`.
//!
//! It prints Markdown. A row that needs a program which is not on the PATH says so and is left out.

mod board;
mod commands;
mod hook;
mod interfaces;
mod large;
mod mcp;
mod measure;
mod pages;
mod ranking;
mod search;
mod team;
mod tools;

const SECTIONS: &[(&str, fn())] = &[
    ("commands", commands::run),
    ("hook", hook::run),
    ("tools", tools::run),
    ("search", search::run),
    ("ranking", ranking::run),
    ("board", board::run),
    ("large", large::run),
    ("team", team::run),
];

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    let names: Vec<_> = SECTIONS.iter().map(|(name, _)| *name).collect();
    if cfg!(debug_assertions) || chosen.iter().any(|name| !names.contains(&name.as_str())) {
        eprintln!("Build with --release, and name any of: {}.", names.join(", "));
        std::process::exit(2);
    }
    for (name, run) in
        SECTIONS.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|chosen| chosen == name))
    {
        println!("\n### {name}");
        measure::heading(&["What", "Measured", "Target", ""]);
        run();
    }
}
