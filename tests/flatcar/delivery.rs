//! Delivery to a host with systemd and no Python, and the bootstrap against a real API server.

use std::fs;

use super::{CONTROLLER, LIVE, Site};
use crate::lab::hosts::Host;
use crate::lab::kubernetes::{Cluster, Keys, Options};

const SECRET: &str = "the-key-of-the-cluster";
/// The host has no disks, so this takes the place of the script that tests/flatcar/disks.rs tries.
const PERSIST: &str =
    "#!/bin/sh\n[ -e /etc/has-a-disk ] || { echo 'persist: no blank disk'; sleep 1; exit 1; }\n";
const KUBELET: &str =
    "#!/bin/sh\ncat /etc/kubernetes/kubelet.conf >>/var/log/kubelet-starts\nexec sleep infinity\n";
const WIDGET: &str = "{apiVersion: lab.test/v1, kind: Widget, metadata: {name: first, namespace: network}}";
const FOUNDATION: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.lab.test}
spec:
  group: lab.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: v1, kind: Namespace, metadata: {name: network}}
";

fn boot(site: &Site) -> Host {
    site.play(&format!("-t matchbox {LIVE}")).succeeds();
    let builder = Host::builder("node1").systemd().without_python();
    let files = site.ignition(CONTROLLER).files();
    let host = files
        .iter()
        .fold(builder, |builder, (path, content, mode)| builder.file(path, content, *mode))
        .file("/opt/bin/persist", PERSIST, 0o755)
        .file("/opt/bin/kubelet", KUBELET, 0o755)
        .file("/etc/sudoers.d/core", "core ALL=(ALL) NOPASSWD: ALL\n", 0o440)
        .setup("useradd --create-home --password '*' core")
        .start();
    let login = host.variables().into_iter().filter(|(name, _)| *name != "ansible_user");
    site.0.write("inventory/host_vars/node1.yml", serde_json::Value::from_iter(login).to_string());
    host
}

#[test]
fn the_files_arrive_and_the_manifests_are_applied() {
    let site = Site::new();
    let (host, project) = (boot(&site), &site.0);
    let play = |flags: &str| site.play(&format!("-l node1 {LIVE} --diff -v {flags}")).never_prints(SECRET);
    play("-t deliver").exits(2).prints("needs pki/ca.crt");

    project.write("flatcar/all/pki/ca.crt", "authority").write("flatcar/all/kubelet.conf", "anybody's\n");
    project.write("flatcar/hosts/node1/kubelet.conf", "node1's\n").write("flatcar/workers/unwanted", "");
    project.write("key", SECRET).write("flatcar/controllers/pki/etcd/binary", [0, 255, 10]);
    std::os::unix::fs::symlink(project.path("key"), project.path("flatcar/controllers/pki/ca.key")).unwrap();
    let manifest = site.write_etcd_manifest();
    let etcd = project.read(manifest);
    project.write(manifest, etcd.replace("path: /var/lib/etcd", "path: /var/lib/etcd-data"));
    play("-t deliver").exits(2).prints("keeps etcd's data in /var/lib/etcd-data");
    project.write(manifest, etcd.replace("--data-dir=/var/lib/etcd", "--data-dir=/data"));
    play("-t deliver").exits(2).prints("keeps etcd's data inside the pod");
    project.write(manifest, &etcd);

    play("-t deliver").exits(2).prints("has no /persist").prints("persist: no blank disk");
    host.write("/etc/has-a-disk", "");
    play("-t deliver --check").succeeds();
    assert!(!host.path("/etc/kubernetes").exists());

    let cluster = Cluster::start(Options::default());
    project.copy(cluster.kubeconfig(), "flatcar/kubeconfig");
    project.write("flatcar/bootstrap/a/widget.yaml", WIDGET).write("flatcar/bootstrap/b.yml", FOUNDATION);
    project.write("flatcar/all/pki/ca.crt", Keys::generate().ca.certificate);
    play("-t bootstrap").exits(2).prints("it is for another cluster");
    project.copy(&cluster.kubeconfig().with_file_name("ca.crt"), "flatcar/all/pki/ca.crt");
    // The API server is away when the run starts.
    std::thread::scope(|scope| {
        scope.spawn(|| cluster.restart_api_server());
        play("").succeeds();
    });
    assert!(cluster.get("/apis/lab.test/v1/namespaces/network/widgets/first").is_some());
    assert_eq!(
        host.run("! command -v python3 && cd /etc/kubernetes && find * -type f -printf '%p %m %u\\n' | sort")
            .stdout,
        "kubelet.conf 600 root\nmanifests/etcd.yaml 600 root\npki/ca.crt 600 root\npki/ca.key 600 root\n\
         pki/etcd/binary 600 root\n"
    );
    assert_eq!(host.read("/etc/kubernetes/pki/ca.key"), SECRET);
    assert_eq!(fs::read(host.path("/etc/kubernetes/pki/etcd/binary")).unwrap(), [0, 255, 10]);
    play("").succeeds().recap("node1", "changed=0");

    // The kubelet follows manifests by itself, and needs a restart for credentials.
    project.write(manifest, etcd + "# edited\n");
    play("-t deliver").succeeds().recap("node1", "changed=1");
    project.write("flatcar/hosts/node1/kubelet.conf", "renewed\n");
    play("-t deliver").succeeds();
    crate::lab::talos::wait_until("the kubelet restarts", || {
        host.read("/var/log/kubelet-starts").contains("renewed")
    });
    assert_eq!(host.read("/var/log/kubelet-starts"), "node1's\nrenewed\n");

    host.write("/etc/hostname", "node2\n");
    play("-t deliver").exits(2).prints("did not boot from the Ignition config of node1");
}
