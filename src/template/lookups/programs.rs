//! Lookups that run a program on the controller.

use std::path::PathBuf;
use std::process::Command;

use super::Lookup;
use super::files::playbook_folder;
use super::lists::terms;
use crate::error::{Error, Result};
use crate::program;
use crate::template::call::Call;
use crate::template::filters::flatten;
use crate::template::term::Term;

pub const LOOKUPS: &[(&str, Lookup)] = &[
    ("pipe", |call| Ok(outputs(call)?.iter().map(|output| output.trim_end().into()).collect())),
    ("lines", |call| Ok(outputs(call)?.iter().flat_map(|output| output.lines()).map(Term::from).collect())),
];

fn outputs(call: &Call<'_>) -> Result<Vec<String>> {
    let folder = playbook_folder(call.context);
    let run_line =
        |line: &Term| run(Command::new("/bin/sh").args(["-c", &line.text()?]).current_dir(&folder));
    terms(call)?.iter().map(run_line).collect()
}

fn run(command: &mut Command) -> Result<String> {
    String::from_utf8(program::contained_output(command)?)
        .map_err(|_| Error::failed("the program's output is not UTF-8 text"))
}

/// kubernetes.core.kustomize.
pub fn kustomize(call: &Call<'_>) -> Result<Vec<Term>> {
    if !call.positional.is_empty() {
        return Err(Error::failed("it takes no terms").with_hint("name the folder with dir='...'"));
    }
    let [folder, binary, more_folders, enable_helm, environment] =
        call.options(["dir", "binary_path", "opt_dirs", "enable_helm", "environment"])?;
    let binary = match binary.optional_string()? {
        Some(path) => PathBuf::from(path),
        None => find_builder(&flatten(vec![more_folders.or(Term::None)], 1, true)?)?,
    };
    let mut command = Command::new(&binary);
    command.arg(if binary.to_string_lossy().ends_with("kubectl") { "kustomize" } else { "build" });
    command.args(enable_helm.switch(false)?.then_some("--enable-helm")).args(["--", folder.string_or(".")?]);
    match environment.given() {
        None => {}
        Some(Term::Str(pairs)) => {
            for pair in pairs.split_whitespace() {
                let (name, value) = pair
                    .split_once('=')
                    .ok_or_else(|| Error::failed("'environment' must be NAME=value pairs"))?;
                command.env(name, value);
            }
        }
        Some(variables) => {
            for (name, value) in variables.dict()?.entries()? {
                command.env(name.to_string(), value.text()?.as_str());
            }
        }
    }
    Ok(vec![run(&mut command)?.into()])
}

fn find_builder(first_folders: &[Term]) -> Result<PathBuf> {
    let folders = first_folders.iter().map(Term::string).collect::<Result<Vec<_>>>()?;
    let searches = || folders.iter().copied().map(Some).chain([None]);
    let find = |name| searches().find_map(|search| program::find_all(name, search).next());
    let found = find("kustomize").or_else(|| find("kubectl"));
    found.ok_or_else(|| {
        Error::failed("neither kustomize nor kubectl is on PATH")
            .with_hint("install one, or pass binary_path")
    })
}
