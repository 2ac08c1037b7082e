//! Playbooks, plays, roles and tasks, parsed and checked.
