//! Lookups that find and read the user's files.

use std::path::PathBuf;

use super::Lookup;
use super::lists::terms;
use crate::error::{Error, Result};
use crate::inputs::{self, Input};
use crate::template::call::Call;
use crate::template::compile::python_literal;
use crate::template::context::{Context, is_list_like};
use crate::template::python::paths;
use crate::template::python::unicode::is_space;
use crate::template::term::Term;
use crate::template::{FileOptions, Syntax, file, find_file};
use crate::value::Map;

pub const LOOKUPS: &[(&str, Lookup)] = &[
    ("file", read),
    ("unvault", |call| {
        terms(call)?.iter().map(|name| text_of(call.context, name.string()?).map(Term::from)).collect()
    }),
    ("fileglob", glob),
    ("first_found", |call| first_found(call, "", false)),
    ("template", template),
];

pub fn locate(context: &Context, name: &str) -> Result<PathBuf> {
    find_file(&*context.scope, "files", name)
}

/// Where commands run, and where relative paths to new files start.
pub fn playbook_folder(context: &Context) -> PathBuf {
    context.scope.search_path().pop().unwrap_or_else(|| ".".into())
}

fn text_of(context: &Context, name: &str) -> Result<String> {
    context.loader().verbatim(&locate(context, name)?)
}

fn read(call: &Call<'_>) -> Result<Vec<Term>> {
    let [trim_start, trim_end] = call.options(["lstrip", "rstrip"])?;
    let (trim_start, trim_end) = (trim_start.switch(false)?, trim_end.switch(true)?);
    let read = |name: &Term| {
        let text = text_of(call.context, name.string()?)?;
        let text = text.trim_start_matches(|symbol| trim_start && is_space(symbol));
        Ok(text.trim_end_matches(|symbol| trim_end && is_space(symbol)).into())
    };
    call.positional.iter().map(read).collect()
}

/// Only the last name may hold wildcards. The first folder with any match wins.
fn glob(call: &Call<'_>) -> Result<Vec<Term>> {
    let mut found = Vec::new();
    for term in terms(call)? {
        let (folder, pattern) = paths::split(term.string()?);
        let folders: Vec<_> = match folder {
            "" => call
                .context
                .scope
                .search_path()
                .into_iter()
                .flat_map(|base| [base.join("files"), base])
                .collect(),
            _ => locate(call.context, folder).into_iter().collect(),
        };
        let mut matches = folders.iter().map(|folder| {
            inputs::note(|| Input::Listing(inputs::absolute(folder), pattern.to_owned()));
            paths::glob_files(&folder.to_string_lossy(), pattern)
        });
        found.extend(matches.find(|files| !files.is_empty()).into_iter().flatten().map(Term::from));
    }
    Ok(found)
}

struct Search {
    /// In a `with_first_found` loop, names that need an undefined variable are passed over.
    pass_over_undefined: bool,
    folders: Vec<String>,
    skip: bool,
    candidates: Vec<String>,
}

pub fn first_found(call: &Call<'_>, subfolder: &str, pass_over_undefined: bool) -> Result<Vec<Term>> {
    let mut search = Search { pass_over_undefined, folders: Vec::new(), skip: false, candidates: Vec::new() };
    if !pass_over_undefined {
        call.positional.iter().try_for_each(|term| term.inspect_deeply().map(drop))?;
    }
    let files = search.configure(call)?;
    search.add(&if call.positional.is_empty() { files } else { call.positional.clone().into() })?;
    match search.candidates.iter().find_map(|name| find_file(&*call.context.scope, subfolder, name).ok()) {
        Some(path) => Ok(vec![crate::files::absolute(&path).as_path().into()]),
        None if search.skip => Ok(Vec::new()),
        None => Err(Error::failed(format!("none of these files exists: {}", search.candidates.join(", ")))
            .with_hint("add skip: true if that is all right")),
    }
}

impl Search {
    /// Takes on the options, and gives the files among them.
    fn configure(&mut self, call: &Call<'_>) -> Result<Term> {
        let [files, folders, skip] = call.options(["files", "paths", "skip"])?;
        self.folders = self.names(&folders.or(Vec::new()), &[',', ':', ';'])?;
        self.skip = skip.switch(false)?;
        Ok(files.or(Vec::new()))
    }

    fn add(&mut self, term: &Term) -> Result<()> {
        let _level = crate::template::limits::descend()?;
        if let Term::List(list) = term {
            return list.items().iter().try_for_each(|item| self.add(item));
        }
        let files = match term {
            // As in Ansible, a dict puts every option that it lacks back to its default.
            Term::Dict(options) => {
                let field = |name| options.field(name).unwrap_or_else(|| Vec::new().into());
                self.folders = self.names(&field("paths"), &[',', ':', ';'])?;
                self.skip = field("skip").to_value()?.to_flag() == Some(true);
                field("files")
            }
            Term::Omit if !self.pass_over_undefined => return Err(term.mismatch("a name, list or dict")),
            name => name.clone(),
        };
        let (names, here) = (self.names(&files, &[',', ';'])?, [String::new()]);
        let folders = if self.folders.is_empty() { &here } else { &self.folders[..] };
        self.candidates
            .extend(folders.iter().flat_map(|folder| names.iter().map(|name| paths::join(folder, name))));
        Ok(())
    }

    fn names(&self, term: &Term, separators: &[char]) -> Result<Vec<String>> {
        let _level = crate::template::limits::descend()?;
        match term {
            Term::List(list) => Ok(list
                .items()
                .iter()
                .map(|item| self.names(item, separators))
                .collect::<Result<Vec<_>>>()?
                .concat()),
            _ if matches!(term, Term::Omit) || (term.is_undefined() && self.pass_over_undefined) => {
                Ok(Vec::new())
            }
            _ => Ok(term.string()?.split(separators).map(str::to_owned).collect()),
        }
    }
}

fn template(call: &Call<'_>) -> Result<Vec<Term>> {
    let [variables, variable_start, variable_end, comment_start, comment_end, trim_blocks, convert, _] = call
        .options([
            "template_vars",
            "variable_start_string",
            "variable_end_string",
            "comment_start_string",
            "comment_end_string",
            "trim_blocks",
            "convert_data",
            "jinja2_native",
        ])?;
    let usual = Syntax::default();
    let syntax = Syntax {
        variable_start: variable_start.string_or(&usual.variable_start)?.to_owned(),
        variable_end: variable_end.string_or(&usual.variable_end)?.to_owned(),
        comment_start: comment_start.string_or(&usual.comment_start)?.to_owned(),
        comment_end: comment_end.string_or(&usual.comment_end)?.to_owned(),
        trim_blocks: trim_blocks.switch(true)?,
        ..usual
    };
    let mut extra = Map::new();
    for (name, value) in
        variables.given().map(|variables| variables.dict()?.entries()).transpose()?.unwrap_or_default()
    {
        extra.extend(value.finish()?.map(|value| (name, value)));
    }
    let convert = call.context.is_compat() && convert.switch(true)?;
    let render = |name: &Term| {
        let path = find_file(&*call.context.scope, "templates", name.string()?)?;
        let options =
            FileOptions { syntax: syntax.clone(), src: Some(name.string()?.to_owned()), dest: None };
        let result = file::render_for_lookup(call.context, &path, &options, extra.clone())?;
        let literal = result.as_str().filter(|text| convert && is_list_like(text)).and_then(python_literal);
        Ok(literal.as_ref().map_or(result, Term::data))
    };
    call.positional.iter().map(render).collect()
}
