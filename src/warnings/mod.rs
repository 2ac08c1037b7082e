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

tokio::task_local! {
    static MUTED: ();
}

/// For work that will be done again, if it is needed at all.
pub async fn muted<T>(work: impl Future<Output = T>) -> T {
    MUTED.scope((), work).await
}

/// A repeat is dropped.
pub fn warn(warning: Error) {
    if MUTED.try_with(|()| ()).is_ok() {
        return;
    }
    let mut warnings = lock(&WARNINGS);
    if warnings.seen.insert(format!("{:?} {warning}", warning.position())) {
        warnings.pending.push(warning);
    }
}

pub fn take_warnings() -> Vec<Error> {
    std::mem::take(&mut lock(&WARNINGS).pending)
}
