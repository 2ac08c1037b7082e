//! Playbooks whose banners, recap and exit code were recorded from ansible-core 2.19.
//! `RPLAY_CASES` narrows them to the ones that it names.

use crate::support::{Project, RPLAY, repository, run, tool};

#[test]
fn every_case_runs_as_in_ansible() {
    let project = Project::new();
    let mut runner = project.command(tool("python3"));
    runner
        .arg(repository().join("scripts/run-cases"))
        .arg(RPLAY)
        .arg(repository().join("tests/conformance/cases"))
        .args(std::env::var("RPLAY_CASES").unwrap_or_default().split_whitespace());
    run(&mut runner).succeeds().prints(" passed, 0 failed");
}
