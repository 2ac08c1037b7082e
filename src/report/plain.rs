//! Ansible's default output.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use super::console::Colour;
use super::dump::{dump, printable};
use super::screen::Screen;
use super::{diagnostic, diff};
use crate::config::Config;
use crate::engine::{Counters, Event, Report, Stats, Status, TaskInfo};
use crate::modules::PartState;
use crate::sync::lock;
use crate::value::Map;

pub struct Plain {
    screen: Screen,
    config: Config,
    /// Whether what `debug` prints outlasts `display_ok_hosts`.
    keeps_messages: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The task under whose banner lines now appear.
    announced: Option<TaskInfo>,
    /// Warnings and errors are shown once, however many hosts meet them.
    shown: HashSet<String>,
    last_progress: HashMap<Arc<str>, String>,
    custom_stats: Map,
}

impl Plain {
    pub fn new(config: &Config) -> Self {
        Self::on(Screen::terminal(config), config)
    }

    pub(super) fn on(screen: Screen, config: &Config) -> Self {
        Self { screen, config: config.clone(), keeps_messages: false, state: Mutex::default() }
    }

    /// Leaves out the tasks that changed nothing and have nothing to say.
    pub(super) fn folded(config: &Config) -> Self {
        let config = Config { display_ok_hosts: false, display_skipped_hosts: false, ..config.clone() };
        Self { keeps_messages: true, ..Self::new(&config) }
    }

    pub fn report(&self, event: &Event) {
        let state = &mut *lock(&self.state);
        match event {
            Event::PlayStarted { name, .. } if name.trim().is_empty() => self.screen.banner("PLAY"),
            Event::PlayStarted { name, .. } => self.screen.banner(&format!("PLAY [{}]", name.trim())),
            Event::NoHostsMatched => self.screen.line(Colour::Cyan, "skipping: no hosts matched"),
            Event::NoHostsLeft => self.screen.banner("NO MORE HOSTS LEFT"),
            Event::TaskStarted(task) if !task.in_step => {}
            Event::TaskStarted(task) => {
                state.announced = None;
                state.last_progress.clear();
                if self.config.display_skipped_hosts && self.config.display_ok_hosts {
                    self.announce(task, state);
                }
            }
            Event::Finished(report) => self.finished(report, state),
            Event::Retrying { task, host, delegate, retries_left, whole } => {
                let (host, is_shown) =
                    (with_delegate(host, delegate), whole.contains("_ansible_verbose_always"));
                let mut text =
                    format!("FAILED - RETRYING: [{host}]: {} ({retries_left} retries left).", task.title);
                if is_shown || self.config.verbosity > 2 {
                    text += &format!("Result was: {}", dump(&printable(whole), is_shown, &self.config));
                }
                self.announce(task, state);
                self.screen.line(Colour::Grey, &text);
            }
            Event::Included { .. } if !self.config.display_included_hosts => {}
            Event::Included { task, what, hosts, item } => {
                self.announce(task, state);
                let item = item.as_ref().map(|item| format!(" => (item={item})")).unwrap_or_default();
                self.screen.line(Colour::Cyan, &format!("included: {what} for {}{item}", hosts.join(", ")));
            }
            Event::Progress { host, message } => {
                let last = state.last_progress.insert(host.clone(), message.clone()).unwrap_or_default();
                for line in message.lines().filter(|line| !last.lines().any(|shown| shown == *line)) {
                    self.screen.aside("INFO", Some(Colour::Grey), &format!("[{host}] {line}"));
                }
            }
            Event::Output { .. }
            | Event::PlaybookStarted(_)
            | Event::HostStarted { .. }
            | Event::Notified { .. } => {}
            Event::CustomStats(stats) => state.custom_stats.clone_from(stats),
            Event::Notice(message) => self.screen.aside("INFO", None, message),
            Event::Warning(warning) => {
                let text = diagnostic::render("WARNING", warning);
                if state.shown.insert(text.clone()) {
                    self.screen.aside("WARNING", Some(Colour::Purple), &text);
                }
            }
            Event::Fatal(error) => {
                self.screen.aside("ERROR", Some(Colour::Red), &diagnostic::render("ERROR", error))
            }
            Event::Recap(stats) => {
                self.recap(stats);
                self.custom_stats(&state.custom_stats);
            }
        }
    }

    /// Prints the task's banner, unless it is the latest one already.
    fn announce(&self, task: &TaskInfo, state: &mut State) {
        if state.announced.as_ref().is_some_and(|announced| {
            announced.title == task.title && announced.position.line == task.position.line
        }) {
            return;
        }
        let kind = if task.is_handler { "RUNNING HANDLER" } else { "TASK" };
        self.screen.banner(&format!("{kind} [{}]", task.title.trim()));
        if self.config.verbosity >= 2 {
            self.screen.line(Colour::Grey, &format!("task path: {}", task.path()));
        }
        state.announced = Some(task.clone());
    }

    fn finished(&self, report: &Report, state: &mut State) {
        let is_shown = match report.status {
            Status::Skipped => self.config.display_skipped_hosts,
            Status::Ok | Status::Changed if report.ends_loop || report.is_include => false,
            Status::Ok => self.config.display_ok_hosts || (self.keeps_messages && report.is_message),
            Status::Changed | Status::Failed | Status::Unreachable => true,
        };
        if !is_shown {
            return;
        }
        self.announce(&report.task, state);
        let diffs = report.diffs.iter().filter(|_| report.status == Status::Changed);
        diffs
            .map(|diff| diff::render(diff, self.config.diff_context, &self.screen.console))
            .filter(|text| !text.is_empty())
            .for_each(|text| self.screen.print(&text));
        if let Some(error) = report
            .error
            .as_ref()
            .map(|error| diagnostic::render("ERROR", error))
            .filter(|text| state.shown.insert(text.clone()))
        {
            self.screen.line(Colour::Red, &error);
        }
        if !report.ends_loop || report.status == Status::Skipped || report.is_message {
            self.status_line(report);
        }
        for part in &report.parts {
            match part.state {
                PartState::Unchanged if report.status == Status::Failed => {}
                PartState::Unchanged => self.screen.line(Colour::Green, &part.text),
                PartState::Changed => self.screen.line(Colour::Yellow, &part.text),
                PartState::Failed => self.screen.line(Colour::Red, &part.text),
            }
        }
        if report.ignored {
            self.screen.line(Colour::Cyan, "...ignoring");
        }
    }

    fn status_line(&self, report: &Report) {
        let host = with_delegate(&report.host, &report.delegate);
        let dump = || dump(&report.fields, report.always_shown, &self.config);
        let is_told_in_parts = !report.parts.is_empty() && (self.config.verbosity == 0 || report.is_message);
        let details = || {
            if !is_told_in_parts && (report.always_shown || self.config.verbosity > 0) {
                format!(" => {}", dump())
            } else {
                String::new()
            }
        };
        let item =
            |after| report.item.as_ref().map(|item| format!(" => (item={item}){after}")).unwrap_or_default();
        let (colour, text) = match (report.status, &report.item) {
            (Status::Ok, _) => (Colour::Green, format!("ok: [{host}]{}{}", item(""), details())),
            (Status::Changed, _) => (Colour::Yellow, format!("changed: [{host}]{}{}", item(""), details())),
            (Status::Skipped, _) => {
                (Colour::Cyan, format!("skipping: [{}]{}{}", report.host, item(" "), details()))
            }
            (Status::Failed, _) if is_told_in_parts => {
                (Colour::Red, format!("fatal: [{host}]: FAILED!{}", item("")))
            }
            (Status::Failed | Status::Unreachable, Some(item)) => {
                (Colour::Red, format!("failed: [{host}] (item={item}) => {}", dump()))
            }
            (Status::Failed, None) => (Colour::Red, format!("fatal: [{host}]: FAILED! => {}", dump())),
            (Status::Unreachable, None) => {
                (Colour::BrightRed, format!("fatal: [{host}]: UNREACHABLE! => {}", dump()))
            }
        };
        self.screen.line(colour, &text);
    }

    fn recap(&self, stats: &Stats) {
        self.screen.banner("PLAY RECAP");
        for (host, counters) in stats {
            let Counters { ok, changed, unreachable, failed, skipped, rescued, ignored } = *counters;
            let columns = [
                ("ok", ok, Colour::Green),
                ("changed", changed, Colour::Yellow),
                ("unreachable", unreachable, Colour::BrightRed),
                ("failed", failed, Colour::Red),
                ("skipped", skipped, Colour::Cyan),
                ("rescued", rescued, Colour::Green),
                ("ignored", ignored, Colour::Purple),
            ];
            let columns = columns.map(|(name, count, colour)| {
                let column = format!("{name}={count:<4}");
                if count == 0 { column } else { self.screen.console.paint(colour, &column) }
            });
            let colour = if failed + unreachable > 0 {
                Colour::Red
            } else if changed > 0 {
                Colour::Yellow
            } else {
                Colour::Green
            };
            let host = self.screen.console.paint(colour, &format!("{host:<26}"));
            self.screen.print(&format!("{host} : {}", columns.join(" ")));
        }
        self.screen.print("");
    }

    fn custom_stats(&self, stats: &Map) {
        if stats.is_empty() || !self.config.show_custom_stats {
            return;
        }
        self.screen.banner("CUSTOM STATS:");
        let mut owners: Vec<_> = stats.iter().map(|(owner, values)| (owner.to_string(), values)).collect();
        owners.sort_by(|(left, _), (right, _)| (left == "_run", left).cmp(&(right == "_run", right)));
        for (owner, values) in owners {
            let owner = if owner == "_run" { "\n\tRUN".to_owned() } else { format!("\t{owner}") };
            let values = crate::python::json::dumps(values, Some(1), true, false).replace('\n', "");
            self.screen.print(&format!("{owner}: {values}"));
        }
        self.screen.print("");
    }
}

pub(super) fn with_delegate(host: &str, delegate: &Option<String>) -> String {
    delegate.as_ref().map_or_else(|| host.to_owned(), |to| format!("{host} -> {to}"))
}
