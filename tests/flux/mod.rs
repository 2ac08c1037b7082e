//! The shipped playbooks/flux_bootstrap.yml, on the example repository.

mod charts;
mod repository;
mod secrets;
mod stages;

use crate::lab::charts::SECRET_PREFIX;
use crate::lab::flux::FluxSite;
use crate::support::{Project, Run, run};

const CONFIRMED: &str = "-e flux_confirm=true";

/// Runs the playbook with the flags in `line`.
fn bootstrap(site: &FluxSite, line: &str) -> Run {
    run(site.bootstrap().args(line.split_whitespace())).never_prints(SECRET_PREFIX)
}

#[track_caller]
fn edit(project: &Project, path: &str, old: &str, new: &str) {
    let text = project.read(path);
    assert!(text.contains(old), "{old} is not in {path}");
    project.write(path, text.replace(old, new));
}
