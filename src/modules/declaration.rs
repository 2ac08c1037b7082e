//! What a module says about itself. The engine goes by this, and knows no module's name.

use futures_util::future::BoxFuture;

use super::{Action, Argument, Arguments, Call, Outcome, Resource, registry, run_action, run_resource};
use crate::error::Result;
use crate::value::Map;

/// Where a module does its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// On the run itself, such as its variables.
    Engine,
    /// From the controller, on its files or through an API. It never logs in to the task's host.
    Controller,
    /// On the task's host, through rplay's agent.
    Host,
    /// Through the host's login, where no agent may be able to run, or not on the host at all.
    Login,
}

/// What running a module again would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conduct {
    /// It changes nothing, and the gate holds it to that.
    Reads,
    /// It brings about a state, so another run does no harm.
    Converges,
    /// It acts anew each time, so a resumed run asks before it repeats it.
    Unrepeatable,
}

/// What a module's arguments hold besides values, for `rplay doctor` to look into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Payload {
    /// Each argument defines a variable.
    Variables,
    /// This one names a template file.
    Template(&'static str),
    /// This one lists conditions.
    Conditions(&'static str),
}

type Runner = for<'a> fn(&'static Module, Map, &'a Call) -> BoxFuture<'a, Result<Outcome>>;

pub struct Module {
    /// The full name, such as `ansible.builtin.file`. Its last part is the short name.
    pub name: &'static str,
    /// Further full names.
    pub aliases: &'static [&'static str],
    pub summary: &'static str,
    pub place: Place,
    pub conduct: Conduct,
    /// The argument that takes free-form text, as in `command: ls -l`.
    pub free_form: Option<&'static str>,
    /// Runs for the first host only, like `run_once` but without sharing its result.
    pub once_per_play: bool,
    pub supports_check_mode: bool,
    /// It finds out that it has nothing to do by asking the target alone, so several tasks or items may ask together.
    pub is_rehearsable: bool,
    /// Its result follows from variables and files alone, so a resumed run works it out again if they have changed.
    pub is_derived: bool,
    /// Its result is a message for the user.
    pub prints_message: bool,
    /// Under `async`, it starts a job on the host.
    pub starts_jobs: bool,
    /// Another module whose `module_defaults` apply.
    pub shares_defaults_with: Option<&'static str>,
    pub payload: Option<Payload>,
    pub arguments: fn() -> &'static [Argument],
    pub(super) runner: Runner,
}

impl Module {
    /// A resource converges by its nature.
    pub const fn resource<M: Resource + Arguments>(
        name: &'static str,
        summary: &'static str,
        place: Place,
    ) -> Self {
        Self::new::<M>(name, summary, place, Conduct::Converges, run_resource::<M>)
    }

    pub const fn action<M: Action>(
        name: &'static str,
        summary: &'static str,
        place: Place,
        conduct: Conduct,
    ) -> Self {
        Self {
            supports_check_mode: M::RUNS_IN_CHECK_MODE,
            ..Self::new::<M>(name, summary, place, conduct, run_action::<M>)
        }
    }

    const fn new<M: Arguments>(
        name: &'static str,
        summary: &'static str,
        place: Place,
        conduct: Conduct,
        runner: Runner,
    ) -> Self {
        Self {
            name,
            aliases: &[],
            summary,
            place,
            conduct,
            free_form: None,
            once_per_play: false,
            supports_check_mode: true,
            is_rehearsable: false,
            is_derived: false,
            prints_message: false,
            starts_jobs: false,
            shares_defaults_with: None,
            payload: None,
            arguments: M::declared,
            runner,
        }
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn free_form(self, argument: &'static str) -> Self {
        Self { free_form: Some(argument), ..self }
    }

    pub const fn once_per_play(self) -> Self {
        Self { once_per_play: true, ..self }
    }

    pub const fn rehearsable(self) -> Self {
        Self { is_rehearsable: true, ..self }
    }

    pub const fn derived(self) -> Self {
        Self { is_derived: true, ..self }
    }

    pub const fn prints_message(self) -> Self {
        Self { prints_message: true, ..self }
    }

    pub const fn starts_jobs(self) -> Self {
        Self { starts_jobs: true, ..self }
    }

    pub const fn shares_defaults_with(self, name: &'static str) -> Self {
        Self { shares_defaults_with: Some(name), ..self }
    }

    pub const fn carries(self, payload: Payload) -> Self {
        Self { payload: Some(payload), ..self }
    }

    /// Whether a run that does not pass the gate has done nothing to any host, and has not waited for anything.
    pub fn leaves_calm(&self) -> bool {
        self.is_rehearsable || (self.place == Place::Engine && !self.once_per_play)
    }

    pub fn short_name(&self) -> &'static str {
        registry::short_name(self.name)
    }
}
