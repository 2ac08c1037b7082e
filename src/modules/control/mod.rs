//! Modules that work on the run itself, and never touch a host.

mod add_host;
mod assert;
mod debug;
mod fail;
mod group_by;
mod include_vars;
mod pause;
mod report;
mod set_fact;
mod set_stats;
mod validate_argument_spec;

use super::Module;

pub const MODULES: &[&Module] = &[
    &add_host::MODULE,
    &assert::MODULE,
    &debug::MODULE,
    &fail::MODULE,
    &group_by::MODULE,
    &include_vars::MODULE,
    &pause::MODULE,
    &report::MODULE,
    &set_fact::MODULE,
    &set_stats::MODULE,
    &validate_argument_spec::MODULE,
];
