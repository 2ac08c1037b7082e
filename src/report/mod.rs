//! Turns events into output. Nothing else prints during a run.

mod console;
mod diagnostic;
mod diff;
mod plain;

pub use console::Console;
pub use plain::Plain;
