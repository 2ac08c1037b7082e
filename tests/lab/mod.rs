//! The servers and simulators that tests run rplay against. Everything listens on loopback.

pub mod kubernetes;
//! Servers and simulators that stand in for real machines.

pub mod hosts;
