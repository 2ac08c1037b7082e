//! `rplay.talos.*`: the life of a Talos cluster. These run on the controller.

mod address_info;
mod apply;
mod bootstrap;
mod config;
mod cordon;
mod course;
mod etcd_snapshot;
mod facts;
mod health;
mod kubeconfig;
mod kubernetes;
mod maintenance;
mod nodes;
mod reboot;
mod record;
mod reset;
mod rollout;
mod secrets;
mod secrets_info;
mod upgrade;
mod uptake;

use super::Module;

pub const MODULES: &[&Module] = &[
    &address_info::MODULE,
    &apply::MODULE,
    &bootstrap::MODULE,
    &config::MODULE,
    &etcd_snapshot::MODULE,
    &facts::MODULE,
    &health::MODULE,
    &kubeconfig::MODULE,
    &maintenance::MODULE,
    &reboot::MODULE,
    &record::MODULE,
    &reset::MODULE,
    &secrets::MODULE,
    &secrets_info::MODULE,
    &upgrade::MODULE,
];
