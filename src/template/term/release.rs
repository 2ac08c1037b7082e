//! Frees nested containers without deep recursion. A loop can nest a list in itself a million times.

use std::cell::{Cell, RefCell};

use super::Term;

const MAX_DEPTH: usize = 64;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static POSTPONED: RefCell<Vec<Vec<Term>>> = const { RefCell::new(Vec::new()) };
}

pub fn release(items: Vec<Term>) {
    let depth = DEPTH.get();
    if depth >= MAX_DEPTH {
        return POSTPONED.with_borrow_mut(|postponed| postponed.push(items));
    }
    DEPTH.set(depth + 1);
    drop(items);
    while depth == 0
        && let Some(items) = POSTPONED.with_borrow_mut(Vec::pop)
    {
        drop(items);
    }
    DEPTH.set(depth);
}
