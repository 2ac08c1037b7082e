//! The two ways of taking turns: in step (`linear`), or each host at its own pace (`free`).

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::wave::Wave;
use super::{Batch, crew};
use crate::engine::cursor::Cursor;
use crate::error::Result;
use crate::playbook::Task;

/// Hosts, each with its cursor on the same task.
type Turns = Vec<(usize, Cursor)>;

impl Batch<'_, '_> {
    pub(super) async fn run_linear(&mut self) -> Result<()> {
        while self.ending.is_none()
            && let Some((task, turns)) = self.earliest_task()
        {
            let Some(mut wave) = self.begin(task, turns).await? else { continue };
            let limit = wave.throttle.min(self.runner.library.config.forks);
            let runs = wave.hosts.clone().into_iter().map(|host| self.assign(&mut wave, host)).collect();
            // Nothing is applied until all are back, so no snapshot forces a copy of the store.
            let mut results = crew::run_all(runs, limit, wave.is_light()).await;
            results.sort_by_key(|(host, _)| *host);
            self.conclude(&wave, results)?;
        }
        Ok(())
    }

    /// The first task that any host has yet to run, and the hosts whose turn it is.
    fn earliest_task(&self) -> Option<(Arc<Task>, Turns)> {
        let mut earliest: Option<(Arc<Task>, Turns)> = None;
        for host in 0..self.hosts.len() {
            let Some((task, cursor)) = self.next_task(host) else { continue };
            match earliest.as_mut().map(|(_, turns)| (cursor.path().cmp(turns[0].1.path()), turns)) {
                Some((Ordering::Greater, _)) => {}
                Some((Ordering::Equal, turns)) => turns.push((host, cursor)),
                Some((Ordering::Less, _)) | None => earliest = Some((task, vec![(host, cursor)])),
            }
        }
        earliest
    }

    pub(super) async fn run_free(&mut self) -> Result<()> {
        let mut idle: VecDeque<_> = (0..self.hosts.len()).collect();
        let mut waves: Vec<Wave> = Vec::new();
        let mut running = FuturesUnordered::new();
        loop {
            let mut throttled = Vec::new();
            while self.ending.is_none()
                && running.len() < self.runner.library.config.forks
                && let Some(host) = idle.pop_front()
            {
                let Some((task, cursor)) = self.next_task(host) else { continue };
                let peers: Vec<_> = waves.iter().filter(|wave| Arc::ptr_eq(&wave.task, &task)).collect();
                if peers.first().is_some_and(|wave| peers.len() >= wave.throttle) {
                    throttled.push(host);
                } else if let Some(mut wave) = self.begin(task, vec![(host, cursor)]).await? {
                    running.push(crew::apart(self.assign(&mut wave, host)));
                    waves.push(wave);
                } else {
                    idle.push_back(host);
                }
            }
            idle.extend(throttled);
            let Some((host, result)) = running.next().await else { return Ok(()) };
            if let Some(index) = waves.iter().position(|wave| wave.hosts == [host]) {
                self.conclude(&waves.swap_remove(index), vec![(host, result)])?;
            }
            idle.push_back(host);
        }
    }
}
