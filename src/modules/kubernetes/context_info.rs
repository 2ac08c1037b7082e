//! `rplay.k8s.context_info`

use super::connection::{authorities, kubeconfig_at};
use crate::error::Result;
use crate::kube::TrustingContext;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};

pub const MODULE: Module = Module::action::<ContextInfo>(
    "rplay.k8s.context_info",
    "Find the kubeconfig and context that are for one cluster, by its CA.",
    Place::Controller,
    Conduct::Reads,
);

arguments! {
    struct ContextInfo {
        /// The cluster's own kubeconfig. It need not exist.
        kubeconfig: String,
        /// The context to prefer in it.
        context: String = default(""),
        /// The certificate of the cluster's CA, as PEM. The default is what that context trusts.
        authority: Option<String>,
        /// Another kubeconfig, such as `KUBECONFIG`, which comes first if it has a context for the cluster.
        offered: String = default(""),
        /// Whether to take `offered` as it is, if nothing tells which cluster is meant.
        trust_offered: bool = default("true"),
    }
}

impl Action for ContextInfo {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let (own, offered) = (kubeconfig_at(call, &self.kubeconfig), kubeconfig_at(call, &self.offered));
        let mut authorities = authorities(&self.authority)?;
        let mut own_contexts = if own.exists() { own.contexts()? } else { Vec::new() };
        own_contexts.sort_by_key(|context| (context.name != self.context, !context.is_current));
        let lacks_authority = authorities.is_empty();
        let usual = own_contexts.first().filter(|context| context.name == self.context || context.is_current);
        if let Some(usual) = usual.filter(|_| lacks_authority) {
            authorities.clone_from(&usual.authorities);
        }
        let is_for_it = |context: &&TrustingContext| {
            context.authorities.iter().any(|trusted| authorities.contains(trusted))
        };

        // Somebody else's kubeconfig may be in any state.
        let mut offered_contexts = offered.contexts().unwrap_or_default();
        let named = call.environment_variable("K8S_AUTH_CONTEXT");
        offered_contexts
            .sort_by_key(|it| (Some(&it.name) != named.as_ref(), !it.is_current, it.name != self.context));
        let (kubeconfig, context) =
            match (offered_contexts.iter().find(is_for_it), own_contexts.iter().find(is_for_it)) {
                (Some(context), _) => (&self.offered, Some(context.name.as_str())),
                (None, Some(context)) => (&self.kubeconfig, Some(context.name.as_str())),
                (None, None) if lacks_authority && own.exists() => {
                    (&self.kubeconfig, Some(usual.map_or("", |it| it.name.as_str())))
                }
                (None, None) if lacks_authority && self.trust_offered && offered.exists() => {
                    (&self.offered, Some(""))
                }
                (None, None) => (&self.kubeconfig, None),
            };

        let is_current = |contexts: &[TrustingContext]| {
            contexts.iter().all(|it| !it.is_current || Some(it.name.as_str()) == context)
        };
        let note = match context.filter(|name| !name.is_empty()) {
            _ if context.is_some() && *kubeconfig != self.offered && offered.exists() => {
                Some(format!("{} is for another cluster, so {kubeconfig} is used", self.offered))
            }
            Some(name)
                if !is_current(if *kubeconfig == self.offered {
                    &offered_contexts
                } else {
                    &own_contexts
                }) =>
            {
                Some(format!("the context {name} of {kubeconfig} is used, not its current one"))
            }
            _ => None,
        };
        let authority: String =
            authorities.into_iter().map(|der| pem::encode(&pem::Pem::new("CERTIFICATE", der))).collect();
        let outcome = Outcome::ok()
            .with("found", context.is_some())
            .with("exists", own.exists())
            .with("kubeconfig", kubeconfig)
            .with("context", context.unwrap_or_default())
            .with("authority", authority)
            .with("note", note.clone().unwrap_or_default());
        Ok(Outcome { warnings: note.into_iter().collect(), ..outcome })
    }
}
