//! Filters, in tables by subject.

mod general;
mod lists;
mod mappings;
mod paths;
mod patterns;
mod selection;
mod serial;

pub use lists::{flatten, identity, product};
pub use patterns::compile as compile_pattern;

use super::call::Function;
use super::plugins::{BUILTIN, Collection};

pub const COLLECTIONS: &[Collection<Function>] = &[Collection {
    names: BUILTIN,
    tables: &[
        general::FILTERS,
        lists::FILTERS,
        mappings::FILTERS,
        paths::FILTERS,
        patterns::FILTERS,
        selection::FILTERS,
        serial::FILTERS,
    ],
}];
