//! A small share of `scripts/compare playbooks`.

use std::process::Command;

use crate::support::{repository, run};

#[test]
fn generated_playbooks_run_as_under_ansible() {
    let mut compare = Command::new(repository().join("scripts/compare"));
    compare.args(["playbooks", "--count", "15", "--no-shrink", "--rplay", env!("CARGO_BIN_EXE_rplay")]);
    run(&mut compare).succeeds().prints("15 cases");
}
