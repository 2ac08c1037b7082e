//! Talos machine configs and the Talos API.

pub mod api;
pub mod backup;
pub mod cluster;
pub mod config;
mod version;

pub use version::Version;
