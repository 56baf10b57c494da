//! Loads `rules.txt`. A program's patterns are compiled when it is first seen, so an idle daemon holds few.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use super::pattern::Pattern;
use crate::rules::shell::Trigger;
use crate::rules::shell::command::Command;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Asks(Trigger),
    Migration,
    Harmless,
    Reads,
    Utility,
}

struct Rule {
    section: Section,
    line: &'static str,
    pattern: OnceLock<Pattern>,
}

#[derive(Default)]
struct Table {
    /// The named lists of choices, such as `<change>`.
    lists: HashMap<&'static str, Vec<&'static str>>,
    rules: Vec<Rule>,
    by_program: HashMap<&'static str, Vec<usize>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| Table::parse(include_str!("rules.txt")));

/// The sections that have a rule matching `command`, in the file's order.
pub fn sections(command: &Command) -> Vec<Section> {
    let rules =
        TABLE.by_program.get(command.program.as_str()).into_iter().flatten().map(|&at| &TABLE.rules[at]);
    let matches = |rule: &&Rule| rule.pattern.get_or_init(|| TABLE.compile(rule.line)).matches(command);
    rules.filter(matches).map(|rule| rule.section).collect()
}

pub fn mentions(program: &str) -> bool {
    TABLE.by_program.contains_key(program)
}

impl Table {
    fn parse(text: &'static str) -> Self {
        let mut table = Self::default();
        let mut section = Section::Harmless;
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some((name, choices)) = line.split_once(" += ") {
                table.lists.entry(name).or_default().push(choices);
            } else if line.starts_with('[') {
                section = Section::named(line);
            } else {
                for program in line.split(' ').take(1).flat_map(|programs| programs.split('|')) {
                    table.by_program.entry(program).or_default().push(table.rules.len());
                }
                table.rules.push(Rule { section, line, pattern: OnceLock::new() });
            }
        }
        table
    }

    fn compile(&self, line: &str) -> Pattern {
        let expanded =
            self.lists.iter().fold(line.to_owned(), |line, (name, list)| line.replace(name, &list.join("|")));
        Pattern::new(&expanded)
    }
}

impl Section {
    fn named(heading: &str) -> Self {
        match heading {
            "[merge]" => Self::Asks(Trigger::Merge),
            "[history]" => Self::Asks(Trigger::History),
            "[publish]" => Self::Asks(Trigger::Publish),
            "[deploy]" => Self::Asks(Trigger::Deploy),
            "[infrastructure]" => Self::Asks(Trigger::Infrastructure),
            "[spend]" => Self::Asks(Trigger::Spend),
            "[message]" => Self::Asks(Trigger::Message),
            "[data]" => Self::Asks(Trigger::Data),
            "[remote shell]" => Self::Asks(Trigger::RemoteShell),
            "[migration]" => Self::Migration,
            "[harmless]" => Self::Harmless,
            "[reads]" => Self::Reads,
            "[utilities]" => Self::Utility,
            _ => panic!("rules.txt has an unknown section {heading}"),
        }
    }
}

#[test]
fn every_named_list_is_defined() {
    for rule in &TABLE.rules {
        for name in rule.line.split([' ', '|', '!']).filter(|word| word.starts_with('<')) {
            assert!(TABLE.lists.contains_key(name), "{name} in: {}", rule.line);
        }
    }
}
