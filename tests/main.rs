//! The one integration test binary. Every test drives the real `rplay` program.
#![allow(clippy::unwrap_used)]

mod kubernetes;
mod connections;
mod lab;
mod support;
