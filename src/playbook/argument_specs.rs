//! The tasks that check the arguments of a role or of a play.

use std::path::PathBuf;

use super::{Action, Inherited, RoleFiles, Task};
use crate::error::{Error, Position, Result, did_you_mean};
use crate::secrets::Loader;
use crate::value::{Map, Value, map};
use crate::vars::mapping_in;

/// `None` if the role's entry point declares no arguments.
pub(super) fn of_role(
    files: &RoleFiles,
    params: &Map,
    position: &Position,
    inherited: &Inherited,
) -> Option<Task> {
    let entry_point = files.entry_points.tasks.as_deref().unwrap_or("main");
    let specification =
        files.argument_specs.get(entry_point).filter(|specification| specification.is_truthy())?;
    let description =
        specification.get("short_description").map(|text| format!(" - {text}")).unwrap_or_default();
    let context = map! { "type" => "role", "name" => files.short_name(), "argument_spec_name" => entry_point, "path" => files.path.as_path() };
    let arguments = map! {
        "argument_spec" => specification.get("options").cloned().unwrap_or_else(|| Map::new().into()),
        "provided_arguments" => params.clone(),
        "validate_args_context" => context,
    };
    let mut task = validation(&format!("'{entry_point}'{description}"), arguments, position, inherited);
    task.inherited.tags.push("always".to_owned());
    Some(Task { implicit: false, ..task })
}

/// For a play's `validate_argspec`. The specification `name` is in `site.meta.yml`, if the play is in `site.yml`.
pub(super) fn of_play(
    name: &str,
    position: &Position,
    inherited: &Inherited,
    loader: &Loader,
) -> Result<Task> {
    let playbook = position.path();
    let has_extension =
        playbook.extension().is_some_and(|ending| ["yml", "yaml", "json"].iter().any(|it| ending == *it));
    let stem = if has_extension { playbook.with_extension("") } else { playbook.to_owned() };
    let candidates = [".yml", ".yaml", ".json", ""]
        .map(|ending| PathBuf::from(format!("{}.meta{ending}", stem.display())));
    let path = candidates.iter().find(|path| path.is_file()).ok_or_else(|| {
        Error::parse(format!("'validate_argspec' needs the file {}", candidates[0].display()))
    })?;
    let specifications = mapping_in(path, loader)?.get("argument_specs").cloned().unwrap_or_default();
    let options = specifications
        .path(&[name, "options"])
        .filter(|options| options.as_map().is_some())
        .ok_or_else(|| {
            let names = specifications.as_map().into_iter().flat_map(Map::keys).map(Value::to_string);
            Error::parse(format!("{} has no 'options' under 'argument_specs' for '{name}'", path.display()))
                .with_hint(did_you_mean(name, names.filter(|other| other != name)))
        })?;
    let context =
        map! { "type" => "play", "name" => name, "argument_spec_name" => name, "path" => path.as_path() };
    Ok(validation(
        name,
        map! { "argument_spec" => options, "validate_args_context" => context },
        position,
        inherited,
    ))
}

fn validation(subject: &str, arguments: Map, position: &Position, inherited: &Inherited) -> Task {
    let mut task =
        Task::implicit(Action::Module, "ansible.builtin.validate_argument_spec", position, inherited.clone());
    task.name = Some(format!("Validating arguments against arg spec {subject}").into());
    task.arguments.named = arguments;
    task
}
