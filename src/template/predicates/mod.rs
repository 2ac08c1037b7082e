//! Jinja's tests, as in `a is defined`. They are called predicates here to keep them apart from Rust's tests.

mod general;
mod locations;
mod results;
mod versions;

use super::call::Call;
use super::network;
use super::plugins::{BUILTIN, Collection};
use super::term::Term;
use crate::error::Result;

pub type Predicate = fn(&Term, &Call) -> Result<bool>;

pub const COLLECTIONS: &[Collection<Predicate>] = &[
    Collection {
        names: BUILTIN,
        tables: &[general::TESTS, locations::TESTS, results::TESTS, versions::TESTS],
    },
    Collection { names: network::COLLECTION, tables: &[network::TESTS] },
];

/// `verdict`, for a test that takes no arguments.
pub fn bare(call: &Call<'_>, verdict: bool) -> Result<bool> {
    call.bind([]).map(|[]| verdict)
}
