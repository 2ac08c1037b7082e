//! Each script in `cases/` prints the same under rplay as it did under Ansible. `RPLAY_RECORD=1` records Ansible again.

use std::fs;

use super::{PROGRAMS, linked, project};
use crate::support::{Project, repository, run, tool};

fn compare(name: &str) {
    let script = repository().join(format!("tests/tools/cases/{}.sh", name.replace('_', "-")));
    let printed = |project: &Project| {
        let mut shell = project.command("sh");
        run(shell.arg(&script).env("RPLAY_NO_BRIDGE", "1").env("RPLAY_ANSIBLE_PYTHON", tool("python")))
    };
    let answer = script.with_extension("out");
    if std::env::var_os("RPLAY_RECORD").is_some() {
        let real = project();
        PROGRAMS.iter().for_each(|name| _ = real.provide(name, &tool(name)));
        fs::write(&answer, printed(&real).stdout).unwrap();
    }
    let (ours, theirs) = (printed(&linked()), fs::read_to_string(answer).unwrap());
    let difference = similar::TextDiff::from_lines(&theirs, &ours.stdout).unified_diff().to_string();
    assert!(!theirs.is_empty() && difference.is_empty(), "{difference}\n{}", ours.stderr);
}

macro_rules! cases {
    ($($name:ident),+) => {
        $(#[test]
        fn $name() {
            compare(stringify!($name));
        })+
    };
}

cases!(
    ad_hoc,
    bridged_cache,
    bridged_callbacks,
    debugger,
    fact_cache,
    json,
    junit,
    log,
    pull,
    runner,
    timing,
    yaml_results
);
