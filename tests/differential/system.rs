//! Facts, and the modules for services, accounts and system settings.

use super::Case;
use crate::lab::hosts::HostBuilder;

#[test]
fn setup_gather_facts_getent() {
    Case::new("facts").also_without_python().compare();
}

#[test]
fn distributions() {
    Case::new("distributions").compare();
}

#[test]
fn systemd_service_service_facts_hostname_timezone() {
    Case::new("systemd").host(HostBuilder::systemd).compare();
}

#[test]
fn hostname_without_systemd() {
    Case::new("hostname").compare();
}

#[test]
fn user_group() {
    Case::new("accounts").also_without_python().compare();
}

#[test]
fn user_group_with_local() {
    Case::new("libuser").compare();
}

#[test]
fn authorized_key_known_hosts() {
    Case::new("ssh-keys").also_without_python().compare();
}

#[test]
fn cron_and_init_scripts() {
    Case::new("cron").also_without_python().compare();
}

#[test]
fn sysctl_modprobe_mount() {
    Case::new("kernel").host(HostBuilder::systemd).compare();
}
