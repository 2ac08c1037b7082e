//! Keeps compiled templates, and runs them on minijinja.

mod boxed;
mod calls;
mod hooks;
mod render;
mod walk;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock};

use minijinja::Environment;

pub use render::Output;

use super::compile::{self, Body, Mode, Piece, Program, Step, Syntax};
use super::context::Context;
use super::memo;
use super::term::Term;
use crate::error::{Error, Result};
use crate::sync::{read_lock, write_lock};
use render::Render;

/// minijinja keeps about 12 KB for each template that it has run. It starts afresh after this many new
/// ones, and loads again those that are still in use.
const TEMPLATES_KEPT: usize = 64;

pub struct Machine {
    /// Has loaded no template.
    blank: Environment<'static>,
    environment: RwLock<Arc<Environment<'static>>>,
    by_source: RwLock<HashMap<String, Vec<Variant>>>,
    by_name: Arc<RwLock<HashMap<String, Arc<Program>>>>,
    count: AtomicUsize,
}

/// One way in which a source has been compiled.
struct Variant {
    mode: Mode,
    syntax: Syntax,
    path: Option<PathBuf>,
    program: Arc<Program>,
}

impl Machine {
    pub fn new() -> Self {
        let by_name: Arc<RwLock<HashMap<String, Arc<Program>>>> = Arc::default();
        let programs = by_name.clone();
        let mut environment = Environment::empty();
        environment.set_debug(false);
        environment.set_formatter(render::emit);
        environment.set_loader(move |name| {
            let programs = read_lock(&programs);
            Ok(match programs.get(name).map(|program| &program.body) {
                Some(Body::Lowered(lowered)) => Some(lowered.source.clone()),
                _ => None,
            })
        });
        hooks::install(&mut environment);
        Self {
            blank: environment.clone(),
            environment: RwLock::new(Arc::new(environment)),
            by_source: RwLock::default(),
            by_name,
            count: AtomicUsize::new(0),
        }
    }

    pub fn compile(
        &self,
        source: &str,
        mode: Mode,
        syntax: &Syntax,
        path: Option<&Path>,
    ) -> Result<Arc<Program>> {
        let fits = |variant: &&Variant| {
            variant.mode == mode && variant.path.as_deref() == path && variant.syntax == *syntax
        };
        let known = read_lock(&self.by_source);
        if let Some(variant) = known.get(source).and_then(|variants| variants.iter().find(fits)) {
            return Ok(variant.program.clone());
        }
        drop(known);
        let number = self.count.fetch_add(1, Ordering::Relaxed);
        if (number + 1).is_multiple_of(TEMPLATES_KEPT) {
            *write_lock(&self.environment) = Arc::new(self.blank.clone());
        }
        let name = number.to_string();
        let program = Arc::new(compile::compile(name.clone(), source, mode, syntax, path)?);
        write_lock(&self.by_name).insert(name, program.clone());
        let variant = Variant {
            mode,
            syntax: syntax.clone(),
            path: path.map(Path::to_owned),
            program: program.clone(),
        };
        let mut known = write_lock(&self.by_source);
        known.entry(source.to_owned()).or_default().push(variant);
        Ok(program)
    }

    pub fn run(
        &self,
        program: &Arc<Program>,
        context: &Context,
        folders: &dyn Fn() -> Vec<PathBuf>,
    ) -> Result<Output> {
        let lowered = match &program.body {
            Body::Pieces(pieces) => return run_pieces(pieces, context),
            Body::Lowered(lowered) => lowered,
        };
        let folders =
            lowered.includes_others.then(memo::note_other_source).map_or_else(Vec::new, |()| folders());
        let render = Arc::new(Render::new(context.clone(), program.clone(), folders));
        let root = minijinja::Value::from_dyn_object(render.clone());
        let environment = read_lock(&self.environment).clone();
        let printed = environment.get_template(&lowered.name).and_then(|template| template.render(root));
        render.assemble(&printed.map_err(|error| self.explain(&error))?)
    }

    /// Recovers our own error from minijinja's, placed at the innermost statement that failed.
    fn explain(&self, outermost: &minijinja::Error) -> Error {
        let mut innermost = outermost;
        while let Some(inner) = std::error::Error::source(innermost).and_then(|source| source.downcast_ref())
        {
            innermost = inner;
        }
        let ours = std::error::Error::source(innermost).and_then(|source| source.downcast_ref::<Error>());
        let error = ours.cloned().unwrap_or_else(|| {
            Error::failed(innermost.detail().map_or_else(|| innermost.kind().to_string(), str::to_owned))
        });
        let programs = read_lock(&self.by_name);
        let position = |failure: &minijinja::Error| match &programs.get(failure.name()?)?.body {
            Body::Lowered(lowered) => lowered.position(failure.range()?.start),
            Body::Pieces(_) => None,
        };
        let error = match (error.position(), position(innermost)) {
            (Some(_), Some(user)) if error.notes().len() < 8 => error.with_note("needed here", user),
            (_, position) => error.at(position),
        };
        match position(outermost).filter(|_| !std::ptr::eq(outermost, innermost)) {
            Some(includer) => error.with_note("reached from here", includer),
            None => error,
        }
    }
}

fn run_pieces(pieces: &[Piece], context: &Context) -> Result<Output> {
    let mut nodes = Vec::with_capacity(pieces.len());
    // A variable is templated once in a template, however often it is read.
    let mut variables: Vec<(&str, Term)> = Vec::new();
    for piece in pieces {
        let (name, steps) = match piece {
            Piece::Reference { variable, steps } => (variable, steps),
            Piece::Text(text) => {
                nodes.push(render::Node { term: Term::Str(text.clone()), is_text: true });
                continue;
            }
        };
        let known = variables.iter().find(|(known, _)| known == name).map(|(_, term)| term.clone());
        let root = known.unwrap_or_else(|| {
            let term = render::read_name(context, name);
            variables.extend((pieces.len() > 1).then(|| (name.as_str(), term.clone())));
            term
        });
        let term = steps.iter().fold(root, |holder, step| match step {
            Step::Attribute { name, path } => holder.attribute(name, path),
            Step::Item { key, path } => holder.item(key, path),
        });
        match term {
            Term::Fault(_) => return Ok(Output { value: term, is_assembled: false }),
            Term::None => {}
            _ => nodes.push(render::Node { term, is_text: false }),
        }
    }
    let is_bare_variable = matches!(pieces, [Piece::Reference { steps, .. }] if steps.is_empty());
    render::concatenate(&nodes, context.is_compat() && !is_bare_variable)
}
