//! The view for a terminal: progress is redrawn in place, and only changes and failures stay.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::console::{Colour, Console};
use super::plain::Plain;
use super::summary::Summary;
use crate::config::Config;
use crate::engine::{Event, Status};
use crate::sync::lock;
use crate::terminal;

const REDRAW: Duration = Duration::from_millis(100);
const DETAIL_LINES: usize = 5;
const SPINNER: [char; 4] = ['|', '/', '-', '\\'];

pub struct Live {
    scrollback: Plain,
    summary: Summary,
    progress: Arc<Mutex<Progress>>,
}

#[derive(Default)]
struct Progress {
    play: String,
    /// The running task's title and hosts, and when it started.
    task: Option<(String, usize, Instant)>,
    hosts_done: usize,
    /// Results that were ok, changed, skipped and failed.
    counts: [usize; 4],
    waits: IndexMap<Arc<str>, String>,
    output: VecDeque<String>,
}

impl Live {
    /// Without `can_redraw` there is no progress, only the folded output.
    pub fn start(config: &Config, is_dry_run: bool, can_redraw: bool) -> Self {
        let progress = Arc::new(Mutex::new(Progress::default()));
        let (watched, console) = (Arc::downgrade(&progress), Console::new(config));
        if can_redraw {
            std::thread::spawn(move || {
                while let Some(progress) = watched.upgrade() {
                    // Drawing under the lock keeps a stale picture from following the recap.
                    lock(&progress).draw(&console);
                    std::thread::sleep(REDRAW);
                }
            });
        }
        Self { scrollback: Plain::folded(config), summary: Summary::new(config, is_dry_run), progress }
    }

    pub fn report(&self, event: &Event) {
        lock(&self.progress).follow(event);
        if !matches!(event, Event::Progress { .. } | Event::Retrying { .. } | Event::Included { .. }) {
            self.scrollback.report(event);
        }
        self.summary.report(event);
    }
}

impl Progress {
    fn follow(&mut self, event: &Event) {
        match event {
            Event::PlayStarted { name, number, total, .. } => {
                self.play = format!("Play {number} of {total}: {name}")
            }
            Event::TaskStarted(task) => {
                self.task = Some((task.title.clone(), task.hosts, Instant::now()));
                self.hosts_done = 0;
                if task.in_step {
                    self.waits.clear();
                    self.output.clear();
                }
            }
            Event::Finished(report) if report.item.is_none() => {
                self.hosts_done += 1;
                self.waits.shift_remove(&report.host);
                self.counts[match report.status {
                    Status::Changed => 1,
                    Status::Skipped => 2,
                    Status::Failed | Status::Unreachable if !report.ignored => 3,
                    _ => 0,
                }] += 1;
            }
            Event::Progress { host, message } => drop(self.waits.insert(host.clone(), message.clone())),
            Event::Retrying { host, retries_left, .. } => {
                drop(self.waits.insert(host.clone(), format!("trying again; {retries_left} retries left")))
            }
            Event::Output { host, line } => {
                self.output.push_back(format!("{host} | {line}"));
                self.output.drain(..self.output.len().saturating_sub(DETAIL_LINES));
            }
            Event::Recap(_) | Event::Fatal(_) => self.task = None,
            _ => {}
        }
    }

    fn draw(&self, console: &Console) {
        let Some((title, hosts, start)) = &self.task else { return };
        let (rows, columns) = Console::size();
        let fit = |line: String| {
            line.chars()
                .map(|character| if character.is_control() { ' ' } else { character })
                .take(columns - 1)
                .collect::<String>()
        };
        let elapsed = start.elapsed();
        let spinner = SPINNER[(elapsed.as_millis() / REDRAW.as_millis()) as usize % SPINNER.len()];
        let [ok, changed, skipped, failed] = self.counts;
        let hosts =
            if *hosts > 1 { format!(", {} of {hosts} hosts done", self.hosts_done) } else { String::new() };
        let mut lines = vec![
            String::new(),
            console.paint(
                Colour::Cyan,
                &fit(format!("{}  ok={ok} changed={changed} skipped={skipped} failed={failed}", self.play)),
            ),
            fit(format!("{spinner} {:.1}s {title}{hosts}", elapsed.as_secs_f64())),
        ];
        let waits = self
            .waits
            .iter()
            .take(DETAIL_LINES)
            .flat_map(|(host, message)| message.lines().map(move |line| format!("{host}: {line}")));
        lines.extend(
            waits
                .chain(self.output.iter().cloned())
                .map(|line| console.paint(Colour::Grey, &fit(format!("    {line}")))),
        );
        lines.truncate(rows - 1);
        terminal::draw(&lines);
    }
}
