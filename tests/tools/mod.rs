//! The tools around `ansible-playbook`: ad-hoc commands, `pull`, the log, the fact cache, callbacks and ansible-runner.

mod compared;
mod containers;
mod runner;
mod safety;

use std::path::Path;

use crate::support::{Project, RPLAY, repository, tool};

const PROGRAMS: [&str; 3] = ["ansible", "ansible-playbook", "ansible-pull"];

/// A copy of `repository/`, with ansible-runner on its PATH.
fn project() -> Project {
    let project = Project::new();
    project.copy(&repository().join("tests/tools/repository"), ".");
    project.provide("ansible-runner", &tool("ansible-runner"));
    project
}

/// The same, with links to rplay in place of Ansible's programs.
fn linked() -> Project {
    let project = project();
    PROGRAMS.iter().for_each(|name| _ = project.provide(name, Path::new(RPLAY)));
    project
}
