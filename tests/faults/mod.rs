//! Faults at seeded points of real runs, and what must hold after each. docs/faults.md is the guide.
//!
//! As tests these take their short form. `scripts/faults` sets the two variables below for the long one.
#![allow(clippy::print_stdout, reason = "the seeds and tallies are the report that scripts/faults reads")]

mod deploy;
mod findings;
mod hosts;
mod leftovers;
mod replies;
mod rivals;
mod saboteur;
mod snapshot;
mod upgrade;
pub mod watched;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// Far more than anything here takes, so that only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(300);

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// In the long form, `percent` of the faults that were asked for.
fn long_form_share(percent: u64) -> Option<u64> {
    setting("RPLAY_FAULTS").map(|total| (total * percent).div_ceil(100))
}

fn first_seed() -> u64 {
    setting("RPLAY_FAULT_SEED").unwrap_or(0)
}

/// Counts the faults that struck, and how the runs ended.
#[derive(Default)]
struct Tally {
    faults: BTreeMap<String, u64>,
    endings: BTreeMap<String, u64>,
}

impl Tally {
    fn fault(&mut self, fault: impl std::fmt::Debug) {
        *self.faults.entry(format!("{fault:?}")).or_default() += 1;
    }

    fn ending(&mut self, ending: impl ToString) {
        *self.endings.entry(ending.to_string()).or_default() += 1;
    }

    fn total(&self) -> u64 {
        self.faults.values().sum()
    }

    fn print(&self, suite: &str) {
        println!("tally of {suite}: {} faults {:?}; endings {:?}", self.total(), self.faults, self.endings);
    }
}

/// Waits for what takes a moment to clear away after a fault.
#[track_caller]
fn eventually_none(what: &str, mut found: impl FnMut() -> Vec<String>) {
    let started = Instant::now();
    loop {
        let found = found();
        if found.is_empty() {
            return;
        }
        assert!(started.elapsed() < PATIENCE / 5, "{what}: {found:#?}");
        std::thread::sleep(Duration::from_millis(40));
    }
}
