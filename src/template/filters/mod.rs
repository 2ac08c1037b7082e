//! Filters, in tables by subject.

mod digests;
mod general;
mod json_query;
mod layout;
mod links;
mod lists;
mod mappings;
mod numbers;
mod paths;
mod patterns;
mod selection;
mod serial;
mod sets;
mod times;
mod web;

pub use lists::{flatten, product};
pub use patterns::compile as compile_pattern;
pub use sets::{Identity, identity};

use super::call::Function;
use super::network;
use super::plugins::{BUILTIN, Collection};

pub const COLLECTIONS: &[Collection<Function>] = &[
    Collection {
        names: BUILTIN,
        tables: &[
            digests::FILTERS,
            general::FILTERS,
            layout::FILTERS,
            &[("urlize", links::urlize)],
            lists::FILTERS,
            mappings::FILTERS,
            numbers::FILTERS,
            paths::FILTERS,
            patterns::FILTERS,
            selection::FILTERS,
            serial::FILTERS,
            sets::FILTERS,
            times::FILTERS,
            web::FILTERS,
        ],
    },
    Collection { names: &["community.general", "ansible.builtin"], tables: &[json_query::FILTERS] },
    Collection { names: network::COLLECTION, tables: &[network::FILTERS] },
];
