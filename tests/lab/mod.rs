//! The servers and simulators that tests run rplay against. Everything listens on loopback.

pub mod kubernetes;

pub mod hosts;
pub mod talos;
