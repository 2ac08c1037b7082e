//! A power cut for the whole lab: three hosts with Ceph and HA, and a real Kubernetes.

use serde_json::{Value, json};

use super::{assert_row, kill_when, plant_backup, play};
use crate::lab::talos::wait_until;
use crate::proxmox::talos::{PLACES, cordoned, power_events, running_cluster};
use crate::support::run;

#[test]
fn shutdown_and_startup_lose_nothing() {
    let site = running_cluster();
    let (hosts, project, cluster) = (site.hosts(), &site.project, site.talos.kubernetes());
    let kubectl = |line: &str| run(site.client("kubectl").args(line.split(' '))).succeeds();
    let pods = |app: &str| {
        let list = cluster.get(&format!("/api/v1/namespaces/default/pods?labelSelector={app}")).unwrap();
        let running =
            list["items"].as_array().unwrap().iter().filter(|pod| pod["status"]["phase"] == "Running");
        running.map(|pod| pod["metadata"]["uid"].clone()).collect::<Vec<Value>>()
    };
    kubectl("create poddisruptionbudget web --selector app=web --min-available 2");
    kubectl("run loner --image loner");
    wait_until("the pods run", || pods("app%3Dweb").len() == 2 && pods("run%3Dloner").len() == 1);
    let loner = pods("run%3Dloner");
    hosts.set(&["guests", "101", "ha"], json!("started"));
    for (id, status, ha) in [
        ("200", "running", json!("started")),
        ("201", "running", Value::Null),
        ("202", "stopped", Value::Null),
    ] {
        hosts.set(
            &["guests", id],
            json!({"node": "pve3", "status": status, "ha": ha, "config": {"name": format!("other{id}")}}),
        );
    }

    kubectl("cordon cp3");
    plant_backup(project, 1);
    hosts.set(&["nodes", "pve2", "faults"], json!(["status_hangs"]));
    hosts.hosts[2].run("touch /var/run/reboot-required").succeeds();
    let status = play(project, "status -e noble_status_timeout=15").exits(2);
    assert_row(&status, "  pve1", "3 of 3 online in lab, quorate");
    assert_row(&status, "! pve2", "quorum unknown");
    assert_row(&status, "! pve3", "reboot pending");
    assert_row(&status, "  cp2", "VM 101 on pve2, running, HA started");
    assert_row(&status, "! cp3", "cordoned");
    assert_row(&status, "  Proxmox token", "in 36");
    hosts.set(&["nodes", "pve2", "faults"], json!([]));

    let shutdown = "shutdown -e noble_shutdown_hosts=true";
    play(project, &format!("{shutdown} --check")).succeeds().prints("Would power off: pve1, pve2, pve3");
    assert_eq!((hosts.take_events(), cordoned(&site).len()), (vec![], 1));

    // The budget can never be met, and no node goes while a volume that nothing uses is still attached.
    let claim = json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"},
        "spec": {"volumeName": "data", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    });
    cluster.apply("/api/v1/namespaces/default/persistentvolumeclaims/data", claim);
    let attachment = |finalizers: &[&str]| {
        let attachment = json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment",
            "metadata": {"name": "data", "finalizers": finalizers},
            "spec": {"attacher": "pretend", "nodeName": "worker1", "source": {"persistentVolumeName": "data"}},
        });
        cluster.apply("/apis/storage.k8s.io/v1/volumeattachments/data", attachment);
    };
    attachment(&["lab.test/detaching"]);
    let mut looks = 0;
    kill_when(project, shutdown, || {
        looks += usize::from(pods("app%3Dweb").is_empty());
        looks > 50
    });
    assert_eq!((site.talos.events(&["Shutdown"]).len(), cordoned(&site).len()), (0, 4));
    attachment(&[]);
    kubectl("delete volumeattachment data --ignore-not-found");
    site.talos.assert_unharmed();
    site.talos.expect_outage();
    hosts.hosts.iter().for_each(|host| host.expect_power_off());
    play(project, shutdown).succeeds().prints("Powering off: pve1, pve2, pve3");
    wait_until("the hosts are off", || hosts.hosts.iter().all(|host| host.init().is_none()));
    let (events, switches) = (hosts.take_events(), power_events(&site));
    assert!(!events.iter().any(|it| it.contains("HARM") || it.starts_with("stop ")), "{events:?}");
    assert_eq!(events.iter().filter(|it| it.ends_with("poweroff")).count(), 3, "{events:?}");
    assert!(switches.len() == 4 && switches[0].starts_with("worker1 off"), "{switches:?}");
    assert_eq!(site.talos.events(&["drains"]), [""; 0]);

    let status = play(project, "status").exits(2);
    assert_row(&status, "! pve1", "unknown");
    assert_row(&status, "! Kubernetes API", "unknown");
    assert_row(&status, "  backup", "minutes old");

    // A fresh clone can finish it.
    std::fs::remove_dir_all(project.path("talos/out")).unwrap();
    hosts.hosts.iter().for_each(|host| host.switch_on());
    assert_eq!(hosts.leftovers(&[]), ["\"noout\""]);
    kill_when(project, "startup", || hosts.leftovers(&[]).is_empty());
    play(project, "startup").succeeds();
    let places = [&PLACES[..], &[("200", "pve3"), ("201", "pve3"), ("202", "pve3")]].concat();
    assert_eq!(hosts.leftovers(&places), ["202 is \"stopped\" on \"pve3\""]);
    assert_eq!(cordoned(&site), ["\"cp3\""]);
    assert_eq!(site.talos.etcd_clusters(), [["cp1", "cp2", "cp3"]]);
    wait_until("the Deployment runs again", || pods("app%3Dweb").len() == 2);
    assert_eq!(pods("run%3Dloner"), loner);
    assert!(!hosts.take_events().iter().any(|it| it.contains("HARM")));
    kubectl("uncordon cp3");
    play(project, "status").succeeds().recap("localhost", "changed=0");
}
