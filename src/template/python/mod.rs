//! The parts of Python's standard library that templates rely on.

mod format;
mod numbers;
pub mod paths;
mod percent;
mod strftime;

pub use format::format_fields;
pub use numbers::{parse_float, parse_int, round_to};
pub use paths::accounts;
pub use percent::percent_format;
pub use strftime::strftime;
