//! A play: its hosts, its variables and its steps in running order.

use std::path::Path;
use std::sync::Arc;

use super::fields::Fields;
use super::reader::{Content, block_of, plain_block};
use super::{Action, Import, Inherited, Library, Meta, Reader, Step, Steps, Task, argument_specs};
use crate::bridge::Bridge;
use crate::error::{Error, Position, Result};
use crate::value::{Text, Value, map};
use crate::vars::{PlayVars, Store, VarsFiles};
use crate::warnings::warn;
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
        let magic = Arc::new(map! { "environment" => Vec::<Value>::new() });
        let files = Arc::new(VarsFiles::new(&fields.list("vars_files")));
        let mut reader = Reader::new(
            library,
            store,
            PlayVars { folder: folder.to_owned(), vars, files, magic, ..PlayVars::default() },
        );

        let mut inherited = import.inherited.clone();
        inherited.vars_mut().file_folders = vec![folder.to_owned()];
        inherited.home_collection = Bridge::collection_of(folder).or(inherited.home_collection);
        inherited.search_collections(None, &[]);
        if let Some(user) = fields.value("user") {
            if fields.has("remote_user") {
                return Err(Error::parse("a play cannot have both 'user' and 'remote_user'").at(position));
            }
            inherited.set("remote_user", user);
        }
        inherited.take_common(&mut fields, &reader)?;
        let force_handlers = match fields.value("force_handlers") {
            None => library.config.force_handlers,
            Some(value) => (reader.static_value(&value, &inherited)?.to_flag())
                .ok_or_else(|| Error::parse("'force_handlers' must be true or false").at(position))?,
        };
        let mut opening = inherited.clone();
        opening.when = import.outermost_when.clone();
        opening.set("run_once", false.into());
        // In a tagged play, the opening tasks follow the play's tags.
        if opening.tags.is_empty() {
            opening.tags.push("always".to_owned());
        }
        let gathering = gathering(&mut fields, &opening);
        let validate_argspec = fields.value("validate_argspec");
        let (roles, handlers) = (fields.nodes("roles")?, fields.nodes("handlers")?);
        let (before, tasks, after) =
            (fields.nodes("pre_tasks")?, fields.nodes("tasks")?, fields.nodes("post_tasks")?);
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

        let validation = play
            .validation(validate_argspec, &opening, &reader, library)
            .map_err(|error| error.at(position))?;
        let mut steps: Vec<_> =
            [gathering].into_iter().chain(validation).filter_map(|task| reader.select(task)).collect();
        let mut content = play.read_roles(roles, &mut reader, library)?;
        // The conditions of an `import_playbook` do not reach the play's own handlers.
        let mut unconditional = play.inherited.clone();
        unconditional.when.clear();
        content.handlers.extend(reader.handler_groups(handlers, &unconditional)?);
        // Ansible reads `post_tasks` before `tasks`, which orders the handlers and variables of imported roles.
        let (before, after) =
            (reader.blocks(before, &play.inherited)?, reader.blocks(after, &play.inherited)?);
        content.steps.extend(reader.blocks(tasks, &play.inherited)?);
        let flushes = library.tags.allows(&[&play.inherited.tags[..], &["always".to_owned()]].concat());
        for section in [before, content.steps, after] {
            let flush =
                Task::implicit(Action::Meta(Meta::FlushHandlers), "meta", position, Inherited::default());
            let flush = plain_block(flushes.then(|| Step::Task(Arc::new(flush))));
            if force_handlers {
                steps.extend(block_of(section, Vec::new(), flush.into_iter().collect()));
            } else {
                steps.extend(section.into_iter().chain(flush));
            }
        }
        content.handlers.append(&mut reader.handlers);
        if !content.handlers.is_empty() && !library.tags.allows(&["always".to_owned()]) {
            let warning = Error::failed("--skip-tags leaves out the flushes between a play's sections too");
            warn(warning.with_hint("handlers run only where a 'meta: flush_handlers' is selected"));
        }
        Ok(Self { steps: steps.into(), vars: reader.play_vars, handlers: content.handlers, ..play })
    }

    /// All roles show their variables before any task is read, since an import may use them.
    fn read_roles(&self, entries: &[Node], reader: &mut Reader, library: &Library) -> Result<Content> {
        let (entries, roles): (Vec<_>, Vec<_>) =
            reader.roles_of(entries, &self.inherited, &[])?.into_iter().unzip();
        if library.config.private_role_vars != Some(true) {
            roles.iter().for_each(|role| reader.publish(role));
        }
        reader.enlist(&roles);
        let mut content = Content::default();
        for (entry, role) in entries.iter().zip(&roles) {
            content.append(reader.role_entry(entry, role, &self.inherited)?);
        }
        Ok(content)
    }

    /// The task for `validate_argspec`, which is a specification's name, or true for the play's.
    fn validation(
        &self,
        choice: Option<Value>,
        inherited: &Inherited,
        reader: &Reader,
        library: &Library,
    ) -> Result<Option<Task>> {
        let name = match reader.static_value(&choice.unwrap_or_default(), inherited)? {
            Value::Str(name) if !name.is_empty() => name.to_string(),
            Value::Null | Value::Bool(false) | Value::Str(_) => return Ok(None),
            Value::Bool(true) => {
                let name = self.name.clone().ok_or_else(|| {
                    Error::parse("'validate_argspec: true' needs a play with a name")
                        .with_hint("or give the specification's name")
                })?;
                reader.static_text(&name.into(), inherited)?
            }
            _ => return Err(Error::parse("'validate_argspec' must be true, false or a name")),
        };
        argument_specs::of_play(&name, &self.position, inherited, &library.loader).map(Some)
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

#[derive(Clone, Copy, PartialEq)]
pub enum Strategy {
    Linear,
    /// Linear, with the debugger.
    Debug,
    Free,
    Pinned,
}

impl Strategy {
    pub fn parse(name: &str) -> Result<Self> {
        match name.trim_start_matches("ansible.builtin.").trim_start_matches("mitogen_") {
            "linear" => Ok(Self::Linear),
            "debug" => Ok(Self::Debug),
            "free" => Ok(Self::Free),
            "host_pinned" => Ok(Self::Pinned),
            _ => {
                Err(Error::failed(format!("rplay has no strategy '{name}'")).with_hint("use linear or free"))
            }
        }
    }
}
