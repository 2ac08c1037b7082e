//! Lists of tasks and blocks.

use std::sync::Arc;

use super::Reader;
use crate::error::{Error, Result};
use crate::playbook::action::Invocation;
use crate::playbook::fields::Fields;
use crate::playbook::task::Control;
use crate::playbook::{Action, Block, Inherited, Meta, Step, Task};
use crate::template::is_template;
use crate::value::{Map, Value};
use crate::warnings::warn;
use crate::yaml::{Node, NodeKind};

const MAX_TASKS: usize = 200_000;

/// All that a dynamic include may have, apart from its action and loop. The rest belongs under `apply`.
const INCLUDE_KEYWORDS: [&str; 16] = [
    "action",
    "args",
    "collections",
    "debugger",
    "ignore_errors",
    "listen",
    "loop",
    "loop_control",
    "name",
    "no_log",
    "register",
    "run_once",
    "tags",
    "timeout",
    "vars",
    "when",
];

impl Reader<'_> {
    /// The list of a file or of a play's section. As in Ansible, the tasks between its blocks form blocks too, which
    /// decides how far a failure reaches at first.
    pub(in crate::playbook) fn blocks(&mut self, nodes: &[Node], inherited: &Inherited) -> Result<Vec<Step>> {
        let is_blank = |node: &Node| matches!(node.kind, NodeKind::Scalar(Value::Null));
        let mut blocks = Vec::new();
        for stretch in
            nodes.split(is_blank).flat_map(|nodes| nodes.chunk_by(|a, b| !is_block(a) && !is_block(b)))
        {
            blocks.extend(match stretch {
                [node] if is_block(node) => self.block(Fields::of(node, "block")?, inherited)?,
                tasks => plain_block(self.steps(tasks, inherited)?),
            });
        }
        Ok(blocks)
    }

    fn steps(&mut self, nodes: &[Node], inherited: &Inherited) -> Result<Vec<Step>> {
        let mut steps = Vec::with_capacity(nodes.len());
        for node in nodes {
            self.tasks_read += 1;
            if self.tasks_read > MAX_TASKS {
                return Err(
                    Error::parse(format!("the play has more than {MAX_TASKS} tasks")).at(&node.position)
                );
            }
            if is_block(node) && inherited.in_handlers {
                return Err(Error::parse("a block within a block cannot be a handler").at(&node.position));
            } else if is_block(node) {
                steps.extend(self.block(Fields::of(node, "block")?, inherited)?);
            } else {
                let read =
                    self.task(Fields::of(node, "task")?, inherited).map_err(|error| error.at(&node.position));
                steps.extend(self.library.loader.tolerate(read)?.into_iter().flatten());
            }
        }
        Ok(steps)
    }

    /// Reads handlers, among which a block only lends its keywords and starts a new group.
    pub(in crate::playbook) fn handler_groups(
        &mut self,
        nodes: &[Node],
        inherited: &Inherited,
    ) -> Result<Vec<Vec<Arc<Task>>>> {
        let mut inherited = inherited.clone();
        inherited.in_handlers = true;
        Ok(self.blocks(nodes, &inherited)?.iter().map(handlers_in).collect())
    }

    /// The task as a step, unless the tags leave it out.
    pub(in crate::playbook) fn select(&self, task: Task) -> Option<Step> {
        let selected = task.inherited.in_handlers || self.library.tags.selects(&task);
        selected.then(|| Step::Task(Arc::new(task)))
    }

    fn block(&mut self, mut fields: Fields, outer: &Inherited) -> Result<Option<Step>> {
        if !fields.has("block") {
            return Err(
                Error::parse("'rescue' and 'always' cannot be used without 'block'").at(fields.position)
            );
        }
        fields.take("name");
        let inherited = outer.extended(&mut fields, self)?;
        let (tasks, rescue, always) =
            (fields.nodes("block")?, fields.nodes("rescue")?, fields.nodes("always")?);
        fields.finish()?;
        let mut section = |nodes| self.steps(nodes, &inherited);
        Ok(block_of(section(tasks)?, section(rescue)?, section(always)?))
    }

    /// One step for a task, and any number for an import.
    fn task(&mut self, mut fields: Fields, outer: &Inherited) -> Result<Vec<Step>> {
        let position = fields.position;
        let written = fields.remaining().to_vec();
        let name = fields.text("name")?;
        let control = Control::take(&mut fields, outer.in_handlers, &self.library.templar)?;
        let mut inherited = outer.extended(&mut fields, self)?;
        let invocation = Invocation::take(&mut fields, &inherited, self)?;
        if invocation.on_controller {
            inherited.set("delegate_to", "localhost".into());
        }
        let statement = invocation.statement();
        let own_vars = inherited.vars.vars.get(outer.vars.vars.len()).cloned();
        let refuse = |reason: String| Err(Error::parse(reason).at(position));
        let action = match statement {
            None => Action::Module,
            Some(statement @ ("import_role" | "include_role")) if outer.in_handlers => {
                return refuse(format!("using '{statement}' as a handler is not supported"));
            }
            Some(statement @ ("import_tasks" | "import_role")) if control.looping.is_some() => {
                return refuse(format!(
                    "'{statement}' cannot loop; use '{}'",
                    statement.replace("import", "include")
                ));
            }
            Some("import_tasks") => return self.import_tasks(&invocation.arguments, position, &inherited),
            Some("import_role") => {
                return self.import_role(&invocation.arguments, own_vars, position, &inherited);
            }
            Some("meta") => match Meta::named(&invocation.arguments, position)? {
                Meta::FlushHandlers | Meta::EndRole if outer.in_handlers => {
                    return refuse("this meta action cannot be used as a handler".to_owned());
                }
                Meta::EndRole if outer.role.is_none() => {
                    return refuse("'end_role' needs to be inside a role".to_owned());
                }
                meta @ (Meta::Noop | Meta::RefreshInventory | Meta::ResetConnection) => {
                    if !std::mem::take(&mut inherited.when).is_empty() {
                        warn(
                            Error::failed("this meta action takes no 'when', so it always runs").at(position),
                        );
                    }
                    Action::Meta(meta)
                }
                meta => Action::Meta(meta),
            },
            Some(include) => {
                let allowed = |name: &str| {
                    INCLUDE_KEYWORDS.contains(&name) || name.starts_with("with_") || name == &*invocation.name
                };
                if let Some((name, key, _)) = written.iter().find(|(name, ..)| !allowed(name)) {
                    return Err(Error::parse(format!("'{name}' is not a valid attribute for {include}"))
                        .at(&key.position)
                        .with_hint("put it under the include's 'apply', or on a block around the include"));
                }
                let mut surroundings = outer.clone();
                surroundings.collections = inherited.collections.clone();
                if let Some(vars) = own_vars {
                    surroundings.vars_mut().include_params.push(vars.clone());
                    inherited.vars_mut().include_params.push(vars);
                }
                match include {
                    "include_role" => Action::IncludeRole { surroundings },
                    _ => Action::IncludeTasks { surroundings },
                }
            }
        };
        let Invocation { name: action_name, arguments, .. } = invocation;
        let route =
            (statement.is_none() && !is_template(&action_name)).then(|| self.route(&action_name, &inherited));
        let position = position.clone();
        let written =
            written.iter().map(|(name, _, value)| (*name, value.to_value())).collect::<Map>().into();
        let task = Task {
            name,
            action_name,
            action,
            route,
            arguments,
            position,
            inherited,
            control,
            written,
            implicit: false,
        };
        Ok(self.select(task).into_iter().collect())
    }
}

fn is_block(node: &Node) -> bool {
    let is_section = |key: &Node| matches!(&key.kind, NodeKind::Scalar(name) if matches!(name.as_str(), Some("block" | "rescue" | "always")));
    matches!(&node.kind, NodeKind::Map(entries) if entries.iter().any(|(key, _)| is_section(key)))
}

/// `None` if the tags have left nothing of it, so that it does not pass for a `rescue`.
pub(in crate::playbook) fn block_of(tasks: Vec<Step>, rescue: Vec<Step>, always: Vec<Step>) -> Option<Step> {
    let is_empty = tasks.is_empty() && rescue.is_empty() && always.is_empty();
    (!is_empty).then(|| {
        Step::Block(Arc::new(Block { tasks: tasks.into(), rescue: rescue.into(), always: always.into() }))
    })
}

pub(in crate::playbook) fn plain_block(tasks: impl IntoIterator<Item = Step>) -> Option<Step> {
    block_of(tasks.into_iter().collect(), Vec::new(), Vec::new())
}

pub(super) fn handlers_in(step: &Step) -> Vec<Arc<Task>> {
    let mut handlers = Vec::new();
    step.for_each_task(false, &mut |task| handlers.push(task.clone()));
    handlers
}
