//! Notifications, and the handlers that they stand for.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::Batch;
use crate::engine::{Event, TaskInfo};
use crate::error::{Error, Result, did_you_mean};
use crate::playbook::{Step, Steps, Task};
use crate::template::is_template;
use crate::warnings::warn;

/// The play's handlers, in running order. Included roles add theirs at the end.
#[derive(Default)]
pub struct Handlers {
    tasks: Vec<Arc<Task>>,
    steps: Steps,
    /// Each block of handlers, or stretch between blocks. A later group hides the names of an earlier one.
    groups: Vec<Range<usize>>,
    /// The names that a search or a banner has had to template. As in Ansible, the others count as they are written.
    names: HashMap<usize, String>,
}

impl Handlers {
    /// `names` are those of an earlier batch, whose included roles are gone.
    pub fn new(groups: &[Vec<Arc<Task>>], names: HashMap<usize, String>) -> Self {
        let mut handlers = Self { names, ..Self::default() };
        handlers.add(groups);
        handlers.names.retain(|index, _| *index < handlers.tasks.len());
        handlers
    }

    pub fn into_names(self) -> HashMap<usize, String> {
        self.names
    }

    pub fn add(&mut self, groups: &[Vec<Arc<Task>>]) {
        for group in groups.iter().filter(|group| !group.is_empty()) {
            self.groups.push(self.tasks.len()..self.tasks.len() + group.len());
            self.tasks.extend(group.iter().cloned());
        }
        if self.steps.len() < self.tasks.len() {
            self.steps = self.tasks.iter().cloned().map(Step::Task).collect();
        }
    }
}

/// Whether `notification` is a handler's `name` or topic, alone or after its role's name, with or without the collection's.
fn answers_to(handler: &Task, name: &str, notification: &str) -> bool {
    let prefix = notification.strip_suffix(name).and_then(|rest| rest.strip_suffix(" : "));
    name == notification
        || prefix
            .zip(handler.inherited.role.as_ref())
            .is_some_and(|(prefix, role)| prefix == role.name || prefix == role.short_name)
}

impl Batch<'_, '_> {
    pub(super) fn notify(&mut self, host: usize, notification: &str, notifier: &Task) -> Result<()> {
        if self.hosts[host].notifications.iter().any(|earlier| earlier == notification)
            && !notifier.inherited.in_handlers
        {
            return Ok(());
        }
        let handlers = self.handlers_for(notification)?;
        if handlers.is_empty() {
            let names = self.handlers.tasks.iter().filter_map(|handler| handler.name.as_deref());
            let error = Error::failed(format!(
                "The requested handler '{notification}' was not found, by name or by 'listen'"
            ));
            let error = error.with_hint(did_you_mean(notification, names));
            if self.runner.library.config.error_on_missing_handler {
                return Err(error);
            }
            warn(notifier.locate(error));
        } else if notifier.inherited.in_handlers {
            self.make_due(host, handlers);
        } else {
            self.hosts[host].notifications.push(notification.to_owned());
        }
        Ok(())
    }

    fn make_due(&mut self, host: usize, handlers: Vec<usize>) {
        let host = &mut self.hosts[host];
        for index in handlers {
            if host.due_handlers.insert(index) && self.runner.shared.events.is_detailed() {
                let task = &self.handlers.tasks[index];
                let name = self.handlers.names.get(&index).map(String::as_str).or(task.name.as_deref());
                let handler = TaskInfo::new(task, task.title_with(name), true);
                self.runner.emit(Event::Notified { handler, host: host.name.clone() });
            }
        }
    }

    /// Sends the host through its due handlers in place of its current task.
    pub(super) fn flush_handlers(&mut self, host: usize) -> Result<()> {
        for notification in std::mem::take(&mut self.hosts[host].notifications) {
            let handlers = self.handlers_for(&notification)?;
            self.make_due(host, handlers);
        }
        let host = &mut self.hosts[host];
        if host.due_handlers.is_empty() {
            host.cursor.advance()
        } else {
            host.cursor.flush(self.handlers.steps.clone())
        }
        Ok(())
    }

    /// Keeps the name under which the handler at the host's cursor is about to run.
    pub(super) fn settle_handler_name(&mut self, host: usize, name: Option<String>) {
        self.handlers.names.extend(self.hosts[host].cursor.handler().zip(name));
    }

    pub(super) fn settled_handler_name(&self, host: usize) -> Option<&str> {
        self.handlers.names.get(&self.hosts[host].cursor.handler()?).map(String::as_str)
    }

    /// The handler at the host's cursor runs once for all, so it is due nowhere any more.
    pub(super) fn withdraw_handler(&mut self, host: usize) {
        if let Some(handler) = self.hosts[host].cursor.handler() {
            self.hosts.iter_mut().for_each(|host| _ = host.due_handlers.remove(&handler));
        }
    }

    /// The one handler of that name, and every distinct one that listens to it.
    fn handlers_for(&mut self, notification: &str) -> Result<Vec<usize>> {
        let mut named = None;
        let mut listeners = Vec::new();
        let mut listener_names = HashSet::new();
        for index in self.handlers.groups.clone().into_iter().rev().flatten() {
            let handler = &self.handlers.tasks[index];
            if named.is_none() && !self.handlers.names.contains_key(&index) {
                let name = self.handler_name(handler)?;
                self.handlers.names.extend(name.map(|name| (index, name)));
            }
            let name = self.handlers.names.get(&index).map(String::as_str);
            if name.is_some_and(|name| answers_to(handler, name, notification)) {
                named.get_or_insert(index);
            }
            let name = name.or(handler.name.as_deref()).filter(|name| !name.is_empty());
            if handler
                .control
                .listen
                .iter()
                .any(|topic| answers_to(handler, &topic.to_string(), notification))
                && name.is_none_or(|name| listener_names.insert(name.to_owned()))
            {
                listeners.push(index);
            }
        }
        listeners.extend(named);
        Ok(listeners)
    }

    /// A handler's name, which no host's variables may shape. `None` if it needs them.
    fn handler_name(&self, handler: &Task) -> Result<Option<String>> {
        let Some(name) = handler.name.as_ref().filter(|name| is_template(name)) else {
            return Ok(handler.name.as_deref().map(str::to_owned));
        };
        match self.runner.library.templar.resolve(&name.clone().into(), &self.scope(None, handler)?) {
            Ok(resolved) => Ok(resolved.map(|name| name.to_string())),
            Err(error) => {
                if handler.control.listen.is_empty() {
                    warn(error.context("this handler cannot be notified by name"));
                }
                Ok(None)
            }
        }
    }
}
