//! What tasks do. A module is one file: its arguments, declared once, and either
//! [`Resource`] (observe, decide, apply) or [`Action`] (just run). `registry.rs` lists them all.

pub mod arguments;
pub mod bridged;
mod call;
pub mod commands;
mod control;
pub mod files;
pub mod jobs;
mod kubernetes;
mod outcome;
mod packages;
mod proxmox;
pub mod registry;
mod system;
mod talos;

use futures_util::future::BoxFuture;

use crate::error::Result;
use crate::value::Map;
pub use arguments::{Argument, Arguments};
pub(crate) use arguments::{arguments, choices};
pub use call::{Call, Context, OutputSink, Services};
pub use outcome::{Decision, Diff, Effect, Outcome};

/// A module that manages state. Check mode and diffs follow from the three steps.
pub trait Resource: Arguments + Sync {
    type Observed: Send;
    type Plan: Send;

    fn observe(&self, context: &Context) -> impl Future<Output = Result<Self::Observed>> + Send;

    /// Pure: says what the task reports, and what must be done for that to be true.
    fn decide(&self, observed: Self::Observed) -> Result<Decision<Self::Plan>>;

    /// Never called in check mode. `outcome` is the decided one, to complete with what was learnt.
    fn apply(
        &self,
        plan: Self::Plan,
        call: &Call,
        outcome: &mut Outcome,
    ) -> impl Future<Output = Result<()>> + Send;
}

/// A module that just runs.
pub trait Action: Arguments {
    /// Whether `run` itself honours `call.check_mode`. Otherwise a dry run skips the task.
    const RUNS_IN_CHECK_MODE: bool = false;

    fn run(self, call: &Call) -> impl Future<Output = Result<Outcome>> + Send;
}

type Runner = for<'a> fn(&'static Module, Map, &'a Call) -> BoxFuture<'a, Result<Outcome>>;

pub struct Module {
    /// The full name, such as `ansible.builtin.file`. Its last part is the short name.
    pub name: &'static str,
    /// Further full names.
    pub aliases: &'static [&'static str],
    pub summary: &'static str,
    /// The argument that takes free-form text, as in `command: ls -l`.
    pub free_form: Option<&'static str>,
    /// Runs for the first host only, like `run_once` but without sharing its result.
    pub once_per_play: bool,
    pub supports_check_mode: bool,
    pub arguments: fn() -> &'static [Argument],
    is_resource: bool,
    runner: Runner,
}

impl Module {
    pub const fn resource<M: Resource>(name: &'static str, summary: &'static str) -> Self {
        Self { is_resource: true, ..Self::new::<M>(name, summary, true, run_resource::<M>) }
    }

    pub const fn action<M: Action>(name: &'static str, summary: &'static str) -> Self {
        Self::new::<M>(name, summary, M::RUNS_IN_CHECK_MODE, run_action::<M>)
    }

    const fn new<M: Arguments>(
        name: &'static str,
        summary: &'static str,
        supports_check_mode: bool,
        runner: Runner,
    ) -> Self {
        let arguments = M::declared;
        Self {
            name,
            aliases: &[],
            summary,
            free_form: None,
            once_per_play: false,
            supports_check_mode,
            arguments,
            is_resource: false,
            runner,
        }
    }

    pub const fn aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    pub const fn free_form(mut self, argument: &'static str) -> Self {
        self.free_form = Some(argument);
        self
    }

    pub const fn once_per_play(mut self) -> Self {
        self.once_per_play = true;
        self
    }

    pub fn short_name(&self) -> &'static str {
        registry::short_name(self.name)
    }

    /// Whether it works on the run itself, and needs no connection.
    pub fn is_control(&self) -> bool {
        control::MODULES.iter().any(|module| module.name == self.name)
    }

    /// Whether running it again can change nothing.
    pub fn only_reads(&self) -> bool {
        let name = self.short_name();
        self.is_control()
            || ["find", "getent", "resolve_secrets", "setup", "slurp", "stat"].contains(&name)
            || name.ends_with("facts")
            || name.ends_with("_info")
    }

    /// Whether it can find out that it has nothing to do by asking the target alone.
    pub fn can_be_rehearsed(&self) -> bool {
        let name = self.short_name();
        let is_listed = files::MODULES.iter().chain(system::MODULES).any(|module| module.name == self.name);
        is_listed && name != "get_url" && (self.is_resource || ["find", "slurp", "stat"].contains(&name))
    }

    /// Whether a run that was cut off may simply start again. Modules that manage state converge.
    pub fn is_safe_to_repeat(&self) -> bool {
        !["bridge", "command", "raw", "reboot", "script", "shell", "uri"].contains(&self.short_name())
    }

    /// Whether `module_defaults` for `group/GROUP` apply, also where no collection is installed.
    pub fn is_in_group(&self, group: &str) -> bool {
        let group = registry::short_name(group);
        ["k8s", "helm"].contains(&group)
            && self.name.strip_prefix("kubernetes.core.").is_some_and(|name| name.starts_with(group))
    }

    /// Runs with templated `arguments`. One module may hand over to another this way.
    pub fn run<'a>(&'static self, arguments: Map, call: &'a Call) -> BoxFuture<'a, Result<Outcome>> {
        let (bridge, loader) = (call.services.templar.bridge(), &call.services.loader);
        let Some(lacking) = self.lacks(&arguments) else { return (self.runner)(self, arguments, call) };
        Box::pin(async move {
            self.mask_secrets(&arguments, call);
            match bridge.check_parameter(self.name, &lacking, loader) {
                Ok(()) => bridged::run(self.name, arguments, call).await,
                Err(obstacle) => (self.runner)(self, arguments, call).await.map_err(|refusal| {
                    refusal.with_hint(
                        obstacle
                            .hint()
                            .map(|hint| format!("Ansible's module may take it, but {obstacle}; {hint}")),
                    )
                }),
            }
        })
    }

    fn parse<M: Arguments>(&self, supplied: Map, call: &Call) -> Result<M> {
        self.mask_secrets(&supplied, call);
        M::parse(supplied, self.short_name())
    }

    fn mask_secrets(&self, supplied: &Map, call: &Call) {
        arguments::for_each_secret((self.arguments)(), supplied, &mut |secret| {
            call.masker().add_value(secret)
        });
    }
}

fn run_resource<'a, M: Resource>(
    module: &'static Module,
    supplied: Map,
    call: &'a Call,
) -> BoxFuture<'a, Result<Outcome>> {
    Box::pin(async move { converge(&module.parse::<M>(supplied, call)?, call).await })
}

/// Takes a resource through its three steps.
pub async fn converge<M: Resource>(resource: &M, call: &Call) -> Result<Outcome> {
    let observed = resource.observe(call).await?;
    let Decision { mut outcome, plan } = resource.decide(observed)?;
    if let Some(plan) = plan.filter(|_| !call.check_mode) {
        crate::rehearsal::forbid()?;
        if outcome.changed {
            call.target.announce_change();
        }
        resource.apply(plan, call, &mut outcome).await?;
    }
    Ok(outcome)
}

fn run_action<'a, M: Action>(
    module: &'static Module,
    supplied: Map,
    call: &'a Call,
) -> BoxFuture<'a, Result<Outcome>> {
    Box::pin(async move {
        let action = module.parse::<M>(supplied, call)?;
        if call.check_mode && !M::RUNS_IN_CHECK_MODE {
            return Ok(Outcome::skipped(format!("{} does not support check mode", module.short_name())));
        }
        action.run(call).await
    })
}
