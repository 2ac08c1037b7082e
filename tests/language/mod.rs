//! The playbook language and the main command.

mod command_line;
mod conformance;
mod errors;
mod lookups;
mod roles;
