//! The callback `junit`: a test case for each task and host, in a file for each playbook.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use crate::config::Config;
use crate::engine::{Event, Report, Status, TaskInfo};
use crate::error::{Context, Result};
use crate::files;
use crate::python::json;
use crate::report::dump::printable;
use crate::value::Value;
use crate::warnings::warn;

pub struct Junit {
    config: Config,
    playbook: String,
    play: String,
    /// By the task's id.
    starts: HashMap<usize, Instant>,
    cases: Vec<Case>,
}

struct Case {
    task: usize,
    name: String,
    class: String,
    seconds: f64,
    /// The element that the case holds, with its message and its text.
    verdict: (&'static str, Option<String>, String),
}

impl Junit {
    pub fn new(config: &Config) -> Self {
        let (playbook, play, starts, cases) = Default::default();
        Self { config: config.clone(), playbook, play, starts, cases }
    }

    pub fn report(&mut self, event: &Event) {
        match event {
            Event::PlaybookStarted(path) => {
                self.playbook = path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
            }
            Event::PlayStarted { name, .. } => self.play.clone_from(name),
            Event::TaskStarted(task) => drop(self.starts.insert(task.about.id, Instant::now())),
            Event::Finished(report) if report.item.is_none() => {
                self.add(&report.task, &report.host, self.verdict(report))
            }
            Event::Included { task, what, hosts, .. } => {
                self.add(task, "include", ("system-out", None, format!("{what}: [{}]", hosts.join(", "))))
            }
            Event::Recap(_) => self.write().unwrap_or_else(warn),
            _ => {}
        }
    }

    /// Unlike Ansible's, the report has the hosts that were unreachable, so that it does not pass without them.
    fn verdict(&self, report: &Report) -> (&'static str, Option<String>, String) {
        let text = |name| report.whole.get(name).map(Value::to_string);
        let has_failed = match report.status {
            Status::Skipped => return ("skipped", None, text("skip_reason").unwrap_or("skipped".to_owned())),
            Status::Ok => false,
            Status::Changed => self.config.junit_fail_on_change,
            Status::Failed | Status::Unreachable => !report.ignored || self.config.junit_fail_on_ignore,
        };
        let title = &report.task.title;
        let is_expected = has_failed && title.contains("EXPECTED FAILURE");
        let indent = if report.always_shown { 4 } else { 0 };
        let dump = json::dumps(&printable(&report.whole).into(), Some(indent), true, false);
        match &report.error {
            _ if is_expected || has_failed == title.contains("TOGGLE RESULT") => ("system-out", None, dump),
            Some(error) => ("error", Some(error.message.clone()), dump),
            None => {
                let code = || format!("rc={}", text("rc").unwrap_or("0".to_owned()));
                ("failure", Some(text("msg").unwrap_or_else(code)), dump)
            }
        }
    }

    fn add(&mut self, task: &TaskInfo, host: &str, verdict: (&'static str, Option<String>, String)) {
        let (config, about) = (&self.config, &task.about);
        let is_setup = matches!(about.action.rsplit('.').next(), Some("setup" | "gather_facts"));
        let is_wanted = task.title.starts_with(&config.junit_prefix) || verdict.1.is_some();
        if !is_wanted || (is_setup && !config.junit_includes_setup) {
            return;
        }
        let arguments = about.arguments.iter().filter(|_| !config.junit_hides_arguments);
        let arguments: Vec<_> = arguments.map(|(name, value)| format!("{name}={value}")).collect();
        let name = format!("[{host}] {}: {} {}", self.play, task.title.trim(), arguments.join(", "));
        let seconds = self.starts.get(&about.id).map_or(0.0, |start| start.elapsed().as_secs_f64());
        self.cases.push(Case {
            task: about.id,
            name: name.trim_end().to_owned(),
            class: self.class(task),
            seconds,
            verdict,
        });
    }

    fn class(&self, task: &TaskInfo) -> String {
        let mut class = task.path();
        if let Some(start) = &self.config.junit_relative_to {
            class = crate::template::relative_path(&class, &start.to_string_lossy());
        }
        if let Some(stand_in) =
            self.config.junit_out_of_tree.as_ref().filter(|_| Path::new(&class).starts_with(".."))
        {
            class = format!("{stand_in}{}", class.rsplit('/').next().unwrap_or_default());
        }
        match class.rsplit_once(".yml:") {
            Some((file, _)) if self.config.junit_class_by_file => file.to_owned(),
            _ => class,
        }
    }

    fn write(&mut self) -> Result<()> {
        self.cases.sort_by_key(|case| case.task);
        let count = |element| self.cases.iter().filter(|case| case.verdict.0 == element).count();
        let seconds = self.cases.iter().fold(0.0, |total, case| total + case.seconds);
        let faults = format!(r#"disabled="0" errors="{}" failures="{}""#, count("error"), count("failure"));
        let sums = format!(r#"tests="{}" time="{seconds}""#, self.cases.len());
        let (name, skipped) = (escaped(&self.playbook), count("skipped"));
        let mut lines = vec![
            r#"<?xml version="1.0" ?>"#.to_owned(),
            format!("<testsuites {faults} {sums}>"),
            format!("\t<testsuite {faults} name=\"{name}\" skipped=\"{skipped}\" {sums}>"),
        ];
        for Case { name, class, seconds, verdict: (element, message, text), .. } in &self.cases {
            let (name, class, text) = (escaped(name), escaped(class), escaped(text));
            let reason =
                message.as_ref().map(|it| format!(" message=\"{}\" type=\"{element}\"", escaped(it)));
            lines.push(format!("\t\t<testcase classname=\"{class}\" name=\"{name}\" time=\"{seconds}\">"));
            lines.push(format!(
                "\t\t\t<{element}{}>{text}</{element}>\n\t\t</testcase>",
                reason.unwrap_or_default()
            ));
        }
        lines.push("\t</testsuite>\n</testsuites>\n".to_owned());
        let (folder, now) = (&self.config.junit_folder, jiff::Timestamp::now().strftime("%s.%6f"));
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        files::write_atomically(
            &folder.join(format!("{}-{now}.xml", self.playbook)),
            lines.join("\n").as_bytes(),
            0o644,
        )
    }
}

/// XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    let is_banned =
        |it: char| it.is_ascii_control() && !"\t\n\r".contains(it) || "\u{fffe}\u{ffff}".contains(it);
    htmlize::escape_attribute(text.replace(is_banned, "\u{fffd}")).into_owned()
}
