//! One JSON object per event and line. `docs/output.md` documents them; fields may be added but never changed.

use serde_json::{Value as Json, json};

use super::console::Console;
use super::diff;
use crate::engine::{Diagnostic, Event, Excerpt, Report, Status, TaskInfo};
use crate::error::Position;
use crate::value::Value;

const VERSION: u32 = 1;

pub fn report(event: &Event, diff_context: usize) {
    let (name, details) = match event {
        Event::PlayStarted { name, number, total, .. } => {
            ("play_started", json!({ "name": name, "number": number, "total": total }))
        }
        Event::NoHostsMatched => ("no_hosts_matched", json!({})),
        Event::NoHostsLeft => ("no_hosts_left", json!({})),
        Event::TaskStarted(info) => ("task_started", json!({ "task": task(info), "hosts": info.hosts })),
        Event::Finished(report) => (
            if report.item.is_some() { "item_finished" } else { "task_finished" },
            finished(report, diff_context),
        ),
        Event::Retrying { task: info, host, delegate, retries_left, .. } => {
            let host = super::plain::with_delegate(host, delegate);
            ("retrying", json!({ "task": task(info), "host": host, "retries_left": retries_left }))
        }
        Event::Included { task: info, what, hosts, item } => (
            "included",
            json!({ "task": task(info), "name": what, "hosts": hosts, "item": serde_json::to_value(item).ok() }),
        ),
        Event::Progress { host, message } => ("progress", json!({ "host": host, "message": message })),
        Event::Output { host, line } => ("output", json!({ "host": host, "line": line })),
        Event::Notice(message) => ("notice", json!({ "message": message })),
        Event::Warning(warning) => ("warning", diagnostic(warning)),
        Event::Fatal(error) => ("error", diagnostic(error)),
        Event::CustomStats(stats) => ("custom_stats", json!({ "stats": serde_json::to_value(stats).ok() })),
        Event::PlaybookStarted(_) | Event::HostStarted { .. } | Event::Notified { .. } => return,
        Event::Recap(stats) => ("recap", json!({ "hosts": stats })),
    };
    let mut line = json!({ "version": VERSION, "time": jiff::Timestamp::now().to_string(), "event": name });
    if let (Some(line), Json::Object(details)) = (line.as_object_mut(), details) {
        line.extend(details);
    }
    Console::print(&line.to_string());
}

fn finished(report: &Report, diff_context: usize) -> Json {
    let status = match report.status {
        Status::Ok => "ok",
        Status::Changed => "changed",
        Status::Skipped if report.is_unknown => "unknown",
        Status::Skipped if report.would_run => "would_run",
        Status::Skipped => "skipped",
        Status::Failed => "failed",
        Status::Unreachable => "unreachable",
    };
    let diffs: String =
        report.diffs.iter().map(|change| diff::render(change, diff_context, &Console::COLOURLESS)).collect();
    json!({
        "task": task(&report.task),
        "host": report.host,
        "delegate": report.delegate,
        "status": status,
        "ignored": report.ignored,
        "item": serde_json::to_value(&report.item).ok(),
        "result": serde_json::to_value(&report.fields).unwrap_or_else(|_| Value::from(report.fields.clone()).repr().into()),
        "diff": (!diffs.is_empty()).then_some(diffs),
        "error": report.error.as_ref().map(diagnostic),
    })
}

fn task(info: &TaskInfo) -> Json {
    json!({ "name": info.title, "handler": info.is_handler, "origin": origin(&info.position) })
}

fn origin(position: &Position) -> Json {
    json!({ "file": position.path().to_string_lossy(), "line": position.line, "column": position.column })
}

fn diagnostic(diagnostic: &Diagnostic) -> Json {
    let place = |excerpt: &Option<Excerpt>| excerpt.as_ref().map(|excerpt| origin(&excerpt.position));
    let notes: Vec<_> = diagnostic
        .notes
        .iter()
        .map(|(text, excerpt)| json!({ "message": text, "origin": place(excerpt) }))
        .collect();
    json!({ "message": diagnostic.message, "origin": place(&diagnostic.excerpt), "notes": notes, "hint": diagnostic.hint })
}
