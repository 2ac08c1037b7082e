//! The parts of Python's libraries that templates rely on.

mod crypt;
mod format;
mod numbers;
pub mod paths;
mod percent;
mod random;
mod set;
mod strftime;
mod strptime;
pub mod unicode;
mod url;

pub use crypt::Scheme;
pub use format::{character, format_fields};
pub use numbers::{divide_to_even, hash_number, parse_float, parse_int, round_to, truncate};
pub use percent::percent_format;
pub use random::Random;
pub use set::NumberSet;
pub use strftime::strftime;
pub use strptime::{from_iso_format, strptime};
pub use url::split_url;
