//! The playbook language and the main command.

mod command_line;
mod conformance;
mod departures;
mod errors;
mod generated;
mod lookups;
mod roles;
mod tags;
