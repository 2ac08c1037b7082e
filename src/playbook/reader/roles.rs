//! The three ways to use a role: `roles`, `import_role` and `include_role`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::includes::check_arguments;
use super::{Reader, plain_block};
use crate::error::{Error, ErrorKind, Position, Result, did_you_mean};
use crate::files;
use crate::playbook::fields::{Fields, items};
use crate::playbook::role::EntryPoints;
use crate::playbook::{Action, Inherited, Role, RoleFiles, Step, Task, TaskArguments, argument_specs};
use crate::value::{Map, Value, map};
use crate::yaml::{Node, NodeKind};

/// The last two are only for `include_role`.
const ROLE_ARGUMENTS: [&str; 11] = [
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
    "rescuable",
];

/// How one use of a role differs from another.
struct Usage {
    params: Map,
    vars: Arc<Map>,
    /// The conditions, tags and files that make this a use of its own.
    distinction: Value,
    allow_duplicates: bool,
    validates: bool,
}

/// What a role and its dependencies add to a play.
#[derive(Default)]
pub(in crate::playbook) struct Content {
    pub steps: Vec<Step>,
    pub handlers: Vec<Vec<Arc<Task>>>,
}

impl Content {
    pub fn append(&mut self, later: Self) {
        self.steps.extend(later.steps);
        self.handlers.extend(later.handlers);
    }
}

impl Reader<'_> {
    /// Reads the files of the entries in `roles` or `dependencies`. `ancestors` are the roles that depend on them.
    pub(in crate::playbook) fn roles_of(
        &self,
        entries: &[Node],
        inherited: &Inherited,
        ancestors: &[&Path],
    ) -> Result<Vec<(Node, RoleFiles)>> {
        let mut roles = Vec::new();
        for entry in entries {
            let read =
                self.role_of_entry(entry, inherited, ancestors).map_err(|error| error.at(&entry.position));
            roles.extend(self.library.loader.tolerate(read)?.map(|role| (entry.clone(), role)));
        }
        Ok(roles)
    }

    fn role_of_entry(&self, entry: &Node, inherited: &Inherited, ancestors: &[&Path]) -> Result<RoleFiles> {
        let value = entry.to_value();
        let name = match &value {
            Value::Map(map) => ["role", "name", "src"].iter().find_map(|key| map.get(key)),
            name => Some(name),
        };
        let is_source = name == value.get("src") && value.get("role").or(value.get("name")).is_none();
        name.ok_or_else(|| Error::parse("a role entry needs 'role: NAME'"))
            .and_then(|name| self.static_text(name, inherited))
            .map(|name| if is_source { name_in_source(&name).to_owned() } else { name })
            .and_then(|name| self.role_files(&name, EntryPoints::default(), inherited, ancestors))
            .map_err(|error| error.at(&entry.position))
    }

    /// The content of an entry in `roles` or `dependencies`.
    pub(in crate::playbook) fn role_entry(
        &mut self,
        entry: &Node,
        files: &RoleFiles,
        outer: &Inherited,
    ) -> Result<Content> {
        let mut inherited = outer.clone();
        let allow_duplicates = files.allow_duplicates;
        let mut usage = Usage {
            params: Map::new(),
            vars: Arc::default(),
            distinction: Value::Null,
            allow_duplicates,
            validates: true,
        };
        if matches!(entry.kind, NodeKind::Map(_)) {
            let mut fields = Fields::of(entry, "role")?;
            fields.take("role");
            fields.take("name");
            usage.vars = fields.variables()?.unwrap_or_default();
            inherited.take_entry(&mut fields, self)?;
            usage.params =
                fields.remaining().iter().map(|(name, _, value)| (*name, value.to_value())).collect();
        }
        let (when, tags) =
            (inherited.when[outer.when.len()..].to_vec(), inherited.tags[outer.tags.len()..].to_vec());
        usage.distinction = map! { "when" => when, "tags" => tags }.into();
        self.role_content(files, usage, &entry.position, inherited)
    }

    pub(super) fn import_role(
        &mut self,
        arguments: &TaskArguments,
        vars: Option<Arc<Map>>,
        position: &Position,
        inherited: &Inherited,
    ) -> Result<Vec<Step>> {
        let mut read = || {
            let arguments = self.static_value(&arguments.of_statement("name").into(), inherited)?;
            let arguments = arguments.as_map().cloned().unwrap_or_default();
            check_arguments("import_role", &arguments, &ROLE_ARGUMENTS[..ROLE_ARGUMENTS.len() - 2])?;
            self.named_role(&arguments, vars.clone().unwrap_or_default(), true, position, inherited.clone())
        };
        read().map(|(_, steps)| steps).map_err(|error| error.at(position))
    }

    pub(super) fn include_role(
        &mut self,
        task: &Task,
        arguments: &Map,
        loop_vars: &Map,
        surroundings: &Inherited,
    ) -> Result<(String, Vec<Step>)> {
        check_arguments("include_role", arguments, &ROLE_ARGUMENTS)?;
        let inherited = self.applied(arguments, loop_vars, &task.position, surroundings)?;
        let mut vars = task.written.get("vars").and_then(Value::as_map).cloned().unwrap_or_default();
        vars.extend(loop_vars.clone());
        self.named_role(arguments, Arc::new(vars), false, &task.position, inherited)
    }

    fn named_role(
        &mut self,
        arguments: &Map,
        vars: Arc<Map>,
        is_import: bool,
        position: &Position,
        mut inherited: Inherited,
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
        let file_keys = ["tasks_from", "handlers_from", "defaults_from", "vars_from"];
        let is_no_name = |key: &&&str| {
            arguments.get(key).is_some_and(|it| it.as_list().is_some() || it.as_map().is_some())
        };
        if let Some(key) = file_keys.iter().find(is_no_name) {
            return Err(Error::parse(format!("'{key}' must be the name of one file")));
        }
        let is_rescuable = arguments.contains("rescuable").then(|| flag("rescuable", true)).transpose()?;
        let entry_points = EntryPoints {
            is_rescuable,
            tasks: text("tasks_from"),
            handlers: text("handlers_from"),
            defaults: text("defaults_from"),
            vars: text("vars_from"),
        };
        let files =
            self.role_files(&name, entry_points, &inherited, &[]).map_err(|error| match is_rescuable {
                Some(false) => error.with_kind(ErrorKind::Parse),
                _ => error,
            })?;
        let chosen_files = file_keys.map(text).to_vec();
        let usage = Usage {
            params: Map::new(),
            vars,
            distinction: chosen_files.into(),
            allow_duplicates: flag("allow_duplicates", true)?,
            validates: flag("rolespec_validate", true)?,
        };
        leave_parent(&mut inherited);
        inherited.includers.push(files.path.clone());
        let Content { steps, handlers } = self.role_content(&files, usage, position, inherited)?;
        // The roles that this one imports have come first.
        self.handlers.extend(handlers);
        self.enlist([&files]);
        if flag("public", self.library.config.private_role_vars.map_or(is_import, |private| !private))? {
            self.publish(&files);
        }
        Ok((name, steps))
    }

    fn role_files(
        &self,
        name: &str,
        entry_points: EntryPoints,
        inherited: &Inherited,
        ancestors: &[&Path],
    ) -> Result<RoleFiles> {
        let (collection, path) = match self.bridge().collection_role(name, &inherited.collections) {
            Some((collection, path)) => (Some(collection), files::absolute(&path)),
            None => (None, self.find_role(name, ancestors.last().and_then(|dependent| dependent.parent()))?),
        };
        if ancestors.contains(&path.as_path()) {
            return Err(Error::parse(format!("the role '{name}' depends on itself")));
        }
        let shown = match &collection {
            Some(collection) if !name.starts_with(&format!("{collection}.")) => {
                format!("{collection}.{name}")
            }
            _ => name.to_owned(),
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
        let mut within = inherited.clone();
        within.search_collections(role.collection.as_ref(), &role.collections);
        role.dependencies = self.roles_of(&entries, &within, &ancestors)?;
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

    fn role_content(
        &mut self,
        files: &RoleFiles,
        usage: Usage,
        position: &Position,
        mut inherited: Inherited,
    ) -> Result<Content> {
        let role = enter_role(files, &usage, &mut inherited);
        let mut content = Content::default();
        for (entry, dependency) in &files.dependencies {
            content.append(self.role_entry(entry, dependency, &inherited.enter(position, &files.path)?)?);
        }
        let validation =
            usage.validates.then(|| argument_specs::of_role(files, &usage.params, position, &inherited));
        content.steps.extend(plain_block(validation.flatten().and_then(|task| self.select(task))));
        if let Some(path) = files.file("tasks", files.entry_points.tasks.as_deref())? {
            content.steps.extend(self.task_file(&path, position, &inherited)?);
        }
        if let Some(path) = files.file("handlers", files.entry_points.handlers.as_deref())? {
            let root = self.library.loader.yaml(&path)?;
            let inherited = inherited.enter(position, path.parent().unwrap_or(&path))?;
            content.handlers.extend(self.handler_groups(items(&root, "a file of handlers")?, &inherited)?);
        }
        let mut end = Task::implicit(Action::RoleComplete(role), "meta", position, Inherited::default());
        end.inherited.tags = [inherited.tags, vec!["always".to_owned()]].concat();
        // `end_role` needs the marker even where the tags leave it out.
        if !content.steps.is_empty() || self.library.tags.allows(&end.inherited.tags) {
            content.steps.extend(plain_block([Step::Task(Arc::new(end))]));
        }
        Ok(content)
    }
}

/// The role's name within the address that a dependency gives as `src`.
fn name_in_source(source: &str) -> &str {
    let Some(last) = source.rsplit('/').next().filter(|_| source.contains("://") || source.contains('@'))
    else {
        return source;
    };
    last.trim_end_matches(".git").trim_end_matches(".tar.gz").split(',').next().unwrap_or(last)
}

/// What an `import_role` or `include_role` hands down of the role that it stands in.
fn leave_parent(inherited: &mut Inherited) {
    inherited.underlying = Some((0, 0));
    let Some(parent) = inherited.role.clone() else { return };
    let vars = inherited.vars_mut();
    vars.include_params.extend(Some(parent.params.clone()).filter(|params| !params.is_empty()));
    for (list, nearest) in [
        ("ansible_parent_role_names", Value::from(&parent.name)),
        ("ansible_parent_role_paths", parent.path.as_path().into()),
    ] {
        let further = vars.magic.get(list).and_then(Value::as_list).unwrap_or_default();
        let parents: Value = [&nearest].into_iter().chain(further).collect();
        Arc::make_mut(&mut vars.magic).insert(list, parents);
    }
}

/// Adds the role's variables and folders to what its tasks inherit.
fn enter_role(files: &RoleFiles, usage: &Usage, inherited: &mut Inherited) -> Arc<Role> {
    let identity: [Value; 5] = [
        Value::from(&files.name),
        files.path.as_path().into(),
        usage.params.clone().into(),
        Value::Map(usage.vars.clone()),
        usage.distinction.clone(),
    ];
    let (mut defaults, mut role_vars) =
        inherited.role.as_ref().map(|parent| parent.handed_down.clone()).unwrap_or_default();
    defaults.push(files.defaults.clone());
    role_vars.extend([usage.vars.clone(), files.vars.clone()]);
    let role = Arc::new(Role {
        name: files.name.clone(),
        short_name: files.short_name().to_owned(),
        path: files.path.clone(),
        identity: identity.into_iter().collect(),
        allow_duplicates: usage.allow_duplicates,
        params: Arc::new(usage.params.clone()),
        handed_down: (defaults.clone(), role_vars.clone()),
    });
    inherited.role = Some(role.clone());
    inherited.hidden_includers = inherited.includers.len();
    inherited.search_collections(files.collection.as_ref(), &files.collections);
    let vars = inherited.vars_mut();
    Arc::make_mut(&mut vars.magic).extend(map! {
        "role_name" => &role.short_name,
        "ansible_role_name" => &role.name,
        "ansible_collection_name" => files.collection.as_ref(),
        "role_path" => role.path.as_path(),
        "role_uuid" => uuid_of(&role.identity),
    });
    vars.role_defaults =
        files.all_dependencies().iter().map(|role| role.defaults.clone()).chain(defaults).collect();
    vars.role_vars = [role_vars, files.exported_vars(), vec![usage.vars.clone()]].concat();
    vars.role_params.push(role.params.clone());
    for layers in [&mut vars.role_defaults, &mut vars.role_vars, &mut vars.role_params] {
        layers.retain(|layer| !layer.is_empty());
    }
    vars.role_folders.insert(0, files.path.clone());
    role
}

/// Follows from the role's use, so that a resumed run sees the same one.
fn uuid_of(identity: &Value) -> String {
    let digits = hex::encode(Sha256::digest(identity.repr()));
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &digits[range]).join("-")
}
