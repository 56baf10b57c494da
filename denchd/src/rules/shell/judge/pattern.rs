//! The patterns of `rules.txt` and of the owner. The head of that file describes them.

use wildmatch::WildMatch;

use crate::rules::shell::command::{Command, assignment, listed, program_name};

/// Options that take a value in every program that has them, so the word after one is never a subcommand.
const ALWAYS_VALUED: &str = "--namespace --context --filter --profile --project --name --message --app --query \
    --cwd --scope --target --region --configuration --subscription --resource-group";
const NEVER_VALUED: &str = "-- --debug --verbose --quiet --yes --force";

pub struct Pattern {
    programs: Vec<String>,
    steps: Vec<Step>,
    conditions: Vec<Condition>,
}

enum Step {
    Word(Vec<WildMatch>),
    AnyWords,
    End,
}

struct Condition {
    choices: Vec<Mark>,
    wanted: bool,
}

enum Mark {
    Option(WildMatch),
    OptionValue(String, WildMatch),
    Variable(String, WildMatch),
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let mut words = text.split_whitespace();
        let programs = words.next().unwrap_or_default().split('|').map(program_name).collect();
        let (mut steps, mut conditions) = (Vec::new(), Vec::new());
        for word in words {
            let marks = word.strip_prefix('!').unwrap_or(word);
            if marks.starts_with('-') || assignment(marks).is_some() {
                conditions.push(Condition {
                    choices: marks.split('|').map(Mark::new).collect(),
                    wanted: marks == word,
                });
            } else {
                steps.push(match word {
                    "..." => Step::AnyWords,
                    "$" => Step::End,
                    _ => Step::Word(word.split('|').map(WildMatch::new).collect()),
                });
            }
        }
        Self { programs, steps, conditions }
    }

    pub fn matches(&self, command: &Command) -> bool {
        let names_it = |name: &String| {
            *name == command.program || name.contains('*') && WildMatch::new(name).matches(&command.program)
        };
        let holds = |condition: &Condition| {
            condition.choices.iter().any(|mark| mark.is_on(command)) == condition.wanted
        };
        self.programs.iter().any(names_it)
            && self.operands_match(&command.args)
            && self.conditions.iter().all(holds)
    }

    /// Which options take a value is not known, so a word after an option is tried both as that
    /// option's value and as an operand. `reached[n]` says that some reading has matched `n` steps.
    fn operands_match(&self, args: &[String]) -> bool {
        let last = self.steps.len();
        let mut reached = vec![false; last + 1];
        reached[0] = true;
        let mut previous = "";
        for arg in args {
            let option = std::mem::replace(&mut previous, arg);
            if arg.starts_with(['-', '+']) || listed(ALWAYS_VALUED, option) {
                continue;
            }
            let may_be_value = option.starts_with('-')
                && !option.contains('=')
                && !option.starts_with("--no-")
                && !listed(NEVER_VALUED, option);
            self.skip_any_words(&mut reached);
            for (at, step) in self.steps.iter().enumerate().rev() {
                if reached[at]
                    && matches!(step, Step::Word(choices) if choices.iter().any(|c| c.matches(arg)))
                {
                    reached[at + 1] = true;
                }
                reached[at] &= may_be_value || matches!(step, Step::AnyWords);
            }
        }
        self.skip_any_words(&mut reached);
        reached[last] || matches!(self.steps.last(), Some(Step::End)) && reached[last - 1]
    }

    fn skip_any_words(&self, reached: &mut [bool]) {
        for (at, step) in self.steps.iter().enumerate() {
            reached[at + 1] |= reached[at] && matches!(step, Step::AnyWords);
        }
    }
}

impl Mark {
    fn new(text: &str) -> Self {
        match text.split_once('=') {
            None => Self::Option(WildMatch::new(text)),
            Some((name, value)) if name.starts_with('-') => {
                Self::OptionValue(name.into(), WildMatch::new(value))
            }
            Some((name, value)) => Self::Variable(name.into(), WildMatch::new(value)),
        }
    }

    fn is_on(&self, command: &Command) -> bool {
        let args = &command.args;
        let attached = |name: &str, at: usize| args[at].strip_prefix(name)?.strip_prefix('=');
        match self {
            Self::Option(name) => {
                args.iter().any(|arg| name.matches(arg.strip_suffix("=true").unwrap_or(arg)))
            }
            Self::OptionValue(name, value) => {
                let separate = |at: usize| args.get(at + 1).filter(|_| args[at] == *name).map(String::as_str);
                let given = (0..args.len()).rev().find_map(|at| attached(name, at).or(separate(at)));
                given.is_some_and(|given| value.matches(given))
            }
            Self::Variable(name, value) => {
                let given =
                    (0..args.len()).rev().find_map(|at| attached(name, at)).or(command.variable(name));
                given.is_some_and(|given| value.matches(given))
            }
        }
    }
}
