//! `rplay.talos.*`: the life of a Talos cluster. These run on the controller.

mod config;
mod secrets;

use super::Module;

pub const MODULES: &[&Module] = &[&config::MODULE, &secrets::MODULE];
