//! Runs a task's hosts, a limited number at a time.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, Once};
use std::vec::IntoIter;

use futures_util::future::BoxFuture;
use tokio::task::JoinSet;

use crate::sync::lock;
use crate::waiting;

type Queue<T> = Arc<Mutex<IntoIter<BoxFuture<'static, T>>>>;

/// Work that `is_light` runs in turn, which is quicker and keeps the hosts' order, until one host has to wait.
pub async fn run_all<T: Send + 'static>(
    runs: Vec<BoxFuture<'static, T>>,
    limit: usize,
    is_light: bool,
) -> Vec<T> {
    let size = limit.min(runs.len());
    let queue = Arc::new(Mutex::new(runs.into_iter()));
    // Unlike bare handles, a set stops its tasks when an interrupt drops it.
    let helpers = Arc::new(Mutex::new(JoinSet::new()));
    let call_helpers = Arc::new({
        let (queue, helpers, called) = (queue.clone(), helpers.clone(), Once::new());
        move || called.call_once(|| (1..size).for_each(|_| drop(lock(&helpers).spawn(drain(queue.clone())))))
    });
    if !is_light {
        call_helpers();
    }
    let mut own = pin!(waiting::with_relief(call_helpers.clone(), drain(queue)));
    let mut results = poll_fn(|context| {
        let poll = own.as_mut().poll(context);
        poll.is_pending().then(&*call_helpers);
        poll
    })
    .await;
    let helpers = std::mem::take(&mut *lock(&helpers));
    results.extend(helpers.join_all().await.into_iter().flatten());
    results
}

/// Gives `run` a task of its own, so that it holds up nobody while it waits.
pub async fn apart<T: Send + 'static>(run: BoxFuture<'static, T>) -> T {
    JoinSet::from_iter([run]).join_all().await.remove(0)
}

async fn drain<T>(queue: Queue<T>) -> Vec<T> {
    let mut results = Vec::new();
    loop {
        let Some(run) = lock(&queue).next() else { return results };
        results.push(run.await);
    }
}
