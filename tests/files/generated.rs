//! A small share of `scripts/compare files`.

use std::process::Command;

use crate::support::{RPLAY, repository};

#[test]
fn generated_cases_differ_only_as_the_docs_say() {
    let mut compare = Command::new(repository().join("scripts/compare"));
    let output = compare.args(["files", "--count", "150", "--no-shrink", "--rplay", RPLAY]).output().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&printed));
}
