//! Ansible's callbacks: those that rplay has itself, and the way to all others.

mod bridged;
mod brief;
mod document;
mod job_events;
mod junit;
mod timing;

pub use bridged::Bridged;
pub use brief::{Brief, Tree};
pub use document::Document;
pub use job_events::JobEvents;
pub use junit::Junit;
pub use timing::{Profile, Timer};

use crate::engine::{Counters, Event, Report, Stats, Status};
use crate::modules::Diff;
use crate::value::{Map, Value};

const DIFF_HOOK: &str = "on_file_diff";

/// The methods that Ansible would call for `event`, without their `v2_`.
fn hooks(event: &Event) -> Vec<&'static str> {
    let hook = match event {
        Event::PlaybookStarted(_) => "playbook_on_start",
        Event::PlayStarted { .. } => "playbook_on_play_start",
        Event::NoHostsMatched => "playbook_on_no_hosts_matched",
        Event::NoHostsLeft => "playbook_on_no_hosts_remaining",
        Event::TaskStarted(task) if task.is_handler => "playbook_on_handler_task_start",
        Event::TaskStarted(_) => "playbook_on_task_start",
        Event::HostStarted { .. } => "runner_on_start",
        Event::Notified { .. } => "playbook_on_notify",
        Event::Retrying { .. } => "runner_retry",
        Event::Included { .. } => "playbook_on_include",
        Event::Recap(_) => "playbook_on_stats",
        Event::Finished(report) => match (report.status, report.item.is_some()) {
            (Status::Ok | Status::Changed, is_item) => {
                let diff = (!report.diffs.is_empty()).then_some(DIFF_HOOK);
                return diff
                    .into_iter()
                    .chain([if is_item { "runner_item_on_ok" } else { "runner_on_ok" }])
                    .collect();
            }
            (Status::Skipped, true) => "runner_item_on_skipped",
            (Status::Skipped, false) => "runner_on_skipped",
            (Status::Failed | Status::Unreachable, true) => "runner_item_on_failed",
            (Status::Failed, false) => "runner_on_failed",
            (Status::Unreachable, false) => "runner_on_unreachable",
        },
        _ => return Vec::new(),
    };
    vec![hook]
}

/// The counters as Ansible keeps them: by kind, and then by host, without zeros.
fn by_kind(stats: &Stats) -> Map {
    let column = |count: fn(&Counters) -> usize| {
        let counts = stats.iter().map(|(host, counters)| (&**host, count(counters)));
        counts.filter(|(_, count)| *count > 0).collect::<Map>()
    };
    crate::value::map! {
        "changed" => column(|it| it.changed),
        "dark" => column(|it| it.unreachable),
        "failures" => column(|it| it.failed),
        "ignored" => column(|it| it.ignored),
        "ok" => column(|it| it.ok),
        "processed" => column(|_| 1),
        "rescued" => column(|it| it.rescued),
        "skipped" => column(|it| it.skipped),
    }
}

fn diff_field(report: &Report) -> Value {
    match &report.diffs[..] {
        [only] => only.field(),
        several => several.iter().map(Diff::field).collect(),
    }
}

/// A random id in the form of a UUID.
fn new_id() -> String {
    let digits = hex::encode(rand::random::<[u8; 16]>());
    format!("{}-{}-4{}-a{}-{}", &digits[..8], &digits[8..12], &digits[13..16], &digits[17..20], &digits[20..])
}
