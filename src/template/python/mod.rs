//! The parts of Python's libraries that templates rely on.

mod crypt;
mod format;
mod numbers;
pub mod paths;
mod percent;
mod random;
mod strftime;
mod url;

pub use crypt::Scheme;
pub use format::format_fields;
pub use numbers::{parse_float, parse_int, round_to};
pub use paths::accounts;
pub use percent::percent_format;
pub use random::Random;
pub use strftime::strftime;
pub use url::split_url;
