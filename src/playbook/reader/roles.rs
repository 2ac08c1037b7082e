//! The three ways to use a role: `roles`, `import_role` and `include_role`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Reader;
use super::includes::check_arguments;
use crate::error::{Error, Position, Result, did_you_mean};
use crate::files;
use crate::playbook::fields::{Fields, items};
use crate::playbook::role::EntryPoints;
use crate::playbook::{Action, Inherited, Role, RoleFiles, Step, Task, TaskArguments};
use crate::value::{Map, Value, map};
use crate::yaml::{Node, NodeKind};

const ROLE_ARGUMENTS: [&str; 10] = [
    "name",
    "role",
    "tasks_from",
    "handlers_from",
    "defaults_from",
    "vars_from",
    "allow_duplicates",
    "public",
    "rolespec_validate",
    "apply",
];

/// How one use of a role differs from another.
struct Usage {
    params: Map,
    vars: Option<Arc<Map>>,
    /// The conditions, tags and files that make this a use of its own.
    distinction: Value,
    allow_duplicates: bool,
    validates: bool,
}

impl Reader<'_> {
    /// Reads the files of an entry in `roles` or `dependencies`. `ancestors` are the roles that depend on it.
    pub(in crate::playbook) fn role_of_entry(
        &self,
        entry: &Node,
        inherited: &Inherited,
        ancestors: &[&Path],
    ) -> Result<RoleFiles> {
        let value = entry.to_value();
        let name = match &value {
            Value::Map(map) => ["role", "name", "src"].iter().find_map(|key| map.get(key)),
            name => Some(name),
        };
        name.ok_or_else(|| Error::parse("a role entry needs 'role: NAME'"))
            .and_then(|name| self.static_text(name, inherited))
            .and_then(|name| self.role_files(&name, EntryPoints::default(), inherited, ancestors))
            .map_err(|error| error.at(&entry.position))
    }

    /// The steps of an entry in `roles` or `dependencies`.
    pub(in crate::playbook) fn role_entry_steps(
        &mut self,
        entry: &Node,
        files: &RoleFiles,
        outer: &Inherited,
    ) -> Result<Vec<Step>> {
        let mut inherited = outer.clone();
        let allow_duplicates = files.allow_duplicates;
        let mut usage = Usage {
            params: Map::new(),
            vars: None,
            distinction: Value::Null,
            allow_duplicates,
            validates: true,
        };
        if matches!(entry.kind, NodeKind::Map(_)) {
            let mut fields = Fields::of(entry, "role")?;
            fields.take("role");
            fields.take("name");
            usage.vars = fields.variables()?;
            inherited.take_inner(&mut fields, self)?;
            usage.params =
                fields.remaining().iter().map(|(name, _, value)| (*name, value.to_value())).collect();
        }
        let (when, tags) =
            (inherited.when[outer.when.len()..].to_vec(), inherited.tags[outer.tags.len()..].to_vec());
        usage.distinction = map! { "when" => when, "tags" => tags }.into();
        self.role_steps(files, usage, &entry.position, inherited)
    }

    pub(super) fn import_role(
        &mut self,
        arguments: &TaskArguments,
        position: &Position,
        inherited: &Inherited,
    ) -> Result<Vec<Step>> {
        let mut read = || {
            let arguments = self.static_value(&arguments.of_statement("name").into(), inherited)?;
            let arguments = arguments.as_map().cloned().unwrap_or_default();
            check_arguments("import_role", &arguments, &ROLE_ARGUMENTS[..ROLE_ARGUMENTS.len() - 1])?;
            self.named_role(&arguments, !self.library.config.private_role_vars, position, inherited.clone())
        };
        read().map(|(_, steps)| steps).map_err(|error| error.at(position))
    }

    /// Reads the role of an `include_role`, whose `arguments` have been templated for a host.
    pub fn include_role(
        &mut self,
        arguments: &Map,
        loop_vars: &Map,
        position: &Position,
        surroundings: &Inherited,
    ) -> Result<(String, Vec<Step>)> {
        check_arguments("include_role", arguments, &ROLE_ARGUMENTS)?;
        let inherited = self.applied(arguments, loop_vars, position, surroundings)?;
        self.named_role(arguments, false, position, inherited)
    }

    fn named_role(
        &mut self,
        arguments: &Map,
        public_by_default: bool,
        position: &Position,
        inherited: Inherited,
    ) -> Result<(String, Vec<Step>)> {
        let text = |key: &str| arguments.get(key).filter(|value| !value.is_null()).map(Value::to_string);
        let flag = |key: &str, default: bool| match arguments.get(key) {
            None => Ok(default),
            Some(value) => {
                value.to_flag().ok_or_else(|| Error::parse(format!("'{key}' must be true or false")))
            }
        };
        let name = text("name")
            .or_else(|| text("role"))
            .ok_or_else(|| Error::parse("'name' is required, to say which role"))?;
        let entry_points = EntryPoints {
            tasks: text("tasks_from"),
            handlers: text("handlers_from"),
            defaults: text("defaults_from"),
            vars: text("vars_from"),
        };
        let files = self.role_files(&name, entry_points, &inherited, &[])?;
        if flag("public", public_by_default)? {
            self.publish(&files);
        }
        let chosen_files = ["tasks_from", "handlers_from", "defaults_from", "vars_from"].map(text).to_vec();
        let vars: Vec<_> = inherited
            .vars
            .vars
            .iter()
            .chain(&inherited.vars.include_params)
            .cloned()
            .map(Value::Map)
            .collect();
        let usage = Usage {
            params: Map::new(),
            vars: None,
            distinction: map! { "files" => chosen_files, "vars" => vars }.into(),
            allow_duplicates: flag("allow_duplicates", true)?,
            validates: flag("rolespec_validate", true)?,
        };
        Ok((name, self.role_steps(&files, usage, position, inherited)?))
    }

    fn role_files(
        &self,
        name: &str,
        entry_points: EntryPoints,
        inherited: &Inherited,
        ancestors: &[&Path],
    ) -> Result<RoleFiles> {
        let neighbour = ancestors.last().copied().or(inherited.role.as_ref().map(|role| role.path.as_path()));
        let (collection, path) = match self.bridge().collection_role(name, &inherited.collections) {
            Some((collection, path)) => (Some(collection), files::absolute(&path)),
            None => (None, self.find_role(name, neighbour.and_then(Path::parent))?),
        };
        if ancestors.contains(&path.as_path()) {
            return Err(Error::parse(format!("the role '{name}' depends on itself")));
        }
        let shown = if Path::new(name).is_absolute() {
            name.trim_end_matches('/').rsplit('/').next().unwrap_or(name)
        } else {
            name
        };
        let shown = match &collection {
            Some(collection) if !name.starts_with(&format!("{collection}.")) => {
                format!("{collection}.{name}")
            }
            _ => shown.to_owned(),
        };
        let (mut role, entries) = RoleFiles::read(
            shown,
            path.clone(),
            entry_points,
            &self.library.loader,
            self.store.hash_behaviour,
        )?;
        let ancestors = [ancestors, &[path.as_path()]].concat();
        if collection.is_none() {
            self.bridge().add_plugin_home(&path);
        }
        role.collection = collection;
        for entry in entries {
            let mut within = inherited.clone();
            within.search_collections(role.collection.as_ref(), &role.collections);
            let dependency = self.role_of_entry(&entry, &within, &ancestors)?;
            role.dependencies.push((entry, dependency));
        }
        Ok(role)
    }

    fn find_role(&self, name: &str, beside: Option<&Path>) -> Result<PathBuf> {
        let playbook = &self.play_vars.folder;
        let mut folders = vec![playbook.join("roles")];
        folders.extend(self.library.config.roles_path.iter().cloned());
        folders.extend(beside.into_iter().chain([playbook.as_path()]).map(Path::to_owned));
        let relative = files::expand_home(name);
        let mut candidates = folders.iter().map(|folder| folder.join(&relative)).chain([relative.clone()]);
        // As in Ansible, a linked role is where the link leads: `role_path` and its neighbours are there.
        candidates.find(|path| path.is_dir()).and_then(|path| path.canonicalize().ok()).ok_or_else(|| {
            let present = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
            let searched: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
            Error::failed(format!("the role '{name}' was not found in {}", searched.join(":")))
                .with_hint(self.bridge().collection_hint(name))
                .with_hint(did_you_mean(
                    name,
                    present.map(|entry| entry.file_name().to_string_lossy().into_owned()),
                ))
        })
    }

    fn role_steps(
        &mut self,
        files: &RoleFiles,
        usage: Usage,
        position: &Position,
        mut inherited: Inherited,
    ) -> Result<Vec<Step>> {
        let role = enter_role(files, &usage, &mut inherited);
        let mut steps = Vec::new();
        for (entry, dependency) in &files.dependencies {
            steps.extend(self.role_entry_steps(
                entry,
                dependency,
                &inherited.enter(position, &files.path)?,
            )?);
        }
        if let Some(path) = files.file("handlers", files.entry_points.handlers.as_deref())? {
            let root = self.library.loader.yaml(&path)?;
            self.add_handlers(
                items(&root, "a file of handlers")?,
                &inherited.enter(position, &files.path.join("handlers"))?,
            )?;
        }
        if usage.validates {
            steps.extend(
                validation(files, &usage.params, position, &inherited).and_then(|task| self.select(task)),
            );
        }
        if let Some(path) = files.file("tasks", files.entry_points.tasks.as_deref())? {
            steps.extend(self.task_file(&path, position, &inherited)?);
        }
        steps.push(Step::Task(Arc::new(Task::implicit(
            Action::RoleComplete(role),
            "meta",
            position,
            Inherited::default(),
        ))));
        Ok(steps)
    }
}

/// Adds the role's variables and folders to what its tasks inherit.
fn enter_role(files: &RoleFiles, usage: &Usage, inherited: &mut Inherited) -> Arc<Role> {
    let identity =
        [files.path.as_path().into(), usage.params.clone().into(), usage.vars.clone().map(Value::Map).into()];
    let role = Arc::new(Role {
        name: files.name.clone(),
        short_name: files.name[files.collection.as_ref().map_or(0, |collection| collection.len() + 1)..]
            .to_owned(),
        path: files.path.clone(),
        identity: identity.into_iter().chain([usage.distinction.clone()]).collect(),
        allow_duplicates: usage.allow_duplicates,
    });
    let parent = inherited.role.replace(role.clone());
    inherited.search_collections(files.collection.as_ref(), &files.collections);
    let vars = inherited.vars_mut();
    let mut magic = map! { "role_name" => &role.short_name, "ansible_role_name" => &role.name, "ansible_collection_name" => files.collection.as_ref(), "role_path" => role.path.as_path() };
    if let Some(parent) = parent {
        for (list, nearest) in [
            ("ansible_parent_role_names", Value::from(&parent.name)),
            ("ansible_parent_role_paths", parent.path.as_path().into()),
        ] {
            let further = vars.magic.get(list).and_then(Value::as_list).unwrap_or_default();
            magic.insert(list, [&nearest].into_iter().chain(further).collect::<Value>());
        }
    }
    vars.magic = Arc::new(magic);
    let family = files.with_dependencies();
    vars.role_defaults.splice(0..0, family[..family.len() - 1].iter().map(|role| role.defaults.clone()));
    vars.role_defaults.push(files.defaults.clone());
    vars.role_vars.extend(family.iter().map(|role| role.vars.clone()).chain(usage.vars.clone()));
    vars.role_params.push(Arc::new(usage.params.clone()));
    for layers in [&mut vars.role_defaults, &mut vars.role_vars, &mut vars.role_params] {
        layers.retain(|layer| !layer.is_empty());
    }
    vars.role_folders.insert(0, files.path.clone());
    role
}

/// The task that checks a role's arguments, if its entry point declares any.
fn validation(files: &RoleFiles, params: &Map, position: &Position, inherited: &Inherited) -> Option<Task> {
    let entry_point = files.entry_points.tasks.as_deref().unwrap_or("main");
    let specification =
        files.argument_specs.get(entry_point).filter(|specification| specification.is_truthy())?;
    let description =
        specification.get("short_description").map(|text| format!(" - {text}")).unwrap_or_default();
    let mut task =
        Task::implicit(Action::Module, "ansible.builtin.validate_argument_spec", position, inherited.clone());
    task.implicit = false;
    task.name = Some(format!("Validating arguments against arg spec '{entry_point}'{description}").into());
    task.inherited.tags.push("always".to_owned());
    let context = map! { "type" => "role", "name" => &files.name, "argument_spec_name" => entry_point, "path" => files.path.as_path() };
    task.arguments.named = map! {
        "argument_spec" => specification.get("options").cloned().unwrap_or_else(|| Map::new().into()),
        "provided_arguments" => params.clone(),
        "validate_args_context" => context,
    };
    Some(task)
}
