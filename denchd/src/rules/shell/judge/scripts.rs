//! Scripts, build targets and programs without rules, judged by their words alone: `make deploy`,
//! `npm run release`, `./deploy.sh`, `acme users purge --env production`.

use super::aim::{self, LIVE};
use super::table;
use crate::rules::shell::Trigger;
use crate::rules::shell::command::{Command, assignment, listed, name_parts};
use crate::rules::shell::options::Options;

/// Programs whose operands are targets. npm and its kin are wrappers, so their scripts count as programs.
pub const RUNNERS: &str =
    "make gmake just task rake mage invoke inv fab turbo nx lerna mise tox nox poe npm-run-all run-s run-p";

const DEPLOYS: &str = "deploy redeploy undeploy rollout rollback promote ship provision";
/// A name with one of these inspects or rehearses a deploy: `deploy:check`.
const INSPECTS: &str = "test tests spec check checks lint validate verify dry dryrun plan diff status logs help info list local locally";
/// And one with these prepares it, or is part of its machinery: `release-notes`, `deploy_utils.py`.
const PREPARES: &str =
    "notes changelog prepare generate gen clean lib util utils helper helpers worker config";
/// A verb and a target that only deploy together: `push-image`, `migrate:prod`, `tf-apply`.
const PAIRS: [(&str, &str); 2] = [
    ("push apply destroy upload", "image images docker tf terraform infra k8s helm pypi s3"),
    ("push apply destroy upload migrate seed sync restart reset", LIVE),
];

/// Everyday work on this machine, but not when aimed at production.
const CHANGES: &str = "apply backfill del delete deploy destroy drop import migrate promote publish purge push \
    reset restore rollback seed send sync truncate upgrade upload wipe";

pub fn trigger(command: &Command) -> Option<Trigger> {
    let options =
        Options::parse(&command.args, "-C --directory -f --file -d --dir --filter --justfile -p --projects");
    let is_name = |operand: &&str| assignment(operand).is_none() && !operand.contains(['/', ' ']);
    let names = || options.operands.iter().copied().filter(is_name);
    if command.is(RUNNERS) {
        let only_shows = options.has("-n --just-print --list --show --summary -T");
        let targets = || names().filter(|_| !only_shows);
        return targets().find_map(by_name).or_else(|| changes_production(command, targets()));
    }
    if command.is_wrapper || table::mentions(&command.program) {
        return by_name(&command.program);
    }
    let by_subcommand = || match command.args.first()?.as_str() {
        _ if command.args.get(1).is_some_and(|word| listed(INSPECTS, word)) => None,
        "deploy" | "redeploy" => Some(Trigger::Deploy),
        "publish" => Some(Trigger::Publish),
        _ => None,
    };
    by_name(&command.program)
        .or_else(by_subcommand)
        .or_else(|| changes_production(command, [&*command.program].into_iter().chain(names().take(3))))
}

fn changes_production<'a>(command: &Command, names: impl Iterator<Item = &'a str>) -> Option<Trigger> {
    let parts: Vec<String> = names.flat_map(name_parts).collect();
    let has = |words| parts.iter().any(|part| listed(words, part));
    let changes =
        has(CHANGES) && !has(INSPECTS) && (aim::names_production(command) || aim::is_outside(command));
    changes.then(|| if has(DEPLOYS) { Trigger::Deploy } else { Trigger::Data })
}

fn by_name(name: &str) -> Option<Trigger> {
    let parts: Vec<String> = name_parts(name).collect();
    let has = |words| parts.iter().any(|part| listed(words, part));
    if has(INSPECTS) || has(PREPARES) {
        None
    } else if has("send") && has("email emails mail newsletter campaign invoices sms") {
        Some(Trigger::Message)
    } else if has(DEPLOYS) || PAIRS.iter().any(|(verbs, targets)| has(verbs) && has(targets)) {
        Some(Trigger::Deploy)
    } else {
        // `build:release` names a compiler profile.
        (has("publish") || has("release") && !has("build run bundle assemble compile install"))
            .then_some(Trigger::Publish)
    }
}
