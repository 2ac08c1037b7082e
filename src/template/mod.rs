//! Jinja templates, as ansible-core 2.19 evaluates them.

pub mod json;
pub mod regex;
mod scope;

pub use scope::{Scope, find_file, with_variables};

/// Whether `text` would be templated, were it trusted.
pub fn is_template(text: &str) -> bool {
    text.starts_with("#jinja2:")
        || text
            .match_indices('{')
            .any(|(at, _)| matches!(text.as_bytes().get(at + 1), Some(b'{' | b'%' | b'#')))
}
