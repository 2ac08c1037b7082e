//! Modules that run something on a host, or wait for it.

mod command;
mod execution;
mod git;
pub mod http;
mod ping;
mod raw;
mod reboot;
mod reconnect;
mod script;
mod shell;
mod uri;
mod wait_for;
mod wait_for_connection;

use super::Module;

pub const MODULES: &[&Module] = &[
    &command::MODULE,
    &git::MODULE,
    &ping::MODULE,
    &raw::MODULE,
    &reboot::MODULE,
    &script::MODULE,
    &shell::MODULE,
    &uri::MODULE,
    &wait_for::MODULE,
    &wait_for_connection::MODULE,
];
