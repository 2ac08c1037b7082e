//! The servers and simulators that tests run rplay against. Everything listens on loopback.

pub mod apt;
pub mod charts;
pub mod containers;
pub mod flux;
pub mod hosts;
pub mod image_factory;
pub mod kubernetes;
pub mod proxmox;
pub mod site;
pub mod talos;
pub mod web;
pub mod wire;
