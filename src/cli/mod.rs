//! The command line.

mod talos;
mod vault_flags;
