//! The output of ad-hoc commands: the callbacks `minimal`, `oneline` and `tree`.

use std::path::PathBuf;

use crate::config::Config;
use crate::engine::{Event, Report, Status};
use crate::error::Context;
use crate::files;
use crate::python::json;
use crate::report::console::Colour;
use crate::report::dump::{dump, printable};
use crate::report::screen::Screen;
use crate::report::{diagnostic, diff};
use crate::value::Value;
use crate::warnings::warn;

pub struct Brief {
    screen: Screen,
    config: Config,
    is_one_line: bool,
}

/// Keeps each host's last result in a file of this folder.
pub struct Tree(pub PathBuf);

impl Brief {
    pub fn new(screen: Screen, config: &Config, is_one_line: bool) -> Self {
        Self { screen, config: config.clone(), is_one_line }
    }

    pub fn report(&self, event: &Event) {
        let Event::Finished(report) = event else { return };
        if !self.is_one_line {
            let diffs = report.diffs.iter().filter(|_| report.status == Status::Changed);
            let diffs = diffs.map(|it| diff::render(it, self.config.diff_context, &self.screen.console));
            diffs.filter(|text| !text.is_empty()).for_each(|text| self.screen.print(&text));
            // The result says what is wrong, but not what to try.
            if let Some(error) = report.error.as_ref().filter(|error| error.hint.is_some()) {
                self.screen.aside("ERROR", Some(Colour::Red), &diagnostic::render("ERROR", error));
            }
        }
        if report.item.is_none() {
            let (colour, text) = self.describe(report);
            self.screen.line(colour, &format!("{} | {text}", report.host));
        }
    }

    fn describe(&self, report: &Report) -> (Colour, String) {
        let text = |name| report.whole.get(name).map(Value::to_string).unwrap_or_default();
        let (colour, state) = match report.status {
            Status::Ok => (Colour::Green, "SUCCESS"),
            Status::Changed => (Colour::Yellow, "CHANGED"),
            Status::Skipped => return (Colour::Cyan, "SKIPPED".to_owned()),
            Status::Failed => (Colour::Red, "FAILED!"),
            Status::Unreachable if self.is_one_line => {
                return (Colour::BrightRed, format!("UNREACHABLE!: {}", text("msg")));
            }
            Status::Unreachable => (Colour::BrightRed, "UNREACHABLE!"),
        };
        let is_command =
            matches!(report.task.about.action.rsplit('.').next(), Some("command" | "shell" | "raw"))
                && report.status != Status::Unreachable
                && !report.whole.contains("ansible_job_id");
        let code = report.whole.get("rc").map_or("-1".to_owned(), Value::to_string);
        let heading = format!("{} | rc={code}", state.trim_end_matches('!'));
        let escaped = |name| text(name).replace('\n', "\\n").replace('\r', "\\r");
        let fields = || if report.is_message { report.fields.clone() } else { printable(&report.whole) };
        let description = match (is_command, self.is_one_line) {
            (true, false) => format!("{heading} >>\n{}{}{}", text("stdout"), text("stderr"), text("msg")),
            (false, false) => format!("{state} => {}", dump(&fields(), true, &self.config)),
            (true, true) if report.status != Status::Failed => {
                let errors =
                    Some(escaped("stderr")).filter(|it| !it.is_empty()).map(|it| format!(" (stderr) {it}"));
                format!("{heading} | (stdout) {}{}", escaped("stdout"), errors.unwrap_or_default())
            }
            (_, true) => {
                let indent = if report.always_shown { 4 } else { 0 };
                let dumped = json::dumps(&printable(&report.whole).into(), Some(indent), true, false);
                format!("{state} => {}", dumped.replace('\n', ""))
            }
        };
        (colour, description)
    }
}

impl Tree {
    pub fn report(&self, event: &Event) {
        if let Event::Finished(report) = event
            && report.status != Status::Skipped
        {
            let text =
                json::dumps(&printable(&report.whole).into(), report.always_shown.then_some(4), true, false);
            let file = self.0.join(report.host.replace('/', "%2F"));
            let made = std::fs::create_dir_all(&self.0)
                .with_context(|| format!("cannot create {}", self.0.display()));
            made.and_then(|()| files::write_atomically(&file, text.as_bytes(), 0o600)).unwrap_or_else(warn);
        }
    }
}
