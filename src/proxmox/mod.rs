//! The Proxmox VE REST API.

mod client;
mod machine;
mod search;
mod trust;

pub use client::{Client, Login, segment};
pub use machine::Machine;
pub use trust::Trust;
