//! `debug`

use crate::error::{Error, ErrorKind, Result};
use crate::modules::arguments::{Coerce, Kind};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::template::is_template;
use crate::value::{Text, Value};

pub const MODULE: Module = Module::action::<Debug>(
    "ansible.builtin.debug",
    "Print a message or a variable.",
    Place::Engine,
    Conduct::Reads,
)
.prints_message()
.derived();

arguments! {
    struct Debug {
        /// The message. Without it or `var`, a greeting is printed.
        msg: Message,
        /// An expression to evaluate and print, written without braces.
        var: Option<Value> = verbatim(),
        /// Print only when run with at least this many `-v`.
        verbosity: u8 = default("0"),
    }
}

/// Unlike `Option`, tells a null message from none.
struct Message(Option<Value>);

impl Coerce for Message {
    fn kind() -> Kind {
        Value::kind()
    }

    fn coerce(value: Value) -> Result<Self> {
        Ok(Self(Some(value)))
    }

    fn absent() -> Option<Self> {
        Some(Self(None))
    }
}

impl Action for Debug {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        if self.verbosity > call.verbosity {
            return Ok(Outcome { skipped: true, ..Outcome::ok() }
                .with("skipped_reason", "Verbosity threshold not met."));
        }
        let shown = Outcome { always_shown: true, ..Outcome::ok() };
        match (self.msg.0, self.var) {
            (Some(_), Some(_)) => Err(Error::failed("parameters are mutually exclusive: msg|var")),
            (message, None) => Ok(shown.with("msg", message.unwrap_or_else(|| "Hello world!".into()))),
            (None, Some(var)) => {
                let expression = expression(var, call)?;
                match call.services.templar.expression(&expression, &call.scope) {
                    Err(error) if error.kind() == ErrorKind::Undefined => Ok(shown
                        .with(&expression, format!("<< error 1 - {error} >>"))
                        .with_warning(error.message())),
                    value => Ok(shown.with(&expression, value?)),
                }
            }
        }
    }
}

/// `var: "{{ name }}"` evaluates the text that `name` holds.
fn expression(var: Value, call: &Call) -> Result<Text> {
    let var = match var.as_text() {
        Some(text) if is_template(text) => {
            call.services.templar.resolve(&var, &call.scope)?.unwrap_or_default()
        }
        _ => var,
    };
    var.as_text().cloned().ok_or_else(|| {
        Error::failed(format!("'var' must be an expression, not a {}", var.type_name()))
            .with_hint("remove the braces around it, or use 'msg'")
    })
}
