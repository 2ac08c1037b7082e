//! What the differential cases cannot show of the system and package modules.

mod apt;
mod apt_repair;
mod facts;
mod settings;

use crate::lab::hosts::Host;
use crate::support::Project;

/// A project whose playbook runs `tasks`, given as flow mappings, on `host`.
fn project(host: &Host, tasks: &[&str]) -> Project {
    let project = Project::new();
    let tasks: String = tasks.iter().map(|task| format!("    - {task}\n")).collect();
    project.write("ansible.cfg", "[defaults]\ninventory = hosts\n").write("hosts", host.inventory_line());
    project.write("play.yml", format!("- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}"));
    project
}
