//! The warnings about tags, which Ansible does not give.

use crate::support::{Project, Run};

const PLAY: &str = "- hosts: localhost\n  gather_facts: false\n  tasks:\n    - {debug: {}, tags: install}\n";

fn with_include(keywords: &str, tags: &str) -> Run {
    let project = Project::new();
    project.write("inner.yml", "- {debug: {}, tags: configure}");
    project
        .play(
            &format!("{PLAY}    - {{include_tasks: \"{{{{ 'inner.yml' }}}}\", {keywords}}}\n"),
            &["-t", tags],
        )
        .succeeds()
}

#[test]
fn a_tag_that_matches_no_task_is_named_before_the_run() {
    let run = Project::new().play(PLAY, &["-t", "instal,never"]).succeeds();
    run.prints("the tag 'instal' matched no task").prints("'install'").never_prints("'never'");
    Project::new().play(PLAY, &["-t", "install", "--skip-tags", "install"]).never_prints("matched no task");
}

#[test]
fn a_tag_may_turn_up_in_an_include() {
    with_include("tags: always", "configure").never_prints("matched no task").recap("localhost", "ok=2");
    with_include("tags: always", "configur")
        .prints("the tag 'configur' matched no task")
        .prints("'configure'");
    with_include("tags: other", "configure")
        .prints("matched no task")
        .prints("only if the include has it too");
}

#[test]
fn skipping_always_warns_that_handlers_do_not_run() {
    let playbook = format!("{PLAY}  handlers: [debug: {{}}]\n");
    Project::new().play(&playbook, &["--skip-tags", "always"]).succeeds().prints("leaves out the flushes");
}
