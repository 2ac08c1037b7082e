//! One line for each `assert` that holds, and one with its remedy for each task that fails.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::console::{Colour, Console};
use crate::config::Config;
use crate::engine::{Event, Status};

pub struct Checklist {
    console: Console,
    problems: AtomicUsize,
}

impl Checklist {
    pub fn new(config: &Config) -> Self {
        Self { console: Console::new(config), problems: AtomicUsize::new(0) }
    }

    pub fn problems(&self) -> usize {
        self.problems.load(Ordering::Relaxed)
    }

    pub fn report(&self, event: &Event) {
        let report = match event {
            Event::Finished(report) if !report.ends_loop => report,
            Event::Warning(warning) if warning.excerpt.is_some() => {
                return Console::print_aside(&super::diagnostic::render("WARNING", warning));
            }
            _ => return,
        };
        let message = report.fields.get("msg").map(ToString::to_string).unwrap_or_default();
        match (&report.error, report.status) {
            (Some(error), _) => {
                self.problems.fetch_add(1, Ordering::Relaxed);
                Console::print(&format!("{} {message}", self.console.paint(Colour::Red, "problem")));
                error.hint.iter().for_each(|hint| Console::print(&format!("        {hint}")));
            }
            (None, Status::Ok) if report.always_shown => {
                Console::print(&format!("{}      {message}", self.console.paint(Colour::Green, "ok")))
            }
            _ => {}
        }
    }
}
