//! The callbacks `profile_tasks` and `timer`.

use std::time::{Duration, Instant};

use indexmap::IndexMap;

use crate::config::{Config, SortOrder};
use crate::engine::Event;
use crate::error::Error;
use crate::report::screen::Screen;
use crate::warnings::warn;

const RULE_WIDTH: usize = 79;

pub struct Profile {
    screen: Screen,
    config: Config,
    limit: usize,
    began: Instant,
    /// When the time was last printed.
    stamped: Instant,
    /// The running task's place in `totals`.
    running: Option<(usize, Instant)>,
    /// By title and path, so that a task's batches add up.
    totals: IndexMap<(String, String), Duration>,
}

pub struct Timer {
    screen: Screen,
    began: Instant,
}

impl Profile {
    pub fn new(screen: Screen, config: &Config) -> Self {
        let limit = config.profile_limit.parse().unwrap_or(usize::MAX);
        if limit == usize::MAX && config.profile_limit != "all" {
            warn(Error::usage(format!(
                "task_output_limit must be a number or 'all', not '{}'",
                config.profile_limit
            )));
        }
        let (began, config) = (Instant::now(), config.clone());
        Self { screen, config, limit, began, stamped: began, running: None, totals: IndexMap::new() }
    }

    pub fn report(&mut self, event: &Event) {
        if matches!(event, Event::TaskStarted(_) | Event::Recap(_))
            && let Some((place, since)) = self.running.take()
        {
            self.totals[place] += since.elapsed();
        }
        match event {
            Event::TaskStarted(task) => {
                (!self.config.profile_summary_only).then(|| self.stamp());
                let entry = self.totals.entry((task.title.clone(), task.path()));
                self.running = Some((entry.index(), Instant::now()));
                entry.or_default();
            }
            Event::Recap(_) => self.sum_up(),
            _ => {}
        }
    }

    fn stamp(&mut self) {
        let clock = |since: Instant| {
            let (seconds, rest) = (since.elapsed().as_secs(), since.elapsed().subsec_millis());
            format!("{}:{:02}:{:02}.{rest:03}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        };
        let now = jiff::Zoned::now().strftime("%A %d %B %Y  %H:%M:%S %z");
        let text = format!("{now} ({})       {} ", clock(self.stamped), clock(self.began));
        self.screen.print(&format!("{text}{} ", "*".repeat(RULE_WIDTH.saturating_sub(text.len()).max(3))));
        self.stamped = Instant::now();
    }

    fn sum_up(&mut self) {
        self.screen.banner("TASKS RECAP");
        self.stamp();
        self.screen.print(&format!("{} ", "=".repeat(RULE_WIDTH)));
        let mut totals: Vec<_> = self.totals.iter().collect();
        match self.config.profile_order {
            SortOrder::Descending => totals.sort_by_key(|(_, took)| std::cmp::Reverse(**took)),
            SortOrder::Ascending => totals.sort_by_key(|(_, took)| **took),
            SortOrder::AsRun => {}
        }
        let width = self.screen.console.width().max(80) - 1;
        for ((title, path), took) in totals.into_iter().take(self.limit) {
            let (title, took) = (format!("{title} "), format!(" {:.2}s", took.as_secs_f64()));
            self.screen.print(&format!("{title:-<0$}{took:->9}", width - 9));
            (self.config.verbosity >= 2)
                .then(|| self.screen.print(&format!("{:-<width$}", format!("{path} "))));
        }
    }
}

impl Timer {
    pub fn new(screen: Screen) -> Self {
        Self { screen, began: Instant::now() }
    }

    pub fn report(&self, event: &Event) {
        if let Event::Recap(_) = event {
            let total = self.began.elapsed().as_secs();
            let (days, hours, minutes, seconds) =
                (total / 86400, total / 3600 % 24, total / 60 % 60, total % 60);
            self.screen.banner("PLAYBOOK RECAP");
            self.screen.print(&format!(
                "Playbook run took {days} days, {hours} hours, {minutes} minutes, {seconds} seconds\n"
            ));
        }
    }
}
