//! Template files, and the variables that only they have.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::compile::{Mode, Syntax};
use super::context::{Context, keep_secret};
use super::scope::{with_defaults, with_variables};
use super::term::{Moment, Term};
use crate::error::Result;
use crate::files;
use crate::value::{Map, Text, Value, map};

#[derive(Clone, Debug, Default)]
pub struct FileOptions {
    pub syntax: Syntax,
    /// The template's name as the user wrote it, for `template_path`.
    pub src: Option<String>,
    /// For `template_destpath`.
    pub dest: Option<String>,
}

/// The module looks for included templates beside the template last.
pub fn render_for_module(context: &Context, path: &Path, options: &FileOptions) -> Result<Term> {
    render(context, path, options, Map::new(), &|| {
        with_subfolders(context.scope.search_path().into_iter().chain(path.parent().map(Path::to_owned)))
    })
}

/// The lookup looks for included templates beside the template first.
pub fn render_for_lookup(context: &Context, path: &Path, options: &FileOptions, extra: Map) -> Result<Term> {
    render(context, path, options, extra, &|| {
        path.parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(with_subfolders(context.scope.search_path()))
            .collect()
    })
}

fn with_subfolders(folders: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    folders.into_iter().flat_map(|folder| [folder.join("templates"), folder]).collect()
}

fn render(
    context: &Context,
    path: &Path,
    options: &FileOptions,
    extra: Map,
    folders: &dyn Fn() -> Vec<PathBuf>,
) -> Result<Term> {
    let source = context.loader().verbatim(path)?;
    // Ansible leaves the line endings of a file alone unless there is something to template in it.
    if !options.syntax.occurs_in(&source) {
        return Ok(source.into());
    }
    let path = files::absolute(path);
    let mut variables = map! {
        "template_path" => options.src.as_ref().map_or_else(|| Value::from(path.as_path()), Value::from),
        "template_fullpath" => path.as_path(),
        "template_destpath" => options.dest.clone(),
    };
    variables.extend(extra);
    let program = context.services.machine.compile(&source, Mode::File, &options.syntax, Some(&path))?;
    let config = context.services.config.clone();
    let scope = with_defaults(&with_variables(&context.scope, variables), &[], move |name| match name {
        "ansible_managed" => Some(managed(&config.ansible_managed, &path)),
        "template_host" => Some(rustix::system::uname().nodename().to_string_lossy().as_ref().into()),
        "template_run_date" => Term::Moment(Moment::local(jiff::Timestamp::now())).to_value().ok(),
        "template_mtime" => Term::Moment(modified(&path)?).to_value().ok(),
        "template_uid" => path.metadata().ok().map(|metadata| user_name(metadata.uid())),
        _ => None,
    });
    context.with_scope(scope).run(&program, folders).inspect(|made| keep_secret(&source, made))
}

/// The setting may hold `{file}`, `{host}`, `{uid}`, strftime fields and, with doubled braces, a template.
fn managed(setting: &str, path: &Path) -> Value {
    let mut text = setting.replace("{{", "{").replace("}}", "}");
    for (field, variable) in [("{file}", "path"), ("{host}", "host"), ("{uid}", "uid")] {
        text = text.replace(field, &format!("{{{{ template_{variable} }}}}"));
    }
    if text.contains('%')
        && let Some(zoned) = modified(path).and_then(|moment| moment.zoned().ok())
    {
        text = super::python::strftime(&text, &zoned, &|_| None);
    }
    Text::trusted(text, None).into()
}

fn modified(path: &Path) -> Option<Moment> {
    Some(Moment::local(path.metadata().ok()?.modified().ok()?.try_into().ok()?))
}

fn user_name(uid: u32) -> Value {
    files::accounts()
        .into_iter()
        .find(|account| account.uid == uid)
        .map_or(uid.into(), |account| account.name.into())
}
