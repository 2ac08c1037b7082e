//! The hooks that call filters, tests, functions and macros.

use minijinja::value::Kwargs;
use minijinja::{State, Value};

use super::hooks::Operands;
use super::render::Render;
use super::walk::Walk;
use crate::error::{ErrorKind, Result};
use crate::template::call::Call;
use crate::template::term::Term;
use crate::template::{functions, limits, methods, plugins};

pub fn filter(state: &mut State<'_, '_>, operands: Operands<'_>) -> Result<Term> {
    let render = Render::of(state)?;
    let filter = plugins::filter(&render.context.services, operands.name(1))?;
    // Loops often count a list while they build it, and counting needs no copy.
    let only_counts = matches!(filter.native_name(), "length" | "count");
    let input = if only_counts { operands.term(0) } else { operands.term(0).passed_on()? };
    filter.apply(&input, &pass_on(arguments(&render, operands, 2)?)?)
}

pub fn test(state: &mut State<'_, '_>, operands: Operands<'_>) -> Result<Term> {
    let render = Render::of(state)?;
    plugins::test(&render.context.services, operands.name(1))?
        .apply(&operands.term(0), &arguments(&render, operands, 2)?)
}

pub fn call(state: &mut State<'_, '_>, operands: Operands<'_>) -> Result<Term> {
    let render = Render::of(state)?;
    let call = pass_on(arguments(&render, operands, 1)?)?;
    let result = match operands.term(0) {
        fault @ Term::Fault(_) => Ok(fault),
        // Lookups see to undefined arguments themselves.
        Term::Function(bound) if functions::is_lookup(bound.name) => methods::invoke(&bound, &call),
        Term::Function(bound) if bound.name == "undef" => {
            methods::invoke(&bound, &call).map_err(|error| error.with_kind(ErrorKind::Failed))
        }
        Term::Function(bound) => match call.first_fault() {
            Some(fault) => Ok(fault.clone()),
            None if bound.name == functions::NAMESPACE => namespace(state, &call),
            None => {
                methods::invoke(&bound, &call).map_err(|error| plugins::blame(error, "function", bound.name))
            }
        },
        callee if let Some(walk) = Walk::within(&callee) => return walk.recurse(state, &render, &call),
        Term::Foreign(callee) => call_macro(state, &render, &callee, call),
        other => Err(other.mismatch("a function or macro to call")),
    };
    Ok(result.unwrap_or_else(Term::from))
}

/// Starts a recursive loop. Unlike in a call, an error is not put off.
pub fn enter(state: &mut State<'_, '_>, operands: Operands<'_>) -> Result<Term> {
    let render = Render::of(state)?;
    call_macro(state, &render, &operands.term(0).into(), pass_on(arguments(&render, operands, 1)?)?)
}

/// Reads the string of argument names at `start`, and the values after it.
fn arguments<'a>(render: &'a Render, operands: Operands<'_>, start: usize) -> Result<Call<'a>> {
    let mut call = Call::new(&render.context, Vec::new());
    for (name, value) in
        operands.name(start).split(',').zip(operands.0.iter().skip(start + 1).map(Term::from))
    {
        match name {
            "" => call.positional.push(value),
            "*" => call.positional.extend(value.items_with_faults()?),
            "**" => {
                for (key, value) in value.dict()?.entries_with_faults() {
                    call.named.push((Term::key(&key).string()?.to_owned(), value));
                }
            }
            _ => call.named.push((name.to_owned(), value)),
        }
    }
    Ok(call)
}

fn pass_on(mut call: Call<'_>) -> Result<Call<'_>> {
    for argument in call.positional.iter_mut().chain(call.named.iter_mut().map(|(_, value)| value)) {
        *argument = std::mem::take(argument).passed_on()?;
    }
    Ok(call)
}

/// minijinja can assign only to attributes of its own namespace type.
fn namespace(state: &mut State<'_, '_>, call: &Call<'_>) -> Result<Term> {
    let entries = functions::entries(call)?;
    let initial: Kwargs = entries.into_iter().map(|(name, value)| (name.to_string(), value.into())).collect();
    let made = Value::from_function(minijinja::functions::namespace).call(state, &[initial.into()]);
    made.map(Term::Foreign).map_err(|error| call.context.services.machine.explain(&error))
}

pub fn call_macro(
    state: &mut State<'_, '_>,
    render: &Render,
    callee: &Value,
    mut call: Call<'_>,
) -> Result<Term> {
    let _level = limits::descend()?;
    limits::spend(4)?;
    let parameters = callee.get_attr("arguments").and_then(|names| names.try_iter());
    let parameters: Vec<String> = parameters.into_iter().flatten().map(|name| name.to_string()).collect();
    let takes = |name: &str| parameters.iter().any(|parameter| parameter == name);
    if takes("kwargs") {
        let extra: Vec<_> = call.named.extract_if(.., |(name, _)| !takes(name) && name != "caller").collect();
        let extra = Term::record(extra.iter().map(|(name, value)| (name.as_str(), value.clone())));
        call.named.push(("kwargs".to_owned(), extra));
    }
    if let Some(place) = parameters.iter().position(|parameter| parameter == "varargs") {
        let extra = call.positional.split_off(place.min(call.positional.len()));
        call.named.push(("varargs".to_owned(), Term::tuple(extra)));
    }
    let named: Kwargs = call.named.into_iter().map(|(name, value)| (name, value.into())).collect();
    let values: Vec<Value> = call.positional.into_iter().map(Value::from).chain([named.into()]).collect();
    let printed =
        callee.call(state, &values).map_err(|error| render.context.services.machine.explain(&error))?;
    render.assemble(printed.as_str().unwrap_or_default())?.value.returned()
}
