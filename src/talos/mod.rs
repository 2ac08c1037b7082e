//! Talos machine configs and the Talos API.

pub mod api;
pub mod config;
