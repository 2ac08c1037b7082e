use serde_json::{Value, json};

use super::{Site, hosts};
use crate::lab::proxmox::PASSWORD;
use crate::support::Run;

fn form(site: &Site, mut variables: Value) -> Run {
    variables["proxmox_cluster_verify_timeout"] = json!(1);
    site.run("cluster", variables, &[])
}

#[test]
fn a_failed_join_is_noticed_and_stops_the_run() {
    let site = Site::new(hosts(3));
    site.set(&["nodes", "pve1", "faults"], json!(["create_fails"]));
    form(&site, json!({})).exits(2).prints("corosync-keygen failed");
    site.assert_events(&["pve1 pvecm create"]);

    site.set(&["nodes", "pve1", "faults"], json!([]));
    site.set(&["nodes", "pve2", "faults"], json!(["join_fails"]));
    form(&site, json!({})).exits(2).prints("exited with 0").prints("Can't connect to 127.0.1.1:8006");
    site.assert_events(&["pve1 pvecm create", "pve2 pvecm add"]);

    site.set(&["nodes", "pve2", "faults"], json!(["join_hangs"]));
    form(&site, json!({"proxmox_cluster_join_timeout": 3}))
        .exits(2)
        .prints("did not finish within proxmox_cluster_join_timeout");
    site.lab.take_events();

    site.set(&["nodes", "pve2", "faults"], json!([]));
    form(&site, json!({"proxmox_cluster_master_root_password": "mistaken-password"}))
        .exits(2)
        .prints("401 authentication failure")
        .never_prints("mistaken-password");
    site.assert_events(&["pve2 pvecm add"]);

    form(&site, json!({"proxmox_cluster_master_root_password": PASSWORD})).succeeds();
    site.assert_events(&["pve2 pvecm add", "pve3 pvecm add"]);
}

#[test]
fn guests_and_other_clusters_are_refused_before_any_change() {
    let site = Site::new(hosts(2));
    site.set(&["guests"], json!({"107": {"node": "pve2", "status": "stopped", "config": {}}}));
    form(&site, json!({})).exits(2).prints("pve2 holds guests (107)");
    form(&site, json!({"proxmox_cluster_name": "-force"})).exits(2).prints("at most 15 letters");
    site.set(&["guests"], json!({}));
    site.set(&["nodes", "pve2", "cluster"], json!("other"));
    form(&site, json!({})).exits(2).prints("pve2 belongs to the cluster other");
    site.set(&["nodes", "pve2", "cluster"], json!("lab"));
    form(&site, json!({})).exits(2).prints("lab exists already on pve2");
    site.set(&["nodes", "pve1", "cluster"], json!("lab"));
    form(&site, json!({})).exits(2).prints("another cluster of the same name");
    site.assert_events(&[]);
}

#[test]
fn a_chosen_master_keeps_its_guests_and_a_joiner_its_keys() {
    let site = Site::new(hosts(2));
    site.set(&["guests"], json!({"107": {"node": "pve2", "status": "running", "config": {}}}));
    let key = crate::lab::hosts::generate_key(&site.project.path("colleague"), "ed25519", "");
    site.host(1).run(&format!("echo '{}' >>/root/.ssh/authorized_keys", key.trim())).succeeds();
    let links = ["127.0.2.1", "127.0.3.1"];
    form(&site, json!({"proxmox_cluster_master": "pve2", "proxmox_cluster_links": links})).succeeds();
    site.assert_events(&["pve2 pvecm create", "pve1 pvecm add"]);
    assert_eq!(site.lab.state(|state| state["nodes"]["pve1"]["links"].clone()), 2);
    site.host(1)
        .run("test -L /root/.ssh/authorized_keys && cat /root/.ssh/authorized_keys")
        .prints(key.trim());
}

#[test]
fn joiners_of_one_name_are_refused_before_any_change() {
    let site = Site::new(hosts(3));
    for host in ["pve2", "pve3"] {
        site.set(&["nodes", host, "called"], json!("pve"));
    }
    for flags in [&["--check"][..], &[]] {
        site.run("cluster", json!({}), flags).exits(2).prints("pve2 is named pve, and so is pve3");
    }
    site.assert_events(&[]);

    site.run("cluster", json!({}), &["-l", "pve1,pve2"]).succeeds();
    for flags in [&["-l", "pve3", "--check"][..], &["-l", "pve3"]] {
        site.run("cluster", json!({}), flags)
            .exits(2)
            .prints("so is the live member")
            .never_prints("delnode");
    }
    site.assert_events(&["pve1 pvecm create", "pve2 pvecm add"]);
}

#[test]
fn a_joiners_storage_is_carried_over_or_the_join_is_refused() {
    let site = Site::new(hosts(3));
    let add = |number, line: &str| drop(site.host(number).run(&format!("pvesm {line}")).succeeds());
    add(2, "add zfspool tank --pool tank --content images");
    add(2, "add nfs nas --server 127.0.0.5 --export /guests");
    add(3, "add zfspool tank --pool other");
    site.lab.take_events();
    form(&site, json!({})).exits(2).prints("pve3 has a storage tank whose pool is other");
    site.set(&["homes", "pve3", "storage", "tank", "pool"], json!("tank"));
    let vault = json!({"type": "pbs", "server": "127.0.0.6", "datastore": "all", "encryption-key": "1f:2e"});
    site.set(&["homes", "pve3", "storage", "vault"], vault);
    form(&site, json!({})).exits(2).prints("the pbs storage vault, whose definition and keys");
    site.assert_events(&[]);

    site.lab.state(|state| state["homes"]["pve3"]["storage"].as_object_mut().unwrap().remove("vault"));
    form(&site, json!({})).succeeds();
    let storage = site.lab.state(|state| state["homes"]["pve1"]["storage"].clone());
    assert_eq!(
        storage["tank"],
        json!({"type": "zfspool", "pool": "tank", "content": "images", "nodes": "pve3,pve2"})
    );
    assert_eq!((&storage["nas"]["nodes"], &storage["local-lvm"]["nodes"]), (&json!("pve2"), &Value::Null));
}
