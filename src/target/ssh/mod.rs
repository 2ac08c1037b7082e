//! SSH: the user's configuration, host keys and logging in, with the `ssh` program as the last resort.

mod algorithms;
mod config_file;
mod connection;
mod dialer;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod host_key;
mod identities;
mod known_hosts;
mod login;
mod options;
mod settings;
mod socket;
mod system;
mod terminal;

pub use connection::Connection;
pub use dialer::{DialFailure, Dialer, Plan};
pub use system::SystemSsh;
