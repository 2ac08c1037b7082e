//! `rplay.talos.*`: the life of a Talos cluster. These run on the controller.

mod address_info;
mod apply;
mod backup;
mod bootstrap;
mod certificate_info;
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
mod remove;
mod reset;
mod restore;
mod rollout;
mod secrets;
mod secrets_info;
mod shutdown;
mod status;
mod unpack;
mod upgrade;
mod uptake;
mod workloads;

use super::Module;

pub const MODULES: &[&Module] = &[
    &address_info::MODULE,
    &apply::MODULE,
    &backup::MODULE,
    &bootstrap::MODULE,
    &certificate_info::MODULE,
    &config::MODULE,
    &etcd_snapshot::MODULE,
    &facts::MODULE,
    &health::MODULE,
    &kubeconfig::MODULE,
    &maintenance::MODULE,
    &reboot::MODULE,
    &record::MODULE,
    &remove::MODULE,
    &reset::MODULE,
    &restore::MODULE,
    &secrets::MODULE,
    &secrets_info::MODULE,
    &shutdown::MODULE,
    &status::MODULE,
    &unpack::MODULE,
    &upgrade::MODULE,
    &workloads::MODULE,
];
