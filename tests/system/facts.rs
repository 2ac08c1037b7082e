//! Facts describe the machine that runs the tests, so Ansible's cannot be recorded and are asked for each time.

use std::ffi::OsStr;

use serde_json::Value;

use super::project;
use crate::lab::hosts::Host;
use crate::support::{RPLAY, run, tool};

/// Paths into `ansible_facts` that must be equal.
const EQUAL: &str = "architecture machine system kernel kernel_version userspace_bits hostname nodename fqdn domain \
    os_family distribution distribution_version distribution_major_version distribution_minor_version \
    distribution_release distribution_file_variety lsb pkg_mgr service_mgr selinux apparmor fips cmdline dns \
    user_id user_uid user_gid user_dir user_shell user_gecos effective_user_id real_group_id env/HOME env/PATH env/USER \
    default_ipv4 default_ipv6 lo/ipv4 lo/mtu lo/type lo/active memtotal_mb swaptotal_mb processor processor_count \
    processor_cores processor_vcpus processor_nproc processor_threads_per_core product_name system_vendor form_factor \
    virtualization_type virtualization_role is_chroot machine_id python_version python/version python/executable \
    ssh_host_key_ed25519_public date_time/tz date_time/tz_dst date_time/tz_offset device_links \
    packages/dpkg packages/openssh-server services/ssh.service services/cron";

fn gather(program: impl AsRef<OsStr>, host: &Host, modules: &[&str]) -> Value {
    let save = "{copy: {content: '{{ ansible_facts | to_json }}', dest: '{{ playbook_dir }}/facts.json'}, delegate_to: localhost}";
    let project = project(host, &[modules, &[save]].concat());
    run(project.command(program).arg("play.yml")).succeeds();
    serde_json::from_str(&project.read("facts.json")).unwrap()
}

fn mount(facts: &Value, folder: &str) -> Value {
    let mounts = facts["mounts"].as_array().unwrap();
    mounts
        .iter()
        .find(|mount| mount["mount"] == folder)
        .unwrap_or_else(|| panic!("no {folder} in {mounts:?}"))
        .clone()
}

fn sorted(list: &Value) -> Vec<&str> {
    let mut items: Vec<_> = list.as_array().unwrap().iter().flat_map(Value::as_str).collect();
    items.sort_unstable();
    items
}

#[test]
fn agree_with_ansible_on_the_same_host() {
    let host = Host::builder("box").systemd().start();
    host.run("mkdir '/srv/my disk' && mount -t tmpfs -o size=1m /dev/lab '/srv/my disk'").succeeds();
    host.run("ln -sf /usr/share/zoneinfo/Asia/Kathmandu /etc/localtime").succeeds();
    let modules = ["setup:", "package_facts:", "service_facts:"];
    let (ansible, rplay) =
        (gather(tool("ansible-playbook"), &host, &modules), gather(RPLAY, &host, &modules));

    let mut differences = Vec::new();
    for path in EQUAL.split_whitespace().map(|path| format!("/{path}")) {
        let (expected, actual) = (ansible.pointer(&path), rplay.pointer(&path));
        if expected.is_none() || expected != actual {
            differences.push(format!("{path}: {expected:?} for Ansible, {actual:?} for rplay"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert_eq!(mount(&ansible, "/srv/my disk"), mount(&rplay, "/srv/my disk"));
    for list in ["interfaces", "all_ipv4_addresses", "all_ipv6_addresses"] {
        assert_eq!(sorted(&ansible[list]), sorted(&rplay[list]), "{list}");
    }
    for map in ["packages", "devices", "date_time", "memory_mb"] {
        let keys = |facts: &Value| {
            std::collections::BTreeSet::from_iter(facts[map].as_object().unwrap().keys().cloned())
        };
        assert_eq!(keys(&ansible), keys(&rplay), "{map}");
    }
}

#[test]
fn are_the_same_with_only_busybox() {
    let (debian, busybox) = (Host::start("box"), Host::builder("box").busybox().start());
    let (full, bare) = (gather(RPLAY, &debian, &["setup:"]), gather(RPLAY, &busybox, &["setup:"]));
    for name in
        "distribution_version fqdn kernel user_id default_ipv4 memtotal_mb processor_vcpus devices".split(' ')
    {
        assert!(!bare[name].is_null(), "{name} is missing");
        assert_eq!(full[name], bare[name], "{name}");
    }
    assert!(bare["date_time"]["iso8601"].is_string() && bare["python"].is_null());
}

#[test]
fn a_program_that_hangs_costs_only_its_own_facts() {
    let hanging = "#!/bin/sh\nexec sleep 600\n";
    let host = Host::builder("unlisted")
        .file("/usr/local/bin/getent", hanging, 0o755)
        .file("/etc/ansible/facts.d/slow.fact", hanging, 0o755)
        .setup(": >/etc/hosts")
        .start();
    let facts = gather(RPLAY, &host, &["setup: {gather_timeout: 2, gather_subset: min}"]);
    assert_eq!(facts["fqdn"], "unlisted");
    assert!(facts["ansible_local"]["slow"].as_str().unwrap().contains("did not finish"));
}
