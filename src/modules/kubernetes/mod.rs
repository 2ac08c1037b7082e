//! The `kubernetes.core` collection, and rplay's own `rplay.k8s` modules. All run on the controller.
//!
//! They are actions, not resources: only the API server can say what a change would do, so their
//! check mode is its dry run.

mod argocd;
mod catalog;
mod chart;
mod connection;
mod context_info;
mod definitions;
pub(super) mod display;
mod flux_charts;
mod flux_folder;
mod helm;
mod helm_info;
mod helm_repository;
mod helm_template;
mod k8s;
mod k8s_drain;
mod k8s_info;
mod preflight;
mod release;
mod releases;
mod remove_release;
mod resolve_secrets;
mod schedule;
mod selector;
mod status;
mod substitution;
mod tally;
mod upkeep;
mod waiting;

use super::Module;

pub const MODULES: &[&Module] = &[
    &argocd::applications::MODULE,
    &argocd::cutover::MODULE,
    &argocd::info::MODULE,
    &argocd::remove::MODULE,
    &catalog::MODULE,
    &context_info::MODULE,
    &flux_charts::MODULE,
    &helm::MODULE,
    &helm_info::MODULE,
    &helm_repository::MODULE,
    &helm_template::MODULE,
    &k8s::MODULE,
    &k8s_drain::MODULE,
    &k8s_info::MODULE,
    &preflight::MODULE,
    &releases::MODULE,
    &remove_release::MODULE,
    &resolve_secrets::MODULE,
    &status::MODULE,
];
