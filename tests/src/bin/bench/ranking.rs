//! How often tool search puts a right tool first. It needs a real catalog, which `docs/search.md` describes.

use dench_tests::{Agent, text};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::measure::row;
use crate::search::{Catalog, Mode, add};

pub const HELD_OUT: &str = include_str!("../../../data/search-held-out.jsonl");
const TUNING: &str = include_str!("../../../data/search-tuning.jsonl");
const IDIOMATIC_HELD_OUT: &str = include_str!("../../../data/search-idiomatic-held-out.jsonl");
const IDIOMATIC_TUNING: &str = include_str!("../../../data/search-idiomatic-tuning.jsonl");

pub const MAIN_TOOLKITS: [&str; 16] = [
    "asana",
    "clickup",
    "github",
    "gmail",
    "googlecalendar",
    "googledrive",
    "googlesheets",
    "hubspot",
    "linear",
    "linkedin",
    "monday",
    "notion",
    "posthog",
    "salesforce",
    "slack",
    "stripe",
];

#[derive(Deserialize)]
pub struct Case {
    pub query: String,
    /// Any of these is a right answer.
    relevant: Vec<String>,
}

#[derive(Deserialize)]
struct Listed {
    slug: String,
    toolkit: String,
    description: String,
    input_parameters: Value,
}

pub fn queries(lines: &str) -> Vec<Case> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn file_named_by(variable: &str) -> Option<String> {
    Some(std::fs::read_to_string(std::env::var_os(variable)?).expect(variable))
}

pub fn real_catalog() -> Option<Catalog> {
    let mut catalog = Catalog::new();
    for line in file_named_by("DENCH_BENCH_CATALOG")?.lines() {
        let Listed { slug, toolkit, description, input_parameters } = serde_json::from_str(line).unwrap();
        let name = slug[toolkit.len() + 1..].to_lowercase();
        let tool = json!({ "name": name, "description": description, "inputSchema": input_parameters });
        catalog.entry(toolkit).or_default().push(tool);
    }
    Some(catalog)
}

pub fn run() {
    let Some(catalog) = real_catalog() else {
        return eprintln!("DENCH_BENCH_CATALOG is not set, so the ranking rows are left out.");
    };
    let (main, others): (Catalog, Catalog) =
        catalog.into_iter().partition(|(toolkit, _)| MAIN_TOOLKITS.contains(&toolkit.as_str()));
    let mut sets = vec![
        ("Tuning", queries(TUNING)),
        ("Held-out", queries(HELD_OUT)),
        ("Idiomatic tuning", queries(IDIOMATIC_TUNING)),
        ("Idiomatic held-out", queries(IDIOMATIC_HELD_OUT)),
    ];
    sets.extend(file_named_by("DENCH_BENCH_QUERIES").map(|lines| ("Given", queries(&lines))));

    for (mode, target) in [(Mode::Words, [0.58, 0.80, 0.67]), (Mode::Model, [0.68, 0.88, 0.76])] {
        let world = mode.world();
        let agent = world.agent("bench");
        for (toolkits, label, target) in
            [(&main, "main toolkits", Some(target)), (&others, "other toolkits", None)]
        {
            add(&world, toolkits, "");
            mode.make_ready(&agent);
            for (set, cases) in &sets {
                let is_here = |case: &&Case| is_for_main_toolkit(case) == target.is_some();
                let ranks: Vec<_> = cases.iter().filter(is_here).map(|case| rank(&agent, case)).collect();
                report(&format!("{set} queries for {label}, {}", mode.name()), &ranks, target);
            }
        }
    }
}

fn is_for_main_toolkit(case: &Case) -> bool {
    let slug = case.relevant[0].to_lowercase();
    slug.split_once('_').is_some_and(|(toolkit, _)| MAIN_TOOLKITS.contains(&toolkit))
}

/// Where the first right tool is among the top ten, from 1.
fn rank(agent: &Agent, case: &Case) -> Option<usize> {
    let rows = agent.run("tool search --limit 10 --").arg(&case.query).list();
    rows.iter().position(|row| case.relevant.contains(&text(&row["slug"]))).map(|place| place + 1)
}

fn report(what: &str, ranks: &[Option<usize>], target: Option<[f64; 3]>) {
    if ranks.is_empty() {
        return;
    }
    let mean = |worth: fn(usize) -> f64| {
        ranks.iter().flatten().copied().map(worth).sum::<f64>() / ranks.len() as f64
    };
    let scores = [
        mean(|rank| f64::from(rank == 1)),
        mean(|rank| f64::from(rank <= 5)),
        mean(|rank| 1.0 / rank as f64),
    ];
    let show =
        |[first, top_five, mrr]: [f64; 3]| format!("hit@1 {first:.3}, hit@5 {top_five:.3}, MRR {mrr:.3}");
    let target =
        target.map(|target| (show(target), scores.iter().zip(target).all(|(score, least)| *score >= least)));
    row(&format!("{what} ({})", ranks.len()), show(scores), target);
}
