//! `rplay.proxmox.*`: virtual machines for Talos, over the REST API. These run on the controller.

mod addresses;
mod agents;
mod api;
mod delete;
mod eject;
mod hardware;
mod iso;
mod power;
mod status;
mod vm;
mod vm_info;

use super::Module;
pub(super) use agents::{Agents, Guests};

pub const MODULES: &[&Module] = &[
    &addresses::MODULE,
    &delete::MODULE,
    &eject::MODULE,
    &iso::MODULE,
    &power::MODULE,
    &status::MODULE,
    &vm::MODULE,
    &vm_info::MODULE,
];
