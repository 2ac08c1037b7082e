//! `rplay.talos.*`: the life of a Talos cluster. These run on the controller.

mod apply;
mod bootstrap;
mod config;
mod etcd_snapshot;
mod facts;
mod health;
mod kubeconfig;
mod kubernetes;
mod nodes;
mod reboot;
mod reset;
mod rollout;
mod secrets;
mod upgrade;

use super::Module;

pub const MODULES: &[&Module] = &[
    &apply::MODULE,
    &bootstrap::MODULE,
    &config::MODULE,
    &etcd_snapshot::MODULE,
    &facts::MODULE,
    &health::MODULE,
    &kubeconfig::MODULE,
    &reboot::MODULE,
    &reset::MODULE,
    &secrets::MODULE,
    &upgrade::MODULE,
];
