//! `rplay.proxmox.*`: virtual machines for Talos, over the REST API. These run on the controller.

mod addresses;
mod agents;
mod api;
mod iso;
mod vm;

use super::Module;
pub(super) use agents::{Agents, Guests};

pub const MODULES: &[&Module] = &[&addresses::MODULE, &iso::MODULE, &vm::MODULE];
