//! One run of a template: its variables and its output.
//!
//! A template that prints one value keeps that value's type, and so does a macro or a `set` block.
//! So values are not printed as they are emitted. They are put aside, and minijinja's output, which
//! it captures and discards as blocks require, is only a list of their numbers.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use minijinja::value::Object;
use minijinja::{State, Value};

use super::boxed::carry;
use crate::error::{Error, Result};
use crate::sync::lock;
use crate::template::compile::{LOOP, Program};
use crate::template::context::Context;
use crate::template::term::{Fault, Term};
use crate::template::{functions, limits};

/// The name under which hooks find the render. No template can spell it.
const OWN_NAME: &str = "$";

pub struct Render {
    pub context: Context,
    pub program: Arc<Program>,
    /// Where included templates are looked for.
    pub folders: Vec<PathBuf>,
    variables: Mutex<HashMap<String, Value>>,
    emitted: Mutex<Emitted>,
}

#[derive(Default)]
struct Emitted {
    nodes: Vec<Node>,
    bytes: usize,
    /// How many `set` and `filter` blocks are open. A fault that is printed in one becomes its value.
    captures: usize,
}

#[derive(Clone)]
pub struct Node {
    pub term: Term,
    /// Whether it is the template's own text, rather than a value.
    pub is_text: bool,
}

pub struct Output {
    pub value: Term,
    /// Whether it is text that the template put together, rather than one value passed on.
    pub is_assembled: bool,
}

impl Render {
    pub fn new(context: Context, program: Arc<Program>, folders: Vec<PathBuf>) -> Self {
        Self { context, program, folders, variables: Mutex::default(), emitted: Mutex::default() }
    }

    pub fn of(state: &State<'_, '_>) -> Result<Arc<Self>> {
        let render = state.lookup(OWN_NAME).and_then(|value| value.downcast_object());
        render.ok_or_else(|| Error::failed("the template has lost its variables"))
    }

    /// The value of what minijinja printed or captured.
    pub fn assemble(&self, printed: &str) -> Result<Output> {
        concatenate(&self.nodes(printed), self.context.is_compat() && self.program.mode.gives_text())
    }

    /// The value of a block. A fault that it printed is put off, and any other error is not.
    pub fn capture(&self, printed: &str) -> Result<Term> {
        self.assemble(printed).map(|output| output.value).or_else(|error| {
            let holds_fault = self.nodes(printed).iter().any(|node| node.term.inspect_deeply().is_err());
            if holds_fault { Ok(error.into()) } else { Err(error) }
        })
    }

    fn nodes(&self, printed: &str) -> Vec<Node> {
        let emitted = lock(&self.emitted);
        let numbers = printed.split(' ').filter_map(|number| number.parse::<usize>().ok());
        numbers.filter_map(|number| emitted.nodes.get(number).cloned()).collect()
    }

    pub fn note_capture(&self, opens: bool) {
        let mut emitted = lock(&self.emitted);
        emitted.captures = emitted.captures.saturating_add_signed(if opens { 1 } else { -1 });
    }

    fn put_aside(&self, node: Node) -> Result<usize> {
        let mut emitted = lock(&self.emitted);
        let term = if emitted.captures > 0 { &node.term } else { node.term.check()? };
        emitted.bytes += size_of::<Node>() + term.as_str().map_or(0, str::len);
        limits::check_text(emitted.bytes)?;
        emitted.nodes.push(node);
        Ok(emitted.nodes.len() - 1)
    }
}

impl fmt::Debug for Render {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("variables")
    }
}

impl Object for Render {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    /// A variable is read once, so changes to it last until the template ends, and no longer.
    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        let name = if name == LOOP { "loop" } else { name };
        if name == OWN_NAME {
            return Some(Value::from_dyn_object(self.clone()));
        }
        let mut variables = lock(&self.variables);
        if let Some(known) = variables.get(name) {
            return Some(known.clone());
        }
        let value = Value::from(read_name(&self.context, name));
        variables.insert(name.to_owned(), value.clone());
        Some(value)
    }
}

/// A variable, a global function, or undefined.
pub fn read_name(context: &Context, name: &str) -> Term {
    let undefined = || Fault::Variable { name: name.to_owned(), scope: context.scope.clone() }.into();
    context.variable_or_view(name).or_else(|| functions::global(name)).unwrap_or_else(undefined)
}

/// minijinja's formatter.
pub fn emit(
    out: &mut minijinja::Output<'_>,
    state: &mut State<'_, '_>,
    value: &Value,
) -> Result<(), minijinja::Error> {
    if value.is_none() {
        return Ok(());
    }
    let node =
        Node { term: Term::from(value).passed_on().map_err(carry)?, is_text: value.as_str().is_some() };
    // An imported template shows as what it printed.
    if let Term::Foreign(module) = &node.term
        && let printed = module.to_string()
        && printed.bytes().all(|byte| byte == b' ' || byte.is_ascii_digit())
    {
        return Ok(out.write_str(&printed)?);
    }
    let number = Render::of(state).and_then(|render| render.put_aside(node)).map_err(carry)?;
    Ok(write!(out, "{number} ")?)
}

/// In ansible-core 2.18, a template that prints nothing gives empty text.
pub fn concatenate(nodes: &[Node], nothing_is_text: bool) -> Result<Output> {
    Ok(match nodes {
        [] => Output { value: nothing_is_text.then_some("").into(), is_assembled: false },
        [only] => Output { value: only.term.clone(), is_assembled: only.is_text },
        _ => {
            let mut text = String::new();
            nodes.iter().try_for_each(|node| node.term.print(&mut text))?;
            Output { value: text.into(), is_assembled: true }
        }
    })
}
