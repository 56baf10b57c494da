//! A workspace of 100,000 tasks and 1,000,000 log entries, against one with about 1,000 of each.

use std::time::Duration;

use dench_tests::{TeamHost, World};

use crate::board::{add_entries, add_tasks};
use crate::interfaces::{self, Callers};
use crate::measure::{RUNS, at_most, beside_true, process};
use crate::{pages, team};

pub fn run() {
    let machines = [(); 2].map(|()| (TeamHost::start("", ""), World::empty()));
    let [small, large] = machines.each_ref().map(|(host, laptop)| {
        host.world.add_notes();
        Callers { local: host.world.agent("bench"), remote: team::join(laptop, host) }
    });
    add_tasks(&small.local, 1_000);
    add_tasks(&large.local, 100_000);
    add_entries(&large.local, 900_000);
    await_text_index(large.local.world);

    for line in ["context", "logs", "claim --next", "log 'Ran the tests'"] {
        let [in_small, in_large] =
            [&small, &large].map(|size| beside_true(RUNS, || size.local.run(line).into_command()).1);
        at_most(&format!("`{line}`, large over small"), in_large / in_small, "times", 1.5);
    }
    for (line, runs) in
        [("tasks --json", 10), ("logs --search zq", 10), ("logs verify", 1), ("logs --all --jsonl", 1)]
    {
        process(&format!("`{line}`, large"), runs, None, || large.local.run(line).into_command());
    }
    interfaces::run([&small, &large]);
    pages::run([small.local.world, large.local.world]);
}

/// The upkeep would otherwise build it in the middle of the timings.
fn await_text_index(world: &World) {
    let query = "SELECT count(*) FROM log_indexed WHERE position % (1 << 40) > 999000";
    while world.database().query_row(query, [], |row| row.get(0)) != Ok(true) {
        std::thread::sleep(Duration::from_secs(1));
    }
}
