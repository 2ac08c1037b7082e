//! `rplay doctor PLAYBOOK`: everything that a playbook uses. No host is reached, and no task's template is evaluated.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::bridged_tasks::ForeseenTasks;
use super::{Finding, Runner, Standing, connection};
use crate::bridge::PluginKind;
use crate::error::{Error, Position, Result, Source};
use crate::modules::{Payload, registry};
use crate::playbook::{Action, Play, Playbook, Task};
use crate::target::BecomeMethod;
use crate::template::{self, Scope, is_template, outline};
use crate::value::{Map, Text, Value};
use crate::vars::{PlayVars, Variables, mapping_in};

const MAX_FOLDER_DEPTH: usize = 8;

struct Checkup<'a> {
    runner: &'a Runner,
    findings: Vec<Finding>,
    seen_files: HashSet<PathBuf>,
    has_other_delimiters: bool,
    /// Whether each filter, test and lookup is native, or why it is missing.
    verdicts: HashMap<(PluginKind, String), Result<bool>>,
}

impl Runner {
    /// Sorted by standing, subject and place.
    pub fn check_compatibility(&mut self, playbooks: &[Playbook]) -> Result<Vec<Finding>> {
        let mut scopes = Vec::new();
        for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
            // The hosts may be named by a variable that only the run has.
            let hosts = self.preview(play).map(|(.., hosts)| hosts).unwrap_or_default();
            let on_hosts = hosts.iter().map(|host| Variables::new(&self.store).on_host(host));
            for variables in on_hosts.chain([Ok(Variables::new(&self.store))]) {
                scopes.push((play, variables?.in_play(&play.vars, &self.library.templar)?));
            }
        }
        let ForeseenTasks { tasks, gaps, .. } = ForeseenTasks::of(playbooks, self, true);
        let mut checkup = Checkup {
            runner: self,
            findings: gaps,
            seen_files: HashSet::new(),
            verdicts: HashMap::new(),
            has_other_delimiters: tasks.iter().any(|(task, _)| sets_delimiters(task)),
        };
        checkup.inventory_plugins();
        scopes.iter().for_each(|(play, variables)| checkup.play(play, variables));
        for (task, vars) in tasks.iter().filter(|(task, _)| !task.implicit) {
            let on_host = scopes.iter().find(|(play, _)| Arc::ptr_eq(&play.vars.vars, &vars.vars));
            checkup.task(task, vars, on_host.map(|(_, variables)| variables))?;
        }
        if let Some((play, _)) = scopes.first() {
            checkup.vars_plugins(&play.position);
        }
        let gaps = self.library.loader.take_gaps();
        checkup
            .findings
            .extend(gaps.iter().filter_map(|error| Some(Finding::of_error(error, error.position()?))));
        let key = |finding: &Finding| {
            (
                finding.standing,
                finding.subject.clone(),
                finding.position.path().to_owned(),
                finding.position.line,
            )
        };
        let mut findings = checkup.findings;
        findings.sort_by_cached_key(key);
        findings.dedup_by_key(|finding| key(finding));
        let place = |finding: &Finding| (finding.subject.clone(), finding.position.to_string());
        let certain: HashSet<_> =
            findings.iter().filter(|it| it.standing == Standing::Missing).map(place).collect();
        findings
            .retain(|finding| finding.standing != Standing::Unknown || !certain.contains(&place(finding)));
        Ok(findings)
    }
}

impl Checkup<'_> {
    fn inventory_plugins(&mut self) {
        let bridge = &self.runner.library.bridge;
        for (name, position) in &self.runner.store.inventory().plugins {
            let can = bridge.usable().and_then(|_| bridge.find(PluginKind::Inventory, name));
            self.findings.push(Finding::foreign(format!("inventory plugin {name}"), can, position));
        }
    }

    fn vars_plugins(&mut self, position: &Position) {
        if self.runner.store.inventory().has_vars_plugins() {
            let can = self.runner.library.bridge.usable().map(drop);
            self.findings.push(Finding::foreign("vars plugins".to_owned(), can, position));
        }
    }

    fn play(&mut self, play: &Play, variables: &Variables) {
        play.strategy.iter().for_each(|strategy| self.setting("strategy", strategy, &play.position));
        for name in variables.defined_names() {
            for definition in variables.definitions(&name) {
                self.variable(
                    &name,
                    &definition.value,
                    definition.position.as_ref().unwrap_or(&play.position),
                );
            }
        }
    }

    fn task(&mut self, task: &Task, play: &Arc<PlayVars>, on_host: Option<&Variables>) -> Result<()> {
        let (library, inherited, position) = (&self.runner.library, &task.inherited, &task.position);
        self.module(task);
        self.templates_in(&task.written, position);
        inherited.environment.iter().for_each(|layer| self.templates_in(layer, position));
        for keyword in ["connection", "become_method"] {
            inherited.setting(keyword).take(1).for_each(|value| self.setting(keyword, value, position));
        }
        let vars = &inherited.vars;
        for layers in [&vars.role_defaults, &vars.role_vars, &vars.role_params, &vars.vars] {
            layers.iter().for_each(|layer| self.variables(layer, position));
        }
        if payload(task) == Some(Payload::Variables) {
            self.variables(&task.arguments.named, position);
        }
        if let Some(looping) = &task.control.looping {
            self.variable("", &looping.items, position);
            looping.lookup.iter().for_each(|name| self.plugin(PluginKind::Lookup, name.clone(), position));
        }
        let scope = on_host.cloned().unwrap_or_else(|| Variables::new(&self.runner.store));
        let scope = scope.in_play(play, &library.templar)?.in_task(vars);
        self.conditions(task, &scope);
        for role in inherited.role.iter() {
            ["templates", "vars"]
                .iter()
                .for_each(|folder| self.file(&role.path.join(folder), *folder == "vars", 0));
        }
        let source = if let Some(Payload::Template(name)) = payload(task) {
            task.arguments.named.get(name)
        } else {
            None
        };
        if let Some(path) =
            source.and_then(|name| template::find_file(&scope, "templates", name.as_str()?).ok())
        {
            self.file(&path, false, 0);
            if !sets_delimiters(task) {
                let text = library.loader.verbatim(&path).unwrap_or_default();
                self.syntax(&text, false, Some(&path), position);
            }
        }
        Ok(())
    }

    fn module(&mut self, task: &Task) {
        let bridge = &self.runner.library.bridge;
        self.findings.push(match self.runner.foreign_part(task) {
            _ if !matches!(task.action, Action::Module) => return,
            Some((subject, can)) => {
                Finding::foreign(subject, can.and_then(|()| bridge.usable().map(drop)), &task.position)
            }
            None if is_template(&task.action_name) => {
                Finding::new(Standing::Unknown, "a module of a templated name", &task.position)
            }
            None => Finding::new(Standing::Native, task.native_name(), &task.position),
        });
    }

    fn conditions(&mut self, task: &Task, scope: &Variables) {
        let control = &task.control;
        let asserted = if let Some(Payload::Conditions(name)) = payload(task) {
            task.arguments.named.get(name)
        } else {
            None
        };
        let asserted = asserted.map_or(&[][..], |that| that.as_list().unwrap_or(std::slice::from_ref(that)));
        let lists =
            [&task.inherited.when, &control.changed_when, &control.failed_when, &control.until, asserted];
        for condition in lists.into_iter().flatten() {
            let position = condition.as_text().and_then(Text::position).unwrap_or(&task.position);
            let is_broken = match condition {
                Value::Str(text) => {
                    self.plugins_in(text, !is_template(text), position);
                    outline::gives_no_boolean(text, &|name| scope.variable(name))
                }
                other => other.as_bool().is_none(),
            };
            if is_broken && !self.runner.library.config.allow_broken_conditionals {
                self.needs_compat("a condition that may not give a boolean", position);
            }
        }
    }

    fn needs_compat(&mut self, subject: &str, position: &Position) {
        let hint = Some("run with --compat 2.18; ansible-core 2.19 no longer accepts this either".to_owned());
        self.findings.push(Finding { hint, ..Finding::new(Standing::NeedsCompat, subject, position) });
    }

    fn variables(&mut self, variables: &Map, fallback: &Position) {
        variables
            .iter()
            .for_each(|(name, value)| self.variable(name.as_str().unwrap_or_default(), value, fallback));
    }

    fn variable(&mut self, name: &str, value: &Value, fallback: &Position) {
        self.templates_in(value, fallback);
        if let Some(keyword @ ("connection" | "become_method")) = name.strip_prefix("ansible_") {
            self.setting(keyword, value, fallback);
        }
        if let Some(text) =
            value.as_text().filter(|text| text.is_trusted() && outline::builds_list_as_text(text))
        {
            self.needs_compat("a list or dict that is built as text", text.position().unwrap_or(fallback));
        }
    }

    /// The kinds of plugin that are not bridged.
    fn setting(&mut self, keyword: &str, value: &Value, fallback: &Position) {
        let Some(name) = value.as_text().filter(|name| !is_template(name)) else { return };
        let verdict = match keyword {
            "connection" => connection::Kind::parse(name).map(drop),
            "strategy" => crate::playbook::Strategy::parse(name).map(drop),
            _ => BecomeMethod::parse(name).map(drop),
        };
        if verdict.is_err() {
            self.findings.push(Finding::foreign(
                keyword.to_owned(),
                verdict,
                name.position().unwrap_or(fallback),
            ));
        }
    }

    fn templates_in(&mut self, value: &Value, fallback: &Position) {
        match value {
            Value::Str(text) if text.is_trusted() && is_template(text) => {
                self.plugins_in(text, false, text.position().unwrap_or(fallback));
            }
            Value::List(items) => items.iter().for_each(|item| self.templates_in(item, fallback)),
            Value::Map(map) => map.values().for_each(|item| self.templates_in(item, fallback)),
            _ => {}
        }
    }

    /// A template, a file of variables, or a folder of either. What cannot be read fails when it is used, if ever.
    fn file(&mut self, path: &Path, holds_variables: bool, depth: usize) {
        if depth > MAX_FOLDER_DEPTH || !self.seen_files.insert(path.to_owned()) {
            return;
        }
        let (loader, source) = (&self.runner.library.loader, Source::secret(path));
        if let Ok(entries) = path.read_dir() {
            entries.flatten().for_each(|entry| self.file(&entry.path(), holds_variables, depth + 1));
        } else if holds_variables {
            mapping_in(path, loader)
                .iter()
                .for_each(|variables| self.variables(variables, &Position::new(&source, 1, 1)));
        } else {
            let text = loader.verbatim(path).unwrap_or_default();
            for (kind, name, line) in outline::plugins_in(&text, false) {
                self.plugin(kind, name, &Position::new(&source, line, 1));
            }
            if let Err(error) = self.runner.library.templar.check_syntax(&text, false, Some(path)) {
                let finding = Finding::of_error(&error, &Position::new(&source, 1, 1));
                // It may be meant for another program, or for a task that reads it differently.
                let is_certain = path.extension().is_some_and(|it| it == "j2") && !self.has_other_delimiters;
                let standing = if is_certain { finding.standing } else { Standing::Unknown };
                self.findings.push(Finding { standing, ..finding });
            }
        }
    }

    fn syntax(&mut self, text: &str, is_expression: bool, path: Option<&Path>, position: &Position) {
        let verdict = self.runner.library.templar.check_syntax(text, is_expression, path);
        self.findings.extend(verdict.err().map(|error| Finding::of_error(&error, position)));
    }

    fn plugins_in(&mut self, text: &str, is_expression: bool, position: &Position) {
        if !text.trim().is_empty() {
            self.syntax(text, is_expression, None, position);
        }
        outline::plugins_in(text, is_expression)
            .into_iter()
            .for_each(|(kind, name, _)| self.plugin(kind, name, position));
    }

    fn plugin(&mut self, kind: PluginKind, name: String, position: &Position) {
        let (subject, templar) = (format!("{} {name}", kind.name()), &self.runner.library.templar);
        let verdict = self
            .verdicts
            .entry((kind, name))
            .or_insert_with_key(|(kind, name)| templar.is_native(*kind, name));
        self.findings.push(match verdict {
            Ok(true) => Finding::new(Standing::Native, subject, position),
            other => Finding::foreign(subject, other.as_ref().map(drop).map_err(Error::clone), position),
        });
    }
}

fn sets_delimiters(task: &Task) -> bool {
    task.arguments.named.keys().any(|name| name.to_string().ends_with("_start_string"))
}

fn payload(task: &Task) -> Option<Payload> {
    registry::find(task.native_name())?.payload
}
