//! Bounds on one evaluation, far above real use, so that a runaway template fails instead of hanging.

use std::cell::Cell;

use crate::error::{Error, Result};

/// The longest list that a template may build, and the longest range that it may walk.
pub const MAX_ITEMS: usize = 2_000_000;
/// The longest text that a template may build or print.
pub const MAX_TEXT_BYTES: usize = 256 << 20;
/// Loop turns, macro calls and variables templated, in all.
const MAX_STEPS: usize = 20_000_000;
/// A signal or a `timeout` stops a long template too.
const STEPS_BETWEEN_CHECKS: usize = 1024;
/// Templates within templates, macro calls and levels of nested data, together.
const MAX_DEPTH: usize = 500;
/// Half of what the engine gives its threads. Includes use stack without adding to the depth.
const MAX_STACK_BYTES: usize = 32 << 20;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static STEPS: Cell<usize> = const { Cell::new(0) };
    static STACK_BASE: Cell<usize> = const { Cell::new(0) };
}

/// One level of recursion, left on drop.
pub struct Level(());

impl Drop for Level {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
    }
}

/// Goes one level deeper. The outermost level starts a fresh count of steps.
pub fn descend() -> Result<Level> {
    let depth = DEPTH.get();
    let address = std::ptr::from_ref(&depth).addr();
    if depth == 0 {
        STEPS.set(0);
        STACK_BASE.set(address);
    }
    if depth >= MAX_DEPTH || STACK_BASE.get().abs_diff(address) > MAX_STACK_BYTES {
        return Err(Error::failed("templates or values are nested too deeply")
            .with_hint("look for a variable, template or list that contains itself"));
    }
    DEPTH.set(depth + 1);
    Ok(Level(()))
}

pub fn spend(steps: usize) -> Result<()> {
    let before = STEPS.replace(STEPS.get().saturating_add(steps));
    if before / STEPS_BETWEEN_CHECKS != STEPS.get() / STEPS_BETWEEN_CHECKS {
        crate::waiting::check()?;
    }
    if STEPS.get() > MAX_STEPS {
        return Err(Error::failed(format!("the template took more than {MAX_STEPS} steps")));
    }
    Ok(())
}

pub fn check_items(count: usize) -> Result<usize> {
    if count > MAX_ITEMS {
        return Err(Error::failed(format!(
            "a list or range in a template may have at most {MAX_ITEMS} items"
        )));
    }
    Ok(count)
}

pub fn check_text(bytes: usize) -> Result<usize> {
    if bytes > MAX_TEXT_BYTES {
        return Err(Error::failed(format!(
            "a template may make at most {} MiB of text",
            MAX_TEXT_BYTES >> 20
        )));
    }
    Ok(bytes)
}
