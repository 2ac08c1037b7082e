//! Makes the tasks of a run that edit one file take turns, so that none undoes another's edit.
//!
//! Looking needs no turn, so a task that changes nothing pays nothing. One that has a change to make waits
//! for its turn, and looks again if another task has had the file since it first looked.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use futures_util::join;
use tokio::sync::OwnedMutexGuard;

use super::Context;
use crate::error::{ErrorKind, Result};
use crate::gate;
use crate::sync::lock;

/// Between them, these tell one machine or container from another, under whatever name it is reached.
const IDENTITY: [&str; 2] = ["/proc/sys/kernel/random/boot_id", "/proc/sys/kernel/hostname"];

/// Counts the turns that have ended.
static CLOCK: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Moment(u64);

impl Moment {
    pub fn now() -> Self {
        Self(CLOCK.load(Ordering::SeqCst))
    }
}

/// A machine's identity, and a real path on it.
type Place = (Vec<u8>, String);

/// When each file's last turn ended.
#[derive(Default)]
struct Files(Mutex<HashMap<Place, Arc<tokio::sync::Mutex<Moment>>>>);

/// The sole right to change some files, until it is dropped.
#[derive(Default)]
pub struct Turn(Vec<OwnedMutexGuard<Moment>>);

impl Turn {
    /// Costs one round trip, unless there are no `paths`.
    pub async fn wait(context: &Context, paths: &[String]) -> Result<Self> {
        gate::rehearsal::forbid()?;
        if paths.is_empty() {
            return Ok(Self::default());
        }
        let host = &context.observer;
        let (identity, real_paths) = join!(
            join_all(IDENTITY.map(|path| host.read(path))),
            join_all(paths.iter().map(|path| host.realpath(path)))
        );
        // Machines that cannot be told apart only wait for each other needlessly.
        let machine: Vec<u8> = identity.into_iter().flatten().flatten().flatten().collect();
        // Taking files in one order keeps two tasks from waiting for each other.
        let mut ordered = BTreeSet::new();
        for (path, real_path) in paths.iter().zip(real_paths) {
            match real_path {
                Err(error) if error.kind() == ErrorKind::Unreachable => return Err(error),
                real_path => ordered.insert(real_path.unwrap_or_else(|_| path.clone())),
            };
        }
        let (files, mut turn) = (context.services.shared::<Files>(), Self::default());
        for path in ordered {
            let file = lock(&files.0).entry((machine.clone(), path)).or_default().clone();
            turn.0.push(file.lock_owned().await);
        }
        Ok(turn)
    }

    /// Whether another task may have changed one of the files after `moment`.
    pub fn follows_edit_since(&self, moment: Moment) -> bool {
        self.0.iter().any(|ended| **ended > moment)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let now = Moment(CLOCK.fetch_add(1, Ordering::SeqCst) + 1);
        self.0.iter_mut().for_each(|ended| **ended = now);
    }
}
