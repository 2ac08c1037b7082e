//! Modules that work on the run itself, and never touch a host.

mod fail;

use super::Module;

pub const MODULES: &[&Module] = &[&fail::MODULE];
