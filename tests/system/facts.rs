//! Facts describe the machine that runs the tests, so Ansible's cannot be recorded and are asked for each time.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;

use serde_json::Value;

use super::project;
use crate::lab::hosts::{Host, HostBuilder};
use crate::support::{RPLAY, run, tool};

/// Paths into `ansible_facts` whose values change from one moment or session to the next.
const VARYING: &str = "/date_time/ /uptime_seconds /loadavg/ /memfree_mb /swapfree_mb /memory_mb/ \
    _available _used /env/SSH_C /env/XDG_SESSION_ID /env/SHLVL /env/_";
/// What ansible-core 2.22 has and 2.19 lacks.
const GAINED: [&str; 3] = ["/distribution_cpe_name", "/lvm/vgs/pve/lvs", "/paths"];
/// Programs that the lab lacks, and what they print.
const STAND_INS: [(&str, &str); 7] = [
    ("vgs", "echo '  pve,1,2,0,wz--n-,99.50,12.00'"),
    ("lvs", "echo '  root,pve,-wi-ao----,80.00,,,,,,,,'; echo '  swap,pve,-wi-ao----,7.50,,,,,,,,'"),
    ("pvs", "echo '  /dev/sda3,pve,lvm2,a--,99.50,12.00'"),
    ("lspci", "ls /sys/bus/pci/devices | sed 's/$/ SCSI storage controller: Lab/'"),
    ("sg_inq", "echo ' Unit serial number: LAB_1'"),
    ("dmidecode", "echo '# remark'; echo \"lab $2\""),
    (
        "ethtool",
        r"[ $1 = -k ] && printf 'Features for %s:\nrx-checksumming: on [fixed]\n\ttx-scatter-gather: off\n' $2 ||
          printf '\tsoftware-receive (SOF_TIMESTAMPING_RX_SOFTWARE)\nPTP Hardware Clock: 3\n\tall (HWTSTAMP_FILTER_ALL)\n'",
    ),
];

fn gather(program: impl AsRef<OsStr>, host: &Host, modules: &[&str]) -> Value {
    let save = "{copy: {content: '{{ ansible_facts | to_json }}', dest: '{{ playbook_dir }}/facts.json'}, delegate_to: localhost}";
    let project = project(host, &[modules, &[save]].concat());
    run(project.command(program).env("ANSIBLE_PIPELINING", "true").arg("play.yml")).succeeds();
    serde_json::from_str(&project.read("facts.json")).unwrap()
}

/// Every value that is not a map, by its path. The order of a list of words is not compared.
fn flatten(path: String, value: &Value, leaves: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            map.iter().for_each(|(key, inner)| flatten(format!("{path}/{key}"), inner, leaves))
        }
        Value::Array(mounts) if path == "/mounts" => {
            mounts.iter().for_each(|mount| flatten(format!("{path}/{}", mount["mount"]), mount, leaves))
        }
        Value::Array(items)
            if path.ends_with("interfaces") || path.ends_with("_addresses") || path.contains("_tech_") =>
        {
            let mut items = items.clone();
            items.sort_by_key(Value::to_string);
            leaves.insert(path, items.into());
        }
        _ => drop(leaves.insert(path, value.clone())),
    }
}

#[test]
fn agree_with_ansible_on_the_same_host() {
    let with_stand_in = |host: HostBuilder, (name, script): (&str, &str)| {
        host.file(&format!("/usr/local/sbin/{name}"), format!("#!/bin/sh\n{script}\n"), 0o755)
    };
    let host = STAND_INS.into_iter().fold(Host::builder("box"), with_stand_in).systemd().start();
    host.run("mkdir '/srv/my disk' && mount -t tmpfs -o size=1m /dev/lab '/srv/my disk'").succeeds();
    host.run("mkdir '/srv/my disk/part' /srv/bound && mount --bind '/srv/my disk/part' /srv/bound")
        .succeeds();
    host.run("ln -sf /usr/share/zoneinfo/Asia/Kathmandu /etc/localtime").succeeds();
    host.run("mkdir -p /dev/disk/by-id && ln -s ../../$(ls /sys/block | tail -1) /dev/disk/by-id/wwn-0x5")
        .succeeds();
    let modules = ["setup:", "package_facts:", "service_facts:"];
    let [ansible, rplay] = [tool("ansible-playbook"), RPLAY.into()].map(|program| {
        let mut leaves = BTreeMap::new();
        flatten(String::new(), &gather(program, &host, &modules), &mut leaves);
        // Units come and go with each login.
        leaves.retain(|path, _| {
            !path.starts_with("/services/") || path.contains("/ssh.") || path.contains("/cron")
        });
        leaves
    });

    let varies =
        |path: &str| VARYING.split_whitespace().any(|part| path.contains(part)) && !path.contains("/tz");
    let differs = |path: &&String| match (ansible.get(*path), rplay.get(*path)) {
        (None, Some(_)) => !GAINED.iter().any(|gained| path.contains(gained)),
        (Some(_), Some(_)) if varies(path) => false,
        (expected, actual) => expected != actual,
    };
    let paths: BTreeSet<_> = ansible.keys().chain(rplay.keys()).filter(differs).collect();
    let describe = |path: &String| {
        format!("{path}: {:?} for Ansible, {:?} for rplay\n", ansible.get(path), rplay.get(path))
    };
    assert!(paths.is_empty(), "{}", paths.into_iter().map(describe).collect::<String>());
    assert_eq!(rplay["/lvm/vgs/pve/lvs/root/size_g"], "80.00");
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
