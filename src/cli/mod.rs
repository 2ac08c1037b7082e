//! The command line.

mod vault_flags;
