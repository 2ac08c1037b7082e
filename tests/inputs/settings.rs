//! Which ansible.cfg is used, and what it changes.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Project, RPLAY, run};

#[test]
fn the_first_file_in_the_lookup_order_wins() {
    let project = Project::new();
    let graph = |variables: &[(&str, &str)]| {
        run(project.command(RPLAY).envs(variables.iter().copied()).args(["inventory", "--graph"])).succeeds()
    };
    let settings = "[defaults]\ninventory = hosts\n";
    fs::write(project.home().join(".ansible.cfg"), settings).unwrap();
    fs::write(project.home().join("hosts"), "at-home").unwrap();
    graph(&[]).prints("--at-home");
    project.write("ansible.cfg", settings).write("hosts", "right-here");
    graph(&[]).prints("--right-here");
    project.write("other/ansible.cfg", settings).write("other/hosts", "named-one");
    graph(&[("ANSIBLE_CONFIG", "other")]).prints("--named-one");
    graph(&[("ANSIBLE_CONFIG", "other"), ("ANSIBLE_INVENTORY", "hosts")]).prints("--right-here");
    graph(&[("ANSIBLE_CONFIG", "missing.cfg")])
        .prints("--right-here")
        .prints("missing.cfg, which is missing");
    fs::set_permissions(project.path(""), Permissions::from_mode(0o777)).unwrap();
    graph(&[]).prints("--at-home").prints("anybody can write");
}

#[test]
fn a_link_acts_as_the_command_it_is_named_after() {
    let project = Project::new();
    project.provide("ansible-inventory", RPLAY.as_ref()).provide("ansible-vault", RPLAY.as_ref());
    project
        .write("ansible.cfg", "[defaults]\nvault_password_file = key")
        .write("key", "k")
        .write("hosts", "box");
    let script = "ansible-vault encrypt hosts && ansible-inventory -i hosts --graph";
    run(project.command("sh").args(["-c", script])).succeeds().prints("--box");
    assert!(project.read("hosts").starts_with("$ANSIBLE_VAULT"));
}

#[test]
fn duplicate_keys_follow_their_setting() {
    let project = Project::new();
    project.write("group_vars/all.yml", "a: 1\na: 2\n");
    let with = |mode: &str| {
        let mut command = project.command(RPLAY);
        run(command.env("ANSIBLE_DUPLICATE_YAML_DICT_KEY", mode).args([
            "inventory",
            "-i",
            "x,",
            "--host",
            "x",
        ]))
    };
    with("warn").succeeds().prints("duplicate mapping key 'a'").prints("\"a\": 2");
    with("ignore").succeeds().never_prints("duplicate");
    with("error").fails().prints("all.yml:2");
}

#[test]
fn an_inventory_format_that_is_turned_off_is_not_read() {
    let project = Project::new();
    project.write("ansible.cfg", "[inventory]\nenable_plugins = ansible.builtin.yaml\n");
    project.write("hosts.ini", "box").write("hosts.yml", "all: {hosts: {box: }}");
    project.rplay(&["inventory", "-i", "hosts.yml", "--graph"]).succeeds().prints("--box");
    project.rplay(&["inventory", "-i", "hosts.ini", "--graph"]).fails().prints("enable_plugins");
}
