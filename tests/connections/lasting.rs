//! An agent lasts, where Ansible starts afresh for each task. That must not show.
//!
//! Ansible passes every playbook in `lasting/`. With `RPLAY_RECORD` set, it runs them in rplay's place.

use crate::lab::hosts::Host;
use crate::support::{Project, RPLAY, repository, run, tool};

fn passes(host: &Host, playbook: &str, settings: &str) {
    let project = Project::new();
    project.copy(&repository().join("tests/connections/lasting"), ".");
    project
        .write("ansible.cfg", format!("[defaults]\ninventory = hosts\n{settings}"))
        .write("hosts", host.inventory_line());
    run(project.command("tar").args(["-cf", "archive.tar", "where.sh"])).succeeds();
    let program =
        if std::env::var_os("RPLAY_RECORD").is_some() { tool("ansible-playbook") } else { RPLAY.into() };
    run(project.command(program).arg(playbook)).succeeds();
}

/// A host for each agent. Ansible cannot use the one without Python.
fn hosts() -> impl Iterator<Item = Host> {
    let bare = std::env::var_os("RPLAY_RECORD").is_none().then(|| Host::builder("sh").without_python());
    [Host::builder("python")].into_iter().chain(bare).map(|host| host.start())
}

#[test]
fn a_become_user_can_be_removed_moved_and_given_groups() {
    hosts().for_each(|host| passes(&host, "become-users.yml", ""));
}

#[test]
fn later_tasks_get_a_changed_environment_groups_and_folder() {
    hosts().for_each(|host| passes(&host, "new-logins.yml", ""));
}

#[test]
fn the_hosts_python_can_be_replaced() {
    passes(&Host::start("upgraded"), "python-replaced.yml", "");
}

#[test]
fn nothing_needs_tmp() {
    for host in hosts() {
        host.run("mount -t tmpfs -o ro,noexec tmpfs /tmp").succeeds();
        passes(&host, "closed-tmp.yml", "");
    }
}

#[test]
fn a_become_method_has_its_own_settings() {
    let settings = "executable = /bin/bash\n[privilege_escalation]\nbecome_user = nobody\nbecome_allow_same_user = true\n\
                    [sudo_become_plugin]\nuser = daemon\nchdir = /srv\n";
    passes(&Host::start("configured"), "method-settings.yml", settings);
}
