//! The filters that lowered templates call. Users' filters never reach minijinja by name.

use minijinja::{Environment, State, Value};

use super::boxed::{carry, text};
use super::calls;
use super::render::Render;
use super::walk::{self, Walk};
use crate::error::{Error, Result};
use crate::inputs::{self, Input};
use crate::template::compile::{Body, Ending, Mode};
use crate::template::limits;
use crate::template::term::{self, Comparison, Entries, Operator, Term};
use crate::value::Text;

type Hook = fn(&mut State<'_, '_>, Operands<'_>) -> Result<Term>;

/// A hook's input, then its arguments.
#[derive(Clone, Copy)]
pub struct Operands<'a>(pub &'a [Value]);

impl<'a> Operands<'a> {
    pub fn term(self, index: usize) -> Term {
        self.0.get(index).map(Term::from).unwrap_or_default()
    }

    pub fn name(self, index: usize) -> &'a str {
        self.0.get(index).and_then(Value::as_str).unwrap_or_default()
    }

    fn text(self, index: usize) -> Text {
        self.0.get(index).map(text).unwrap_or_default()
    }

    fn pick<T: Copy>(self, index: usize, choices: &[T]) -> Result<T> {
        let choice = self.0.get(index).and_then(Value::as_usize).and_then(|number| choices.get(number));
        choice.copied().ok_or_else(|| Error::failed("the template has an unknown operator"))
    }
}

const HOOKS: &[(&str, Hook)] = &[
    ("attribute", |state, operands| match operands.term(0) {
        holder if let Some(walk) = Walk::within(&holder) => walk.attribute(state, operands.name(1)),
        blank @ Term::Blank => Err(blank.mismatch("a value with members")),
        holder => Ok(holder.attribute(&operands.text(1), &operands.text(2))),
    }),
    ("item", item),
    ("slice", |_, operands| {
        term::slice(&operands.term(0), &operands.term(1), &operands.term(2), &operands.term(3))
    }),
    ("operator", |_, operands| operands.pick(1, &Operator::ALL)?.apply(&operands.term(0), &operands.term(2))),
    ("compare", compare),
    ("negate", |_, operands| operands.term(0).negated()),
    ("truth", |_, operands| Ok(operands.term(0).is_true()?.into())),
    ("falsity", |_, operands| Ok((!operands.term(0).is_true()?).into())),
    ("defined", |_, operands| operands.term(0).checked()),
    // Reading minijinja's list makes a new one of ours, so that a literal is never shared between runs.
    ("list", |_, operands| Ok(operands.term(0).into_literal())),
    ("tuple", |_, operands| Ok(Term::tuple(operands.term(0).items_with_faults()?).into_literal())),
    ("dict", dict),
    ("blank", |state, _| Ok(if Render::of(state)?.context.is_compat() { "".into() } else { Term::Blank })),
    ("missing", |_, operands| {
        Ok(Error::undefined(format!("the macro's argument '{}' is undefined", operands.name(0))).into())
    }),
    ("set_later", |_, operands| {
        let error = Error::undefined(format!("'{}' is undefined", operands.name(0)));
        Ok(error.with_hint("the template sets this name further on, which hides the variable").into())
    }),
    ("given", |_, operands| Ok((!operands.0.iter().any(Value::is_undefined)).into())),
    ("hidden", hidden),
    ("embedded", |state, operands| Ok(Render::of(state)?.context.render(&operands.text(0)))),
    ("capturing", |state, operands| {
        Render::of(state)?.note_capture(operands.term(0).is_true()?);
        Ok(Term::None)
    }),
    ("captured", |state, operands| Render::of(state)?.capture(operands.name(0))),
    ("returned", |_, operands| operands.term(0).returned()),
    ("passed_on", |_, operands| operands.term(0).passed_on()),
    ("variable", |state, operands| {
        Ok(super::render::read_name(&Render::of(state)?.context, operands.name(0)))
    }),
    ("walk", walk::start),
    ("turns", |_, _| Ok(Term::Foreign(Value::make_iterable(|| std::iter::repeat(()))))),
    ("advance", |state, operands| Walk::of(&operands.term(0))?.advance(state).map(Term::from)),
    ("current", |_, operands| Ok(Walk::of(&operands.term(0))?.current().into())),
    ("end_turn", |_, operands| {
        Walk::of(&operands.term(0))?.end_turn(operands.pick(1, &Ending::ALL)?);
        Ok(Term::None)
    }),
    ("turn_is_over", |_, operands| Ok(Walk::of(&operands.term(0))?.turn_is_over().into())),
    ("never_finished", |_, operands| Ok((!Walk::of(&operands.term(0))?.has_finished_a_turn()).into())),
    ("template", template),
    ("filter", calls::filter),
    ("test", calls::test),
    ("call", calls::call),
    ("enter", calls::enter),
];

pub fn install(environment: &mut Environment<'static>) {
    for &(name, hook) in HOOKS {
        environment.add_filter(name, move |state: &mut State<'_, '_>, operands: &[Value]| {
            hook(state, Operands(operands)).map(Value::from).map_err(carry)
        });
    }
}

fn item(state: &mut State<'_, '_>, operands: Operands<'_>) -> Result<Term> {
    match operands.term(0) {
        fault @ Term::Fault(_) => Ok(fault),
        holder if let Some(walk) = Walk::within(&holder) => walk.attribute(state, operands.name(1)),
        blank @ Term::Blank => Err(blank.mismatch("a value with members")),
        holder => Ok(holder.item(operands.term(1).inspect_deeply()?, &operands.text(2))),
    }
}

fn compare(_: &mut State<'_, '_>, operands: Operands<'_>) -> Result<Term> {
    for index in (1..operands.0.len()).step_by(2) {
        if !operands
            .pick(index, &Comparison::ALL)?
            .holds(&operands.term(index - 1), &operands.term(index + 1))?
        {
            return Ok(false.into());
        }
    }
    Ok(true.into())
}

fn dict(_: &mut State<'_, '_>, operands: Operands<'_>) -> Result<Term> {
    let flat = operands.term(0).items_with_faults()?;
    let entries = flat.as_chunks().0.iter().map(|[key, value]| Ok((key.to_key()?, value.clone())));
    Ok(Term::from(entries.collect::<Result<Entries>>()?).into_literal())
}

fn hidden(_: &mut State<'_, '_>, operands: Operands<'_>) -> Result<Term> {
    let error = Error::undefined(format!("'{}' is undefined", operands.name(0)));
    Ok(error.with_hint("an imported template sees variables only if it is imported 'with context'").into())
}

/// Finds and compiles the first of the named templates that exists, and gives minijinja's name for it.
fn template(state: &mut State<'_, '_>, operands: Operands<'_>) -> Result<Term> {
    let render = Render::of(state)?;
    limits::spend(100)?;
    let names = match operands.term(0) {
        names @ Term::List(_) => names.items()?,
        name => vec![name],
    };
    let names = names.iter().map(Term::string).collect::<Result<Vec<_>>>()?;
    // As in Jinja, a name never leads out of the search folders.
    let allowed = names.iter().filter(|name| name.split('/').all(|part| part != ".."));
    let mut candidates = allowed
        .flat_map(|name| render.folders.iter().map(|folder| folder.join(name.trim_start_matches('/'))));
    let is_there = |path: &std::path::PathBuf| {
        inputs::note(|| Input::Presence(inputs::absolute(path)));
        path.is_file()
    };
    let Some(path) = candidates.find(is_there) else {
        if operands.term(2).is_true()? {
            return Ok(Term::Foreign(Vec::<Value>::new().into()));
        }
        let folders: Vec<_> = render.folders.iter().map(|folder| folder.display().to_string()).collect();
        return Err(Error::failed(format!(
            "cannot find the template '{}' in {}",
            names.join("' or '"),
            folders.join(", ")
        )));
    };
    let mode = if operands.term(1).is_true()? { Mode::Isolated } else { Mode::Included };
    let source = render.context.loader().verbatim(&path)?;
    match &render.context.services.machine.compile(&source, mode, &render.program.syntax, Some(&path))?.body {
        Body::Lowered(lowered) => Ok(Term::Foreign(lowered.name.as_str().into())),
        Body::Pieces(_) => Err(Error::failed(format!("{} cannot be included", path.display()))),
    }
}
