//! Jinja templates, as ansible-core 2.19 evaluates them.
//!
//! minijinja parses a template and runs its statements. In between, `compile` rewrites it so that
//! every operator, filter and call goes to a hook in `machine`, where `term`s give it Python's meaning.

mod bridged;
mod call;
mod compile;
mod context;
mod file;
mod filters;
mod functions;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod limits;
mod lookups;
mod machine;
mod memo;
mod methods;
mod network;
mod plugins;
mod predicates;
mod python;
mod scope;
mod templar;
mod term;
#[cfg(test)]
mod tests;

pub use compile::{Syntax, outline};
pub use file::FileOptions;
pub use python::paths::relative as relative_path;
pub use scope::{Scope, find_file, with_defaults, with_variables, withholding};
pub use templar::{Options, Templar, compat_hint};

/// Whether `text` would be templated, were it trusted.
pub fn is_template(text: &str) -> bool {
    text.starts_with(compile::HEADER)
        || text
            .match_indices('{')
            .any(|(at, _)| matches!(text.as_bytes().get(at + 1), Some(b'{' | b'%' | b'#')))
}
