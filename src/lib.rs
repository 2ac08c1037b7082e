//! rplay runs Ansible playbooks. `docs/architecture.md` describes the layers below.

mod bridge;
mod cli;
mod config;
mod engine;
#[doc(hidden)]
pub mod error;
mod files;
#[cfg(any(test, feature = "fuzzing"))]
mod fuzzing;
mod gate;
mod inputs;
mod inventory;
mod kube;
mod modules;
mod playbook;
mod program;
mod proxmox;
mod python;
mod report;
mod secrets;
mod sync;
mod talos;
// This and `error` are no API. They are visible so that the integration tests can hold every kind of target to one contract.
#[doc(hidden)]
pub mod target;
mod template;
mod terminal;
mod tls;
mod value;
mod vars;
mod waiting;
mod warnings;
mod yaml;

pub use cli::{Shipped, SiteFile, main};
