//! Modules for a host's facts, services, accounts and kernel.

mod accounts;
mod authorized_key;
mod cron;
pub(super) mod facts;
mod fstab;
mod getent;
mod group;
mod hostname;
mod known_hosts;
mod modprobe;
mod mount;
mod service;
mod service_facts;
mod setup;
pub(super) mod steps;
mod sysctl;
mod systemd_service;
mod timezone;
pub(super) mod tools;
mod user;
mod user_key;

use super::Module;

pub const MODULES: &[&Module] = &[
    &authorized_key::MODULE,
    &cron::MODULE,
    &getent::MODULE,
    &group::MODULE,
    &hostname::MODULE,
    &known_hosts::MODULE,
    &modprobe::MODULE,
    &mount::MODULE,
    &service::MODULE,
    &service_facts::MODULE,
    &setup::GATHER_FACTS,
    &setup::MODULE,
    &sysctl::MODULE,
    &systemd_service::MODULE,
    &timezone::MODULE,
    &user::MODULE,
];
