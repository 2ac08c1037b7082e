use serde_json::json;

use super::{Site, hosts};

#[test]
fn declared_storage_and_jobs_converge_and_the_rest_is_left_alone() {
    let site = Site::new(hosts(1));
    let secret = "planted 'backup' $ecret";
    let mut declared = json!({
        "proxmox_storages": [
            {"id": "scratch", "type": "dir", "path": "/mnt/it's here", "content": ["iso", "backup"], "disable": false},
            {"id": "nas", "type": "nfs", "server": "127.0.0.5", "export": "/guests"},
            {"id": "tank", "type": "zfspool", "pool": "tank", "sparse": true, "nodes": ["pve1"]},
            {"id": "vault", "type": "pbs", "server": "127.0.0.6", "datastore": "all", "password": secret},
        ],
        "proxmox_backup_jobs": [
            {"id": "nightly", "schedule": "02:00", "storage": "vault", "all": true, "prune_backups": {"keep-daily": 7, "keep-last": 2}},
        ],
    });
    let run = |declared: &serde_json::Value, flags: &[&str]| {
        site.run("storage", declared.clone(), &[flags, &["-vvv"]].concat()).never_prints("$ecret")
    };
    run(&declared, &["--check"]).succeeds().prints("add the storage vault; add the backup job nightly");
    site.assert_events(&[]);
    run(&declared, &[]).succeeds();
    #[rustfmt::skip]
    site.assert_events(&[
        "pve1 pvesm add scratch", "pve1 pvesm add nas", "pve1 pvesm add tank", "pve1 pvesm add vault", "pve1 job nightly",
    ]);
    site.host(1).run("cat /etc/pve/priv/storage/vault.pw").prints(secret);

    site.set(&["homes", "pve1", "storage", "nas", "options"], json!("vers=4"));
    run(&declared, &[]).succeeds().recap("pve1", "changed=0");
    declared["proxmox_storages"][1]["content"] = json!("images");
    declared["proxmox_storages"][3]["password"] = json!("another $ecret");
    declared["proxmox_backup_jobs"][0]["enabled"] = json!(false);
    run(&declared, &[]).succeeds();
    site.assert_events(&["pve1 pvesm set nas", "pve1 pvesm set vault", "pve1 job nightly"]);
    let storage = site.lab.state(|state| state["homes"]["pve1"]["storage"].clone());
    assert_eq!(
        (&storage["nas"]["options"], &storage["scratch"]["path"]),
        (&json!("vers=4"), &json!("/mnt/it's here"))
    );

    declared["proxmox_storages"][0]["content"] = json!("iso");
    declared["proxmox_storages"][2]["pool"] = json!("other");
    run(&declared, &[]).exits(2).prints("the storage tank has the pool tank, which cannot change");
    run(&json!({"proxmox_storages": [{"id": "lone"}]}), &[])
        .exits(2)
        .prints("entry 1 of proxmox_storages needs id and type");
    run(&json!({"proxmox_storages": [{"id": "nas", "type": "nfs", "contents": "iso"}]}), &[])
        .exits(2)
        .prints("'contents'");
    site.assert_events(&[]);
}
