//! A small share of `scripts/compare templates`.

use std::process::Command;

use crate::support::{RPLAY, repository, run};

#[test]
fn generated_templates_differ_only_as_the_docs_say() {
    let mut compare = Command::new(repository().join("scripts/compare"));
    compare.args(["templates", "--count", "2000", "--no-shrink", "--rplay", RPLAY]);
    run(&mut compare).succeeds().prints("2000 cases");
}
