//! A play: its hosts, its variables and its steps in running order.

use std::path::Path;
use std::sync::Arc;

use super::fields::Fields;
use super::{Action, Block, Import, Inherited, Library, Meta, Reader, RoleFiles, Step, Steps, Task};
use crate::bridge::Bridge;
use crate::error::{Error, Position, Result};
use crate::value::{Text, Value, map};
use crate::vars::{PlayVars, Store, VarsFiles};
use crate::yaml::Node;

pub struct Play {
    pub name: Option<Text>,
    pub hosts: Vec<Value>,
    pub position: Position,
    pub inherited: Inherited,
    pub vars: Arc<PlayVars>,
    pub prompts: Vec<Prompt>,
    pub gather_facts: Option<Value>,
    pub serial: Vec<Value>,
    pub order: Option<Value>,
    pub strategy: Option<Value>,
    pub max_fail_percentage: Option<Value>,
    /// Fact gathering, then `pre_tasks`, roles with `tasks`, and `post_tasks`, each followed by a flush.
    pub steps: Steps,
    pub handlers: Vec<Vec<Arc<Task>>>,
}

/// An entry of `vars_prompt`.
pub struct Prompt {
    pub name: Text,
    pub question: Option<Value>,
    pub default: Option<Value>,
    pub private: bool,
    pub confirm: bool,
    pub is_unsafe: bool,
    /// The hash scheme, salt and salt size.
    pub encrypt: Option<(Value, Option<Value>, Option<Value>)>,
}

impl Play {
    pub(super) fn read(
        mut fields: Fields,
        folder: &Path,
        import: &Import,
        library: &Library,
        store: &Arc<Store>,
    ) -> Result<Self> {
        let position = fields.position;
        let mut vars = fields.variables()?.unwrap_or_default();
        Arc::make_mut(&mut vars).extend(import.vars.clone());
        let files = Arc::new(VarsFiles::new(&fields.list("vars_files")));
        let mut reader = Reader::new(
            library,
            store,
            PlayVars { folder: folder.to_owned(), vars, files, ..PlayVars::default() },
        );

        let mut inherited = import.inherited.clone();
        inherited.vars_mut().file_folders = vec![folder.to_owned()];
        inherited.home_collection = Bridge::collection_of(folder).or(inherited.home_collection);
        inherited.search_collections(None, &[]);
        if let Some(user) = fields.value("user") {
            inherited.set("remote_user", user);
        }
        inherited.take_common(&mut fields, &reader)?;
        let force_handlers = match fields.value("force_handlers") {
            None => library.config.force_handlers,
            Some(value) => (reader.static_value(&value, &inherited)?.to_flag())
                .ok_or_else(|| Error::parse("'force_handlers' must be true or false").at(position))?,
        };
        let gathering = gathering(&mut fields, &inherited);
        let (roles, handlers) = (fields.nodes("roles")?, fields.nodes("handlers")?);
        let sections = [fields.nodes("pre_tasks")?, fields.nodes("tasks")?, fields.nodes("post_tasks")?];
        let play = Self {
            name: fields.text("name")?,
            hosts: fields.list("hosts"),
            position: position.clone(),
            vars: Arc::default(),
            prompts: fields.nodes("vars_prompt")?.iter().map(Prompt::read).collect::<Result<_>>()?,
            gather_facts: fields.value("gather_facts"),
            serial: fields.list("serial"),
            order: fields.value("order"),
            strategy: fields.value("strategy"),
            max_fail_percentage: fields.value("max_fail_percentage"),
            steps: Steps::default(),
            handlers: Vec::new(),
            inherited,
        };
        fields.finish()?;
        if play.hosts.is_empty() || play.hosts.iter().any(|host| !host.is_truthy() || host.as_map().is_some())
        {
            return Err(Error::parse("a play needs 'hosts': a pattern, or a list of them").at(position));
        }

        let role_steps = play.read_roles(roles, &mut reader, library)?;
        reader.add_handlers(handlers, &play.inherited)?;
        let mut steps: Vec<_> = reader.select(gathering).into_iter().collect();
        for (first, nodes) in [Vec::new(), role_steps, Vec::new()].into_iter().zip(sections) {
            let section = [first, reader.steps(nodes, &play.inherited)?].concat();
            let flush = Step::Task(Arc::new(Task::implicit(
                Action::Meta(Meta::FlushHandlers),
                "meta",
                position,
                Inherited::default(),
            )));
            if force_handlers {
                steps.push(Step::Block(Arc::new(Block {
                    tasks: section.into(),
                    rescue: Steps::default(),
                    always: [flush].into(),
                })));
            } else {
                steps.extend(section.into_iter().chain([flush]));
            }
        }
        Ok(Self { steps: steps.into(), vars: reader.play_vars, handlers: reader.handlers, ..play })
    }

    /// All roles show their variables before any task is read, since an import may use them.
    fn read_roles(&self, entries: &[Node], reader: &mut Reader, library: &Library) -> Result<Vec<Step>> {
        let roles = entries
            .iter()
            .map(|entry| reader.role_of_entry(entry, &self.inherited, &[]))
            .collect::<Result<Vec<_>>>()?;
        if !library.config.private_role_vars {
            roles.iter().for_each(|role| reader.publish(role));
        }
        let names = |roles: Vec<&RoleFiles>| {
            roles
                .iter()
                .map(|role| &role.name)
                .collect::<indexmap::IndexSet<_>>()
                .into_iter()
                .collect::<Value>()
        };
        let dependencies =
            roles.iter().flat_map(|role| &role.dependencies).flat_map(|(_, role)| role.with_dependencies());
        Arc::make_mut(&mut reader.play_vars).magic = Arc::new(map! {
            "role_names" => names(roles.iter().collect()),
            "ansible_play_role_names" => names(roles.iter().collect()),
            "ansible_dependent_role_names" => names(dependencies.collect()),
            "ansible_role_names" => names(roles.iter().flat_map(RoleFiles::with_dependencies).collect()),
        });
        let mut steps = Vec::new();
        for (entry, role) in entries.iter().zip(&roles) {
            steps.extend(reader.role_entry_steps(entry, role, &self.inherited)?);
        }
        Ok(steps)
    }
}

fn gathering(fields: &mut Fields, inherited: &Inherited) -> Task {
    let mut task =
        Task::implicit(Action::Module, "ansible.builtin.gather_facts", fields.position, inherited.clone());
    task.name = Some("Gathering Facts".into());
    task.arguments.named = ["gather_subset", "gather_timeout", "fact_path"]
        .into_iter()
        .filter_map(|name| Some((name, fields.value(name)?)))
        .collect();
    task.inherited.set("run_once", false.into());
    // In a tagged play, facts follow the play's tags.
    if inherited.tags.is_empty() {
        task.inherited.tags.push("always".to_owned());
    }
    task
}

impl Prompt {
    fn read(node: &Node) -> Result<Self> {
        let mut fields = Fields::of(node, "vars_prompt entry")?;
        let mut flag = |keyword, default| match fields.value(keyword) {
            None => Ok(default),
            Some(value) => value
                .to_flag()
                .ok_or_else(|| Error::parse(format!("'{keyword}' must be true or false")).at(&node.position)),
        };
        let (private, confirm, is_unsafe) =
            (flag("private", true)?, flag("confirm", false)?, flag("unsafe", false)?);
        let (salt, salt_size) = (fields.value("salt"), fields.value("salt_size"));
        let prompt = Self {
            name: fields
                .text("name")?
                .ok_or_else(|| Error::parse("a vars_prompt entry needs 'name'").at(&node.position))?,
            question: fields.value("prompt"),
            default: fields.value("default"),
            encrypt: fields.value("encrypt").map(|scheme| (scheme, salt, salt_size)),
            private,
            confirm,
            is_unsafe,
        };
        fields.finish().map(|()| prompt)
    }
}
