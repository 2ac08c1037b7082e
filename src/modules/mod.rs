//! What tasks do. A module is one file: its arguments, declared once, and either
//! [`Resource`] (observe, decide, apply) or [`Action`] (just run). `registry.rs` lists them all.

pub mod arguments;
pub mod bridged;
mod call;
pub mod commands;
mod control;
mod declaration;
mod defaults;
pub mod files;
pub mod jobs;
mod kubernetes;
mod outcome;
mod packages;
mod proxmox;
pub mod registry;
mod system;
mod talos;
mod turns;

use futures_util::future::BoxFuture;

use crate::error::Result;
use crate::gate;
use crate::secrets::masker;
use crate::value::Map;
pub use arguments::{Argument, Arguments};
pub(crate) use arguments::{arguments, choices};
pub use call::{Call, Context, OutputSink, Services};
pub use declaration::{Conduct, Module, Payload, Place};
pub use outcome::{Decision, Diff, Effect, Outcome, Part, PartState};
pub use system::facts::interpreter::reporting_it as reporting_python;
pub use system::facts::platform::own_fqdn;
use turns::{Moment, Turn};

/// A module that manages state. Check mode and diffs follow from the three steps.
pub trait Resource: Sync {
    type Observed: Send;
    type Plan: Send;

    fn observe(&self, context: &Context) -> impl Future<Output = Result<Self::Observed>> + Send;

    /// Pure: says what the task reports, and what must be done for that to be true.
    fn decide(&self, observed: Self::Observed) -> Result<Decision<Self::Plan>>;

    /// The host's files that `plan` changes. Tasks that name the same file take turns.
    fn edited_files(&self, _plan: &Self::Plan) -> Vec<String> {
        Vec::new()
    }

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

impl Module {
    /// Runs with templated `arguments`. One module may hand over to another this way.
    pub fn run<'a>(&'static self, arguments: Map, call: &'a Call) -> BoxFuture<'a, Result<Outcome>> {
        let Some(lacking) = self.lacks(&arguments) else { return (self.runner)(self, arguments, call) };
        Box::pin(async move {
            self.mask_secrets(&arguments);
            match call.services.bridge.check_parameter(self.name, &lacking) {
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

    fn parse<M: Arguments>(&self, supplied: Map) -> Result<M> {
        self.mask_secrets(&supplied);
        M::parse(supplied, self.short_name())
    }

    fn mask_secrets(&self, supplied: &Map) {
        arguments::for_each_secret((self.arguments)(), supplied, &mut |secret| masker().add_value(secret));
    }
}

fn run_resource<'a, M: Resource + Arguments + 'static>(
    module: &'static Module,
    supplied: Map,
    call: &'a Call,
) -> BoxFuture<'a, Result<Outcome>> {
    Box::pin(async move {
        converge(&module.parse::<M>(supplied)?, call).await.map(|it| it.with_diff_field(call.diff_mode))
    })
}

/// Takes a resource through its three steps.
pub async fn converge<M: Resource>(resource: &M, call: &Call) -> Result<Outcome> {
    let started = Moment::now();
    let mut decision = resource.decide(resource.observe(call).await?)?;
    if call.check_mode {
        return Ok(decision.outcome);
    }
    let turn = match &decision.plan {
        Some(plan) => Some(Turn::wait(call, &resource.edited_files(plan)).await?),
        None => None,
    };
    if turn.as_ref().is_some_and(|turn| turn.follows_edit_since(started)) {
        decision = resource.decide(Box::pin(resource.observe(call)).await?)?;
    }
    let Decision { mut outcome, plan } = decision;
    // A plan that may turn out to change nothing passes the gate with its first request.
    if outcome.changed {
        gate::pass()?;
    }
    if let Some(plan) = plan {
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
        let action = module.parse::<M>(supplied)?;
        if call.check_mode && !M::RUNS_IN_CHECK_MODE {
            return Ok(Outcome::skipped(format!("{} does not support check mode", module.short_name())));
        }
        Ok(action.run(call).await?.with_diff_field(call.diff_mode))
    })
}
