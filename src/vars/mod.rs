//! Variables: where they are kept, and which definition wins.

mod extra;
mod files;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod key_value;
mod layers;
mod scope;
mod store;

pub use extra::extra_vars;
pub use files::{VarsFiles, mapping_in};
pub use key_value::parse_key_values;
pub use layers::{PlayVars, TaskVars};
pub use scope::{Definition, Variables};
pub use store::Store;

use crate::error::{Error, Result};
use crate::value::Value;

/// Refuses a name that a template could not refer to.
pub fn check_name(name: &Value) -> Result<()> {
    let is_valid = name.as_str().is_some_and(|name| {
        name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
            && !["true", "false", "none", "True", "False", "None", "not"].contains(&name)
    });
    if is_valid {
        return Ok(());
    }
    Err(Error::parse(format!("Invalid variable name {}.", name.repr()))
        .at(name.as_text().and_then(|text| text.position()))
        .with_hint("use ASCII letters, digits and underscores, and start with a letter or an underscore"))
}
