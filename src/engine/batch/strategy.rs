//! The two ways of taking turns: in step (`linear`), or each host at its own pace (`free`).

use std::cmp::Ordering;
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::wave::Wave;
use super::{Batch, crew};
use crate::engine::Status;
use crate::engine::cursor::Cursor;
use crate::error::Result;
use crate::playbook::Task;

/// Hosts, each with its cursor on the same task.
type Turns = Vec<(usize, Cursor)>;

impl Batch<'_, '_> {
    pub(super) async fn run_linear(&mut self) -> Result<()> {
        let mut passed = Vec::new();
        while self.ending.is_none()
            && let Some((task, turns)) = self.coming_task(&passed)
        {
            passed.splice(.., turns[0].1.path());
            self.reachable =
                self.hosts.iter().filter(|host| !self.runner.unreachable.contains(&host.name)).count();
            let Some(mut wave) = self.begin(task, turns).await? else {
                self.enforce_limit(&[]);
                continue;
            };
            let limit = wave.throttle.min(self.runner.library.config.forks);
            let hosts = wave.hosts.clone().into_iter().enumerate();
            let runs = hosts.map(|(place, host)| self.assign(&mut wave, host, place >= limit)).collect();
            // Nothing is applied until all are back, so no snapshot forces a copy of the store.
            let mut results = crew::run_all(runs, limit, wave.is_light()).await;
            results.sort_unstable_by_key(|(host, _)| *host);
            self.conclude(&wave, results)?;
        }
        Ok(())
    }

    /// The first task after the place `passed` that any host has yet to run, and the hosts whose turn it is. A host
    /// that has fallen behind waits until the others have finished.
    fn coming_task(&self, passed: &[(usize, usize)]) -> Option<(Arc<Task>, Turns)> {
        let is_behind = |cursor: &Cursor| cursor.path().le(passed.iter().copied());
        let mut first: Option<(Arc<Task>, Turns)> = None;
        for host in 0..self.hosts.len() {
            let Some((task, cursor)) = self.next_task(host) else { continue };
            if let Some((other, turns)) = &mut first {
                let ahead = &turns[0].1;
                match cursor.path().cmp(ahead.path()) {
                    Ordering::Equal if Arc::ptr_eq(&task, other) => {
                        turns.push((host, cursor));
                        continue;
                    }
                    order if is_behind(&cursor).cmp(&is_behind(ahead)).then(order).is_ge() => continue,
                    _ => {}
                }
            }
            first = Some((task, vec![(host, cursor)]));
        }
        first
    }

    pub(super) async fn run_free(&mut self) -> Result<()> {
        let mut idle: VecDeque<_> = (0..self.hosts.len()).collect();
        let mut waves: Vec<Wave> = Vec::new();
        let mut running = FuturesUnordered::new();
        // Hosts that another's failure stops, as soon as they are between two tasks.
        let mut stopped = HashSet::new();
        loop {
            let mut throttled = Vec::new();
            while self.ending.is_none()
                && running.len() < self.runner.library.config.forks
                && let Some(host) = idle.pop_front()
            {
                if stopped.remove(&host) && !self.hosts[host].cursor.is_doomed() {
                    self.fail(host);
                    self.publish_live_hosts();
                }
                let Some((task, cursor)) = self.next_task(host) else { continue };
                let peers: Vec<_> = waves.iter().filter(|wave| Arc::ptr_eq(&wave.task, &task)).collect();
                if peers.first().is_some_and(|wave| peers.len() >= wave.throttle) {
                    throttled.push(host);
                } else if let Some(mut wave) = self.begin(task, vec![(host, cursor)]).await? {
                    running.push(crew::apart(self.assign(&mut wave, host, false)));
                    waves.push(wave);
                } else {
                    self.requeue(host, &mut idle);
                }
            }
            idle.extend(throttled);
            let Some((host, result)) = running.next().await else { return Ok(()) };
            if let Some(index) = waves.iter().position(|wave| wave.hosts == [host]) {
                let wave = waves.swap_remove(index);
                let stands = result.status == Status::Failed && !result.ignored;
                if wave.stops_free_hosts && stands && !self.hosts[host].cursor.is_guarded() {
                    stopped.extend((0..self.hosts.len()).filter(|other| *other != host));
                }
                self.conclude(&wave, vec![(host, result)])?;
            }
            self.requeue(host, &mut idle);
        }
    }

    /// Under `host_pinned`, a host keeps its fork until it has finished the play.
    fn requeue(&self, host: usize, idle: &mut VecDeque<usize>) {
        if self.play.is_pinned { idle.push_front(host) } else { idle.push_back(host) }
    }
}
