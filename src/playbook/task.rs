//! Tasks, and the blocks that hold them.

use std::sync::Arc;

use super::fields::Fields;
use super::{Action, Inherited, TaskArguments};
use crate::bridge::Route;
use crate::error::{Error, Position, Result};
use crate::template::{Templar, is_template};
use crate::value::{Map, Text, Value};

pub type Steps = Arc<[Step]>;

#[derive(Clone)]
pub enum Step {
    Task(Arc<Task>),
    Block(Arc<Block>),
}

pub struct Block {
    pub tasks: Steps,
    pub rescue: Steps,
    pub always: Steps,
}

impl Step {
    /// Visits each task. Without `with_recovery`, `rescue` and `always` sections are left out.
    pub fn for_each_task(&self, with_recovery: bool, visit: &mut dyn FnMut(&Arc<Task>)) {
        match self {
            Self::Task(task) => visit(task),
            Self::Block(block) => {
                let sections = [&block.tasks, &block.rescue, &block.always];
                let steps = sections
                    .into_iter()
                    .take(if with_recovery { 3 } else { 1 })
                    .flat_map(|steps| steps.iter());
                steps.for_each(|step| step.for_each_task(with_recovery, visit));
            }
        }
    }
}

pub struct Task {
    pub name: Option<Text>,
    /// The module or statement, as written.
    pub action_name: Text,
    pub action: Action,
    /// What the module's name stands for. Not known for a template, nor needed for the runner's own tasks.
    pub route: Option<Route>,
    pub arguments: TaskArguments,
    pub position: Position,
    /// Includes the task's own keywords.
    pub inherited: Inherited,
    pub control: Control,
    /// All of the task's own keywords, by which a resumed run knows it again.
    pub written: Value,
    /// Added by the runner: fact gathering, and the flushes and markers that get no banner.
    pub implicit: bool,
}

/// The keywords that only a task can have.
#[derive(Default)]
pub struct Control {
    pub looping: Option<Loop>,
    pub register: Option<Text>,
    /// The mapping form of `register`: each variable, and its expression as a template.
    pub projections: Map,
    /// Whether it names `_task.loop_result`, which takes long to keep up in a long loop.
    pub reads_loop_result: bool,
    pub changed_when: Vec<Value>,
    pub failed_when: Vec<Value>,
    pub until: Vec<Value>,
    pub retries: Option<Value>,
    pub delay: Option<Value>,
    pub async_limit: Option<Value>,
    pub poll: Option<Value>,
    pub listen: Vec<Value>,
}

#[derive(Default)]
pub struct Loop {
    /// The `NAME` of `with_NAME`.
    pub lookup: Option<String>,
    pub items: Value,
    pub variable: Option<Value>,
    pub index_variable: Option<Value>,
    pub label: Option<Value>,
    pub pause: Option<Value>,
    pub extended: Option<Value>,
    pub extended_all_items: Option<Value>,
    pub break_when: Vec<Value>,
}

impl Task {
    pub(super) fn implicit(
        action: Action,
        action_name: &str,
        position: &Position,
        inherited: Inherited,
    ) -> Self {
        Self {
            name: None,
            action_name: action_name.into(),
            action,
            route: None,
            arguments: TaskArguments::default(),
            position: position.clone(),
            inherited,
            control: Control::default(),
            written: Value::Null,
            implicit: true,
        }
    }

    /// The name by which to look for a native module. It finds none if the module is bridged.
    pub fn native_name(&self) -> &str {
        match &self.route {
            None => &self.action_name,
            Some(Route::Native(name)) => name,
            Some(_) => "",
        }
    }

    /// Unlike `setup`, this leaves a host counting as gathered.
    pub fn gathers_facts(&self) -> bool {
        self.action_name.rsplit('.').next() == Some("gather_facts")
    }

    pub fn is_include(&self) -> bool {
        matches!(self.action, Action::IncludeTasks { .. } | Action::IncludeRole { .. })
    }

    /// The task's title, given its templated `name`.
    pub fn title_with(&self, name: Option<&str>) -> String {
        let name = match (name.filter(|name| !name.is_empty()), &self.action) {
            (Some(name), _) => name,
            (None, Action::IncludeRole { .. }) => {
                let role = ["name", "role"].iter().find_map(|key| self.arguments.named.get(key));
                return format!("{} : {}", self.action_name, role.unwrap_or(&Value::Null));
            }
            (None, _) => &self.action_name,
        };
        match &self.inherited.role {
            Some(role) if !matches!(self.action, Action::IncludeRole { .. }) => {
                format!("{} : {name}", role.name)
            }
            _ => name.to_owned(),
        }
    }

    /// The title with its name as written.
    pub fn title(&self) -> String {
        self.title_with(self.name.as_deref())
    }

    /// Points `error` at this task, and adds the chain of includes that led to it.
    pub fn locate(&self, error: Error) -> Error {
        let elsewhere = |position: &Position| {
            position.path() != self.position.path() || position.line < self.position.line
        };
        let error = match error.position() {
            Some(position) if elsewhere(position) => error.with_note("in the task", &self.position),
            _ => error.at(&self.position),
        };
        self.inherited.trail.iter().rev().fold(error, |error, step| error.with_note("included from", step))
    }
}

impl Control {
    pub fn registers(&self) -> bool {
        self.register.is_some() || !self.projections.is_empty()
    }

    pub(super) fn take(fields: &mut Fields, is_handler: bool, templar: &Templar) -> Result<Self> {
        let mentions =
            |(.., node): &(_, _, &crate::yaml::Node)| node.to_value().repr().contains("loop_result");
        let is_loop = |(name, ..): &(&str, _, _)| *name == "loop" || name.starts_with("with_");
        let reads_loop_result =
            fields.remaining().iter().any(is_loop) && fields.remaining().iter().any(mentions);
        let (register, projections) = read_register(fields.value("register").unwrap_or_default())
            .map_err(|error| error.context("'register'").at(fields.position))?;
        Ok(Self {
            looping: Loop::take(fields, templar)?,
            register,
            projections,
            reads_loop_result,
            changed_when: fields.list("changed_when"),
            failed_when: fields.list("failed_when"),
            until: fields.list("until"),
            retries: fields.value("retries"),
            delay: fields.value("delay"),
            async_limit: fields.value("async"),
            poll: fields.value("poll"),
            listen: if is_handler { fields.list("listen") } else { Vec::new() },
        })
    }
}

fn read_register(written: Value) -> Result<(Option<Text>, Map)> {
    let projection = |(name, expression): (&Value, &Value)| {
        crate::vars::check_name(name)?;
        Ok(match expression {
            Value::Str(text) if is_template(text) => {
                return Err(Error::parse(format!("'{name}' takes an expression, without {{{{ }}}}")));
            }
            Value::Str(text) => (name.clone(), text.derive(format!("{{{{ {text} }}}}")).into()),
            constant => (name.clone(), constant.clone()),
        })
    };
    match written {
        Value::Null => Ok((None, Map::new())),
        Value::Map(map) => Ok((None, map.iter().map(projection).collect::<Result<_>>()?)),
        name => crate::vars::check_name(&name).map(|()| (name.as_text().cloned(), Map::new())),
    }
}

impl Loop {
    fn take(fields: &mut Fields, templar: &Templar) -> Result<Option<Self>> {
        let control = fields.take("loop_control").filter(|node| !node.to_value().is_null());
        let mut source = fields.value("loop").map(|items| (None, items));
        while let Some((keyword, key, terms)) = fields.take_matching(|name| name.starts_with("with_")) {
            let lookup = &keyword["with_".len()..];
            if source.is_some() {
                return Err(Error::parse(format!("duplicate loop in task: {lookup}")).at(&key.position));
            }
            if !lookup.contains('.')
                && let Err(absence) = templar.find_lookup(lookup)
            {
                let known = [
                    "with_items",
                    "with_dict",
                    "with_fileglob",
                    "with_first_found",
                    "with_nested",
                    "with_sequence",
                ];
                return Err(Error::parse(format!(
                    "'{keyword}' needs the lookup '{lookup}', which rplay does not have"
                ))
                .at(&key.position)
                .with_hint(crate::error::did_you_mean(keyword, known))
                .with_hint(absence.hint()));
            }
            if terms.to_value().is_null() {
                return Err(
                    Error::parse(format!("you must specify a value when using {keyword}")).at(&key.position)
                );
            }
            source = Some((Some(lookup.to_owned()), terms.to_value()));
        }
        let mut looping = Self::default();
        if let Some(node) = control {
            let mut control = Fields::of(node, "loop_control")?;
            looping.variable = control.value("loop_var");
            looping.index_variable = control.value("index_var");
            looping.label = control.value("label");
            looping.pause = control.value("pause");
            looping.extended = control.value("extended");
            looping.extended_all_items = control.value("extended_allitems");
            looping.break_when = control.list("break_when");
            control.finish()?;
        }
        Ok(source.map(|(lookup, items)| Self { lookup, items, ..looping }))
    }
}
