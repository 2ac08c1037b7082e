//! The Proxmox VE REST API.

mod client;
mod machine;
mod trust;

pub use client::{Client, Login, segment};
pub use machine::{Listed, Machine};
pub use trust::Trust;
