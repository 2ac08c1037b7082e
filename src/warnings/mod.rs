//! Warnings on their way to the user. Any layer may give one, but only a reporter prints.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::error::Error;
use crate::sync::lock;

struct Warnings {
    pending: Vec<Error>,
    seen: BTreeSet<String>,
}

static WARNINGS: Mutex<Warnings> = Mutex::new(Warnings { pending: Vec::new(), seen: BTreeSet::new() });

/// A repeat is dropped.
pub fn warn(warning: Error) {
    let mut warnings = lock(&WARNINGS);
    if warnings.seen.insert(format!("{:?} {warning}", warning.position())) {
        warnings.pending.push(warning);
    }
}

pub fn take_warnings() -> Vec<Error> {
    std::mem::take(&mut lock(&WARNINGS).pending)
}
