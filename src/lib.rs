//! rplay runs Ansible playbooks. `docs/architecture.md` describes the layers below.

mod cli;
mod config;
mod engine;
mod error;
mod files;
mod inventory;
mod kube;
mod modules;
mod playbook;
mod proxmox;
mod report;
mod secrets;
mod talos;
mod target;
mod template;
mod tls;
mod value;
mod vars;
mod yaml;

pub use cli::main;
