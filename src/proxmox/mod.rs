//! The Proxmox VE REST API.

mod client;
mod machine;
mod power;
mod search;
mod trust;

pub use client::{Client, Login, segment};
pub use machine::Machine;
pub use search::Found;
pub use trust::Trust;
