//! Undefined values and put-off errors. Most meet `default` and are never reported, so their
//! messages and suggestions are worked out only on demand.

use std::sync::Arc;

use super::Term;
use crate::error::{Error, ErrorKind, Position, did_you_mean};
use crate::template::Scope;
use crate::value::Text;

/// A recursive variable would otherwise add a note for every level.
const MAX_NOTES: usize = 8;

pub enum Fault {
    Variable {
        name: String,
        scope: Arc<dyn Scope>,
    },
    /// `path` is how the template spelt the holder, if it has a short spelling.
    Member {
        path: Text,
        holder: Term,
        key: Term,
    },
    Error(Error),
    /// A `!vault` value that none of the run's passwords opens.
    Sealed {
        ciphertext: Text,
        error: Error,
    },
    /// A fault met while templating a variable's value.
    Within {
        fault: Arc<Fault>,
        variable: Text,
        position: Option<Position>,
    },
}

impl Fault {
    pub fn is_undefined(&self) -> bool {
        match self {
            Self::Variable { .. } | Self::Member { .. } => true,
            Self::Error(error) => error.kind() == ErrorKind::Undefined,
            Self::Sealed { .. } => false,
            Self::Within { fault, .. } => fault.is_undefined(),
        }
    }

    pub fn ciphertext(&self) -> Option<&Text> {
        match self {
            Self::Sealed { ciphertext, .. } => Some(ciphertext),
            Self::Within { fault, .. } => fault.ciphertext(),
            _ => None,
        }
    }

    pub fn error(&self) -> Error {
        match self {
            Self::Variable { name, scope } => Error::undefined(format!("'{name}' is undefined"))
                .with_hint(did_you_mean(name, scope.names())),
            Self::Member { path, holder, key } => missing_member(path, holder, key),
            Self::Error(error) | Self::Sealed { error, .. } => error.clone(),
            Self::Within { fault, variable, position } => {
                let error = fault.error().at(position);
                let note = format!("in the value of '{variable}'");
                match error.notes().len() {
                    0 => error.context(&note).with_note(note, position),
                    1..MAX_NOTES => error.with_note(note, position),
                    _ => error,
                }
            }
        }
    }
}

fn missing_member(path: &str, holder: &Term, key: &Term) -> Error {
    let spelt = key.repr().unwrap_or_default();
    let kind = if key.as_str().is_some() { "attribute" } else { "element" };
    let cause = format!("the {} has no {kind} {spelt}", holder.type_name());
    let error = Error::undefined(match key.as_str() {
        _ if path.is_empty() => format!("a value is undefined: {cause}"),
        Some(name) => format!("'{path}.{name}' is undefined: {cause}"),
        None => format!("'{path}[{spelt}]' is undefined: {cause}"),
    });
    match (holder, key.as_str()) {
        (Term::Dict(dict), Some(name)) => {
            error.with_hint(did_you_mean(name, dict.keys().iter().filter_map(|key| key.as_str())))
        }
        _ => error,
    }
}

impl From<Fault> for Term {
    fn from(fault: Fault) -> Self {
        Self::Fault(Arc::new(fault))
    }
}

impl From<Error> for Term {
    fn from(error: Error) -> Self {
        Fault::Error(error).into()
    }
}
