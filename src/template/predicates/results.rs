//! Tests of a task's registered result.

use super::{Predicate, bare};
use crate::error::Error;
use crate::error::Result;
use crate::template::call::Call;
use crate::template::term::Term;
use crate::warnings::warn;

const FAILED: Predicate = |result, call| bare(call, flag(result, "failed")?);
const SUCCEEDED: Predicate = |result, call| bare(call, !flag(result, "failed")?);
const SKIPPED: Predicate = |result, call| bare(call, flag(result, "skipped")?);

pub const TESTS: &[(&str, Predicate)] = &[
    ("failed", FAILED),
    ("failure", FAILED),
    ("succeeded", SUCCEEDED),
    ("success", SUCCEEDED),
    ("successful", SUCCEEDED),
    ("changed", is_changed),
    ("change", is_changed),
    ("skipped", SKIPPED),
    ("skip", SKIPPED),
    ("unreachable", |result, call| bare(call, flag(result, "unreachable")?)),
    ("reachable", |result, call| bare(call, !flag(result, "unreachable")?)),
    ("timedout", |result, call| {
        bare(
            call,
            flag(result, "timedout")? && flag(&field(result, "timedout")?.unwrap_or_default(), "period")?,
        )
    }),
    ("started", |result, call| job_flag(result, call, "started")),
    ("finished", |result, call| job_flag(result, call, "finished")),
];

fn field(result: &Term, name: &str) -> Result<Option<Term>> {
    match result {
        Term::Dict(result) => Ok(result.field(name)),
        other => Err(other.mismatch("a task's result")),
    }
}

fn flag(result: &Term, name: &str) -> Result<bool> {
    field(result, name)?.unwrap_or_default().is_true()
}

fn is_changed(result: &Term, call: &Call<'_>) -> Result<bool> {
    match (field(result, "changed")?, field(result, "results")?) {
        (None, Some(Term::List(items))) => match items.get(0).map(Term::checked).transpose()? {
            None => Err(Error::failed("the result has neither 'changed' nor any item in 'results'")),
            Some(Term::Dict(_)) => {
                let mut flags = items.items().into_iter().map(|item| flag(&item, "changed"));
                bare(call, flags.find(|flag| !matches!(flag, Ok(false))).unwrap_or(Ok(false))?)
            }
            Some(_) => bare(call, false),
        },
        (changed, _) => bare(call, changed.unwrap_or_default().is_true()?),
    }
}

fn job_flag(result: &Term, call: &Call<'_>, name: &str) -> Result<bool> {
    let flag = field(result, name)?.unwrap_or_else(|| {
        warn(Error::failed(format!("the test '{name}' was given the result of a task that is not async")));
        Term::Bool(true)
    });
    bare(call, flag.is_true()?)
}
