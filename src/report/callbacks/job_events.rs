//! The events of ansible-runner, which AWX reads.
//!
//! Each event's data goes to a file. Its text goes to the terminal between two marks, of which the first names that file.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;

use super::{DIFF_HOOK, by_kind, diff_field, hooks, new_id};
use crate::engine::{Event, Report, Status, TaskInfo};
use crate::error::Error;
use crate::python::json;
use crate::value::{Map, Value, map};
use crate::warnings::warn;

const USUAL_LONGEST_RESULT: usize = 700_000;

#[derive(Default)]
pub struct JobEvents {
    folder: PathBuf,
    /// The job's numbers, which each event repeats.
    job: Map,
    /// What every event says of the playbook, the play and the latest task.
    playbook: Map,
    play: Map,
    task: Map,
    /// The ids of this play's tasks, by the engine's.
    task_ids: HashMap<usize, String>,
    /// The id of each task that has started, and how often it has.
    repeats: HashMap<(usize, String), (String, usize)>,
    /// The id of the latest start, which is its task's only the first time.
    start_id: String,
    host_starts: HashMap<Arc<str>, Timestamp>,
    artifacts: Map,
    warnings: HashSet<String>,
}

fn is_set(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| value.eq_ignore_ascii_case("true"))
}

fn iso(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S.%6f+00:00").to_string()
}

impl JobEvents {
    pub fn from_environment() -> Option<Self> {
        let folder = PathBuf::from(std::env::var_os("AWX_ISOLATED_DATA_DIR")?).join("job_events");
        let number = |name: &str| Some((name.to_lowercase(), std::env::var(name).ok()?.parse::<i64>().ok()?));
        let job =
            ["JOB_ID", "AD_HOC_COMMAND_ID", "PROJECT_UPDATE_ID"].into_iter().filter_map(number).collect();
        Some(Self { folder, job, ..Self::default() })
    }

    /// Records `event`, with whatever `show` prints as its text.
    pub fn around(&mut self, event: &Event, show: impl FnOnce()) {
        let mut names = match event {
            Event::Warning(_) | Event::Fatal(_) if self.playbook.is_empty() => Vec::new(),
            Event::Warning(warning) if self.warnings.insert(warning.message.clone()) => vec!["warning"],
            Event::Fatal(_) => vec!["error"],
            _ => hooks(event),
        };
        self.follow(event);
        if self.is_ad_hoc() {
            names.retain(|name| {
                !name.starts_with("playbook_") || matches!(*name, "playbook_on_start" | "playbook_on_stats")
            });
        }
        let Some((last, earlier)) = names.split_last() else { return show() };
        for name in earlier {
            self.begin(event, name);
            mark(event, &Map::new());
        }
        self.begin(event, last);
        show();
        mark(event, &Map::new());
    }

    fn is_ad_hoc(&self) -> bool {
        self.job.contains("ad_hoc_command_id")
    }

    fn follow(&mut self, event: &Event) {
        match event {
            Event::PlaybookStarted(path) => {
                self.playbook = map! { "playbook" => path.as_path(), "playbook_uuid" => new_id() }
            }
            Event::PlayStarted { name, pattern, .. } if !self.is_ad_hoc() => {
                self.play =
                    map! { "play" => name.trim(), "play_uuid" => new_id(), "play_pattern" => pattern };
                (self.task, self.task_ids) = Default::default();
            }
            Event::TaskStarted(task) => {
                let mut first = (new_id(), 0);
                let (id, starts) = match task.about.origin.filter(|_| !task.is_handler) {
                    Some(origin) => self.repeats.entry((origin, task.path())).or_insert(first),
                    None => &mut first,
                };
                *starts += 1;
                self.start_id = if *starts == 1 { id.clone() } else { format!("{id}_{starts}") };
                self.task_ids.insert(task.about.id, id.clone());
                self.task = self.about(task);
            }
            Event::HostStarted { host, .. } => drop(self.host_starts.insert(host.clone(), Timestamp::now())),
            Event::CustomStats(stats) => {
                self.artifacts = stats.get("_run").and_then(Value::as_map).cloned().unwrap_or_default()
            }
            Event::Recap(_) => (self.play, self.task) = Default::default(),
            _ => {}
        }
    }

    fn about(&self, task: &TaskInfo) -> Map {
        let about = &task.about;
        let mut fields = map! {
            "task" => task.name(),
            "task_uuid" => self.task_ids.get(&about.id),
            "task_action" => &about.action,
            "resolved_action" => &about.resolved_action,
            "task_args" => "",
            "task_path" => if self.is_ad_hoc() { String::new() } else { task.path() },
        };
        if let Some((full, short)) = &about.role {
            fields.insert("role", short);
            fields.extend((full != short).then(|| ("resolved_role".into(), full.into())));
        }
        fields
    }

    fn begin(&self, event: &Event, hook: &str) {
        let name = match hook {
            "playbook_on_handler_task_start" => "playbook_on_task_start",
            DIFF_HOOK => "runner_on_file_diff",
            other => other,
        };
        let mut data: Map = [&self.playbook, &self.play, &self.task].into_iter().flatten().collect();
        data.extend(self.particulars(event, hook));
        // An event that starts something has that thing's id.
        let id = match name {
            "playbook_on_start" => data.get("playbook_uuid").cloned(),
            "playbook_on_play_start" => data.get("play_uuid").cloned(),
            "playbook_on_task_start" => Some(Value::from(&self.start_id)),
            _ => None,
        };
        let id = id.unwrap_or_else(|| new_id().into());
        let mut lineage =
            ["task_uuid", "play_uuid", "playbook_uuid"].into_iter().filter_map(|key| data.get(key));
        let parent = lineage.find(|other| **other != id).cloned();
        data.insert("uuid", &id);

        let is_failure = matches!(name, "runner_on_failed" | "runner_item_on_failed");
        let longest = std::env::var("MAX_EVENT_RES").ok().and_then(|it| it.parse().ok());
        if is_set("RUNNER_OMIT_EVENTS") || (is_set("RUNNER_ONLY_FAILED_EVENTS") && !is_failure) {
            data = Map::new();
        } else if data.get("res").is_some_and(|it| it.repr().len() > longest.unwrap_or(USUAL_LONGEST_RESULT))
        {
            data.insert("res", Map::new());
        }
        let mut record = map! {
            "event" => name, "pid" => i64::from(std::process::id()), "uuid" => &id,
            "created" => iso(Timestamp::now()), "event_data" => data,
        };
        record.extend(self.job.clone());
        record.extend(parent.map(|parent| ("parent_uuid".into(), parent)));
        if let Err(error) = self.store(&id, &record.into()) {
            warn(Error::failed(format!("cannot write an event to {}: {error}", self.folder.display())));
        }
        mark(event, &map! { "uuid" => id });
    }

    /// The file is read only after its mark has been printed.
    fn store(&self, id: &Value, record: &Value) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let path = self.folder.join(format!("{id}-partial.json"));
        let mut file = fs::File::options().write(true).create_new(true).mode(0o600).open(path)?;
        file.write_all(json::dumps(record, None, false, true).as_bytes())
    }

    fn particulars(&self, event: &Event, hook: &str) -> Map {
        let on_host = |task: &TaskInfo, host: &str, mut more: Map| {
            more.extend(self.about(task));
            more.insert("host", host);
            more
        };
        match event {
            Event::PlayStarted { name, pattern, .. } => map! { "name" => name.trim(), "pattern" => pattern },
            Event::TaskStarted(task) => map! { "name" => &task.title, "is_conditional" => task.is_handler },
            Event::HostStarted { task, host } => on_host(task, host, Map::new()),
            Event::Notified { handler, host } => map! { "host" => &**host, "handler" => &handler.title },
            Event::Retrying { task, host, whole, .. } => {
                on_host(task, host, map! { "res" => censored(whole) })
            }
            Event::Finished(report) if hook == DIFF_HOOK => {
                on_host(&report.task, &report.host, map! { "diff" => diff_field(report) })
            }
            Event::Finished(report) => on_host(&report.task, &report.host, self.result(report)),
            Event::Included { what, .. } => map! { "included_file" => what },
            Event::Recap(stats) => {
                let mut fields = by_kind(stats);
                fields.insert("artifact_data", self.artifacts.clone());
                fields
            }
            Event::Warning(_) | Event::Fatal(_) => map! { hook => true },
            _ => Map::new(),
        }
    }

    fn result(&self, report: &Report) -> Map {
        let (mut result, about) = (censored(&report.whole), &report.task.about);
        // As under Ansible, AWX does not get to see the environment of a host.
        result.get_mut("ansible_facts").and_then(Value::as_map_mut).map(|facts| facts.remove("ansible_env"));
        let mut fields = map! { "res" => result };
        if report.item.is_some() {
            return fields;
        }
        let start = self.host_starts.get(&report.host).copied();
        let end = start.map(|_| Timestamp::now());
        let duration = start.zip(end).map(|(start, end)| end.duration_since(start).as_secs_f64());
        fields.extend(map! {
            "remote_addr" => &*report.host, "start" => start.map(iso), "end" => end.map(iso), "duration" => duration,
        });
        match report.status {
            Status::Skipped => drop(fields.remove("res")),
            Status::Failed => drop(fields.insert("ignore_errors", report.ignored.then_some(true))),
            _ => {}
        }
        fields.extend(
            (report.status != Status::Unreachable)
                .then(|| ("event_loop".into(), about.lookup.clone().into())),
        );
        fields
    }
}

fn censored(whole: &Map) -> Map {
    match whole.get("censored") {
        Some(note) if whole.get("_ansible_no_log").is_some_and(Value::is_truthy) => {
            map! { "censored" => note }
        }
        _ => whole.clone(),
    }
}

/// A terminal shows nothing of a mark, as the cursor goes back over it and clears the line.
fn mark(event: &Event, content: &Map) {
    let encoded = BASE64_STANDARD.encode(json::dumps(&content.clone().into(), None, false, true));
    let mark = format!("\x1b[K{encoded}\x1b[{}D\x1b[K", encoded.len());
    let mut stream: Box<dyn Write> =
        if event.is_aside() { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
    let _ = stream.write_all(mark.as_bytes()).and_then(|()| stream.flush());
}
