//! The callback plugins that only Ansible can run. `bridge/python/callbacks.py` is the other end.

use std::time::Duration;

use super::{DIFF_HOOK, by_kind, diff_field, hooks};
use crate::bridge::{Bridge, Session};
use crate::engine::{Event, TaskInfo};
use crate::error::Result;
use crate::report::screen::Screen;
use crate::value::{Map, Value, map};
use crate::warnings::warn;

/// For one event. The run waits meanwhile, as it does under Ansible.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Bridged {
    /// `None` once the plugins have stopped answering.
    session: Option<Session>,
    screen: Screen,
    /// Whether one of the plugins takes the place of rplay's own view.
    has_screen: bool,
    custom_stats: Map,
}

impl Bridged {
    pub fn start(
        bridge: &Bridge,
        screen: Screen,
        main: Option<&str>,
        enabled: &[String],
        own: &[String],
        flags: Map,
    ) -> Result<Self> {
        let mut session = bridge.session()?;
        let request = map! {
            "do" => "load_callbacks",
            "screen" => main,
            "enabled" => enabled.to_vec(),
            "own" => own.to_vec(),
            "flags" => flags,
            // The log would get the colours too.
            "is_coloured" => screen.console.is_coloured() && bridge.config().log_path.is_none(),
        };
        let answer = session.tell(request, PATIENCE)?;
        let has_screen = answer.get("has_screen").is_some_and(Value::is_truthy);
        // The log has the plain view already.
        let screen = if has_screen { Screen::terminal(bridge.config()) } else { screen };
        let bridged = Self { session: Some(session), screen, has_screen, custom_stats: Map::new() };
        bridged.show(&answer);
        Ok(bridged)
    }

    /// Returns whether a plugin has taken over showing the event.
    pub fn report(&mut self, event: &Event) -> bool {
        if let Event::CustomStats(stats) = event {
            self.custom_stats.clone_from(stats);
        }
        for hook in hooks(event) {
            let mut request = self.describe(event, hook);
            request.extend(map! { "do" => "callback", "hook" => hook });
            match self.session.as_mut().map(|session| session.tell(request, PATIENCE)) {
                Some(Ok(printed)) => self.show(&printed),
                Some(Err(error)) => {
                    warn(error.context("the callback plugins miss the rest of the run"));
                    (self.session, self.has_screen) = (None, false);
                }
                None => {}
            }
        }
        self.has_screen && !event.is_aside()
    }

    fn show(&self, printed: &Value) {
        let text = |stream| printed.get(stream)?.as_str().filter(|text| !text.is_empty());
        let lines = |text: &'_ str| text.strip_suffix('\n').unwrap_or(text).to_owned();
        text("out").into_iter().for_each(|text| self.screen.print(&lines(text)));
        text("err").into_iter().for_each(|text| self.screen.aside("INFO", None, &lines(text)));
    }

    fn describe(&self, event: &Event, hook: &str) -> Map {
        match event {
            Event::PlaybookStarted(path) => map! { "path" => path.as_path() },
            Event::PlayStarted { name, pattern, position, .. } => {
                let path = format!("{}:{}", position.path().display(), position.line);
                map! { "name" => name, "pattern" => pattern, "path" => path }
            }
            Event::TaskStarted(task) => map! { "task" => about(task) },
            Event::HostStarted { task, host } | Event::Notified { handler: task, host } => {
                map! { "task" => about(task), "host" => &**host }
            }
            Event::Retrying { task, host, delegate, whole, .. } => map! {
                "task" => about(task), "host" => &**host, "result" => whole.clone(),
                "delegate" => delegate.clone(), "ignored" => false, "is_loop" => false,
            },
            Event::Finished(report) => {
                let mut result = report.whole.clone();
                result.extend((hook == DIFF_HOOK).then(|| ("diff".into(), diff_field(report))));
                map! {
                    "task" => about(&report.task), "host" => &*report.host, "result" => result,
                    "delegate" => report.delegate.clone(), "ignored" => report.ignored, "is_loop" => report.ends_loop,
                }
            }
            Event::Included { task, what, hosts, item } => map! {
                "task" => about(task), "file" => what, "hosts" => hosts.iter().map(|host| &**host).collect::<Value>(),
                "variables" => item.iter().map(|item| ("item", item)).collect::<Map>(),
            },
            Event::Recap(stats) => {
                let mut stats = by_kind(stats);
                stats.insert("custom", self.custom_stats.clone());
                map! { "stats" => stats }
            }
            _ => Map::new(),
        }
    }
}

fn about(task: &TaskInfo) -> Map {
    let about = &task.about;
    map! {
        "id" => about.id,
        "name" => if task.name() == about.action { "" } else { task.name() },
        "is_handler" => task.is_handler,
        "path" => task.path(),
        "action" => &about.action,
        "resolved_action" => &about.resolved_action,
        "role" => about.role.as_ref().map(|(name, _)| name),
        "tags" => about.tags.clone(),
        "args" => about.arguments.clone(),
        "lookup" => about.lookup.clone(),
    }
}
