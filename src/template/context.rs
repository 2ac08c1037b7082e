//! Where templates are evaluated: a scope, and the services that every template shares.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::compile::{Mode, Program, Syntax, python_literal};
use super::machine::Machine;
use super::memo::{self, Memo};
use super::term::{Dict, Fault, List, Moment, Term};
use super::{Options, Scope, is_template, limits};
use crate::bridge::Bridge;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::secrets::Loader;
use crate::secrets::masker;
use crate::value::{Text, Value};

pub struct Services {
    pub loader: Arc<Loader>,
    pub config: Arc<Config>,
    pub bridge: Arc<Bridge>,
    pub options: Options,
    pub machine: Machine,
    pub memo: Memo,
}

#[derive(Clone)]
pub struct Context {
    pub services: Arc<Services>,
    pub scope: Arc<dyn Scope>,
}

thread_local! {
    /// The addresses of the templates being rendered, and of their scopes.
    static RENDERING: RefCell<Vec<(usize, usize)>> = const { RefCell::new(Vec::new()) };
    /// Whether this evaluation built text that ansible-core 2.18 would have read as a list or dict.
    pub static MADE_LIST_LIKE_TEXT: Cell<bool> = const { Cell::new(false) };
}

impl Context {
    pub fn with_scope(&self, scope: Arc<dyn Scope>) -> Self {
        Self { services: self.services.clone(), scope }
    }

    pub fn loader(&self) -> &Loader {
        &self.services.loader
    }

    pub fn is_compat(&self) -> bool {
        self.services.options.compat_2_18
    }

    /// A variable, with its outermost level templated.
    pub fn variable(&self, name: &str) -> Option<Term> {
        let value = self.raw_variable(name)?;
        Some(if needs_work(&value) { self.origin(name).read(&value) } else { Term::data(&value) })
    }

    pub fn raw_variable(&self, name: &str) -> Option<Value> {
        let value = self.scope.variable(name);
        memo::note_variable(name, &value);
        value
    }

    /// A variable, or one of the views that the templar provides.
    pub fn variable_or_view(&self, name: &str) -> Option<Term> {
        let view = match name {
            "hostvars" => Dict::hosts(self.clone()),
            "vars" => Dict::variables(self.clone()),
            _ => return self.variable(name),
        };
        memo::note_other_source();
        Some(Term::Dict(view))
    }

    /// For values that belong to the variable `name`, or to none if that is empty.
    pub fn origin(&self, name: &str) -> Origin {
        Origin(Some(Arc::new((self.clone(), name.into()))))
    }

    /// Renders a template from a YAML value. A failure comes back as a fault.
    pub fn render(&self, text: &Text) -> Term {
        let key = (text.as_ptr().addr(), Arc::as_ptr(&self.scope).addr());
        if RENDERING.with_borrow(|active| active.contains(&key)) {
            let error = Error::failed("recursive loop: the value needs itself");
            return error.with_hint("give the inner and outer variables different names").into();
        }
        RENDERING.with_borrow_mut(|active| active.push(key));
        let program = self.services.machine.compile(text, Mode::Inline, Syntax::standard(), None);
        let result = program.and_then(|program| self.run(&program, &|| self.scope.search_path()));
        RENDERING.with_borrow_mut(Vec::pop);
        result.inspect(|made| keep_secret(text, made)).unwrap_or_else(Term::from)
    }

    /// Evaluates an expression without braces.
    pub fn evaluate(&self, text: &str, mode: Mode) -> Result<Term> {
        let program = self.services.machine.compile(text, mode, Syntax::standard(), None)?;
        self.run(&program, &Vec::new)
    }

    /// `folders` gives the places to look for included templates.
    pub fn run(&self, program: &Arc<Program>, folders: &dyn Fn() -> Vec<std::path::PathBuf>) -> Result<Term> {
        let _level = limits::descend()?;
        limits::spend(4)?;
        let output = self.services.machine.run(program, self, folders)?;
        let Term::Str(text) = &output.value else { return Ok(output.value) };
        if output.is_assembled && program.mode == Mode::Inline && is_list_like(text) {
            if !self.is_compat() {
                MADE_LIST_LIKE_TEXT.set(true);
            } else if let Some(value) = python_literal(text) {
                return Ok(Term::data(&value));
            }
        }
        let kept = text.len() - text.trim_end_matches('\n').len();
        Ok(match program.final_newlines.saturating_sub(kept) {
            0 => output.value,
            lost => {
                Term::from(format!("{text}{}", program.final_newline.repeat(lost))).made_from(&output.value)
            }
        })
    }
}

/// What a secret template makes is secret too.
pub fn keep_secret(source: &str, made: &Term) {
    if let Some(text) = made.as_str().filter(|_| masker().knows(source)) {
        masker().add(text);
    }
}

/// Whether ansible-core 2.18 would have tried to read this result of a template as a Python literal.
pub fn is_list_like(text: &str) -> bool {
    text.starts_with(['[', '{']) && text.trim_end().ends_with([']', '}']) || matches!(text, "True" | "False")
}

fn is_live(text: &Text) -> bool {
    text.is_trusted() && is_template(text)
}

fn needs_work(value: &Value) -> bool {
    match value {
        Value::Str(text) => is_live(text) || value.stands_for_lines(),
        Value::Vault(_) | Value::List(_) | Value::Map(_) => true,
        _ => false,
    }
}

/// Whether there is nothing in `value` to template or decrypt.
pub fn is_settled(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().all(is_settled),
        Value::Map(map) => map.values().all(is_settled),
        _ => !needs_work(value),
    }
}

/// The context in which a raw value is to be templated, and the variable that it belongs to.
#[derive(Clone)]
pub struct Origin(Option<Arc<(Context, Text)>>);

impl Origin {
    /// For values that are never templated.
    pub const DATA: Self = Self(None);

    pub fn is_data(&self) -> bool {
        self.0.is_none()
    }

    pub fn is_settled(&self, value: &Value) -> bool {
        self.is_data() || is_settled(value)
    }

    /// The term for a scalar that needs no templating.
    pub fn plain(&self, value: &Value) -> Option<Term> {
        (!needs_work(value)).then(|| self.read(value))
    }

    /// Templates the outermost level of `value`.
    pub fn read(&self, value: &Value) -> Term {
        match (value, self.0.as_deref()) {
            (Value::Str(_), _) if let Some(lines) = value.awaited_lines() => self.read(lines),
            (Value::Str(text), Some((context, variable))) if is_live(text) => {
                within(context.services.memo.render(context, text), variable, text)
            }
            (Value::Vault(text), Some((context, variable))) => {
                let sealed = |error| Term::from(Fault::Sealed { ciphertext: text.unmarked(), error });
                within(context.loader().open_vault(text).map_or_else(sealed, Term::Str), variable, text)
            }
            (Value::Str(text) | Value::Vault(text), _) => Term::Str(text.clone()),
            (Value::Null, _) => Term::None,
            (Value::Bool(flag), _) => Term::Bool(*flag),
            (Value::Int(number), _) => Term::Int(*number),
            (Value::Float(number), _) => Term::Float(*number),
            (Value::Date(iso), _) => Moment::parse(iso).map_or_else(|| Term::from(&**iso), Term::Moment),
            (Value::List(items), _) => Term::List(List::shared(items.clone(), self.clone())),
            (Value::Map(map), _) => Term::Dict(Dict::shared(map.clone(), self.clone())),
        }
    }
}

fn within(result: Term, variable: &Text, text: &Text) -> Term {
    match result {
        Term::Fault(fault) if variable.is_empty() => fault.error().at(text.position()).into(),
        Term::Fault(fault) => {
            Fault::Within { fault, variable: variable.clone(), position: text.position().cloned() }.into()
        }
        other => other,
    }
}
