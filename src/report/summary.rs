//! What a run changed, or what a dry run would change, in one place after the recap.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indexmap::{IndexMap, IndexSet};

use super::console::{Colour, Console};
use crate::config::Config;
use crate::engine::{Event, Report, Status};
use crate::modules::PartState;
use crate::sync::lock;

const SLOWEST_SHOWN: usize = 5;
const HOSTS_SHOWN: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Section {
    Changed,
    WouldRun,
    Unknown,
    Failed,
}

pub struct Summary {
    console: Console,
    is_plan: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The hosts for each line of each section.
    lines: IndexMap<(Section, String), IndexSet<Arc<str>>>,
    running: Option<(String, Instant)>,
    durations: Vec<(Duration, String)>,
}

impl Summary {
    pub fn new(config: &Config, is_plan: bool) -> Self {
        Self { console: Console::new(config), is_plan, state: Mutex::default() }
    }

    pub fn report(&self, event: &Event) {
        let state = &mut *lock(&self.state);
        if matches!(event, Event::TaskStarted(_) | Event::Recap(_)) {
            let slow = state
                .running
                .take()
                .map(|(title, start)| (start.elapsed(), title))
                .filter(|(took, _)| took.as_secs() >= 1);
            state.durations.extend(slow);
        }
        match event {
            Event::TaskStarted(task) if task.in_step => {
                state.running = Some((task.title.clone(), Instant::now()))
            }
            Event::Finished(report) => {
                let mut lines = lines_for_parts(report);
                // A failure that no part accounts for, such as that of `failed_when`, is the task's.
                let is_told = |section| lines.iter().any(|(of, _)| *of == section);
                let own = line_for(report).filter(|(section, _)| !is_told(*section));
                lines.extend(own);
                for line in lines {
                    state.lines.entry(line).or_default().insert(report.host.clone());
                }
            }
            Event::Recap(_) => Console::print(&self.render(std::mem::take(state))),
            _ => {}
        }
    }

    fn render(&self, mut state: State) -> String {
        let mut lines =
            vec![self.console.banner(if self.is_plan { "PLAN" } else { "SUMMARY" }).trim_start().to_owned()];
        for (section, heading, colour) in [
            (Section::Changed, if self.is_plan { "Would change" } else { "Changed" }, Colour::Yellow),
            (Section::WouldRun, "Would run, with effects that a dry run cannot see", Colour::Cyan),
            (Section::Unknown, "Unknown until earlier steps have run", Colour::Purple),
            (Section::Failed, "Failed", Colour::Red),
        ] {
            let entries: Vec<_> = state.lines.iter().filter(|((of, _), _)| *of == section).collect();
            lines.extend(
                (!entries.is_empty())
                    .then(|| self.console.paint(colour, &format!("{heading} ({}):", entries.len()))),
            );
            for ((_, text), hosts) in entries {
                let mut names: Vec<_> = hosts.iter().take(HOSTS_SHOWN).map(ToString::to_string).collect();
                names.sort();
                names.extend(
                    (hosts.len() > HOSTS_SHOWN).then(|| format!("and {} more", hosts.len() - HOSTS_SHOWN)),
                );
                lines.push(format!("  {text} [{}]", names.join(", ")));
            }
        }
        if state.lines.is_empty() {
            lines.push(self.console.paint(
                Colour::Green,
                if self.is_plan { "Nothing would change." } else { "Nothing changed." },
            ));
        }
        state.durations.sort_by(|left, right| right.cmp(left));
        if !self.is_plan && !state.durations.is_empty() {
            lines.push("Slowest:".to_owned());
            lines.extend(
                state
                    .durations
                    .iter()
                    .take(SLOWEST_SHOWN)
                    .map(|(took, title)| format!("  {:>6.1}s  {title}", took.as_secs_f64())),
            );
        }
        lines.join("\n") + "\n"
    }
}

fn lines_for_parts(report: &Report) -> Vec<(Section, String)> {
    let section = |state| match (state, report.status) {
        (PartState::Changed, Status::Changed | Status::Failed) => Some(Section::Changed),
        (PartState::Failed, Status::Failed) if !report.ignored => Some(Section::Failed),
        _ => None,
    };
    report.parts.iter().filter_map(|part| Some((section(part.state)?, part.text.clone()))).collect()
}

fn line_for(report: &Report) -> Option<(Section, String)> {
    let detail = |field| {
        report
            .fields
            .get(field)
            .map(|value| format!(": {}", value.to_string().lines().next().unwrap_or_default()))
    };
    let (section, detail) = match report.status {
        Status::Failed | Status::Unreachable if report.item.is_none() && !report.ignored => {
            (Section::Failed, None)
        }
        _ if report.ends_loop => return None,
        Status::Changed => (Section::Changed, None),
        Status::Skipped if report.is_unknown => (Section::Unknown, detail("msg")),
        Status::Skipped if report.would_run => (Section::WouldRun, None),
        _ => return None,
    };
    let item = report.item.as_ref().map(|item| format!(" (item={item})")).unwrap_or_default();
    Some((section, format!("{}{item}{}", report.task.title, detail.unwrap_or_default())))
}
