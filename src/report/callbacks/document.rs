//! The callback `ansible.posix.json`: the whole run as one document, after its end.

use std::collections::HashMap;

use super::new_id;
use crate::config::Config;
use crate::engine::{Event, Stats, Status};
use crate::python::json;
use crate::report::screen::Screen;
use crate::value::{Map, Value, map};

pub struct Document {
    screen: Screen,
    indent: Option<usize>,
    shows_custom_stats: bool,
    custom_stats: Map,
    plays: Vec<(Span, Vec<(Span, Map)>)>,
    /// Each task's place in the current play, by id.
    places: HashMap<usize, usize>,
}

/// A play or a task.
struct Span {
    names: Map,
    duration: Map,
}

impl Span {
    fn start(name: &str, path: String) -> Self {
        Self {
            names: map! { "name" => name, "id" => new_id(), "path" => path },
            duration: map! { "start" => now() },
        }
    }

    fn to_map(&self) -> Map {
        let mut whole = self.names.clone();
        whole.insert("duration", self.duration.clone());
        whole
    }
}

fn now() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}

impl Document {
    pub fn new(screen: Screen, config: &Config) -> Self {
        Self {
            screen,
            indent: Some(config.json_indent).filter(|width| *width > 0),
            shows_custom_stats: config.show_custom_stats,
            custom_stats: Map::new(),
            plays: Vec::new(),
            places: HashMap::new(),
        }
    }

    pub fn report(&mut self, event: &Event) {
        match (event, self.plays.last_mut()) {
            (Event::PlayStarted { name, position, .. }, _) => {
                let path = format!("{}:{}", position.path().display(), position.line);
                self.plays.push((Span::start(name, path), Vec::new()));
                self.places.clear();
            }
            (Event::TaskStarted(task), Some((_, tasks))) => {
                self.places.insert(task.about.id, tasks.len());
                tasks.push((Span::start(&task.title, task.path()), Map::new()));
            }
            (Event::Finished(report), Some((play, tasks))) if report.item.is_none() => {
                let Some(&place) = self.places.get(&report.task.about.id) else { return };
                let (mut result, (task, hosts)) = (report.whole.clone(), &mut tasks[place]);
                result.insert("action", &report.task.about.action);
                result.extend((report.status == Status::Failed).then(|| ("failed".into(), true.into())));
                result.extend((report.status == Status::Skipped).then(|| ("skipped".into(), true.into())));
                hosts.insert(&*report.host, result);
                [play, task].into_iter().for_each(|span| drop(span.duration.insert("end", now())));
            }
            (Event::CustomStats(stats), _) if self.shows_custom_stats => self.custom_stats.clone_from(stats),
            (Event::Recap(stats), _) => {
                self.screen.print(&json::dumps(&self.whole(stats), self.indent, true, true))
            }
            _ => {}
        }
    }

    fn whole(&self, stats: &Stats) -> Value {
        let task = |(task, hosts): &(Span, Map)| map! { "task" => task.to_map(), "hosts" => hosts.clone() };
        let plays = self.plays.iter().map(|(play, tasks)| {
            map! { "play" => play.to_map(), "tasks" => tasks.iter().map(task).collect::<Value>() }
        });
        let stats = stats.iter().map(|(host, it)| {
            let counts = map! {
                "ok" => it.ok, "changed" => it.changed, "failures" => it.failed, "unreachable" => it.unreachable,
                "skipped" => it.skipped, "rescued" => it.rescued, "ignored" => it.ignored,
            };
            (&**host, counts)
        });
        let mut by_host = self.custom_stats.clone();
        let of_run = by_host.remove("_run").unwrap_or_else(|| Map::new().into());
        Value::from(map! {
            "plays" => plays.collect::<Value>(),
            "stats" => stats.collect::<Map>(),
            "custom_stats" => by_host,
            "global_custom_stats" => of_run,
        })
    }
}
