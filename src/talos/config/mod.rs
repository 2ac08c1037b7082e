//! Secrets bundles and machine configs, generated from talhelper files.

mod client;
mod pki;

pub use client::{ClientContext, Credentials, Talosconfig};
