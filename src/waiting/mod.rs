//! Waits, and what ends them: a deadline, a task's `timeout` or a signal.

mod blocking;
mod deadline;
pub mod interrupt;

pub use blocking::{blocking, check, on_thread, with_relief, within};
pub use deadline::{Deadline, answer_within};
