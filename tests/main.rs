//! The one integration test binary. Every test drives the real `rplay` program.
#![allow(clippy::unwrap_used)]

mod bridge;
mod connections;
mod deploy;
mod differential;
mod faults;
mod files;
mod flatcar;
mod flux;
mod inputs;
mod kubernetes;
mod lab;
mod language;
mod layers;
mod operating;
mod platform;
mod power;
mod proxmox;
mod support;
mod system;
mod talos;
mod talos_config;
mod tools;
