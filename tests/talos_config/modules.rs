//! `rplay.talos.secrets` and `rplay.talos.config` in a playbook.

use super::*;
use crate::lab::image_factory::ImageFactory;
use crate::lab::talos::{Options, TalosLab};

fn play(project: &Project, tasks: &str, arguments: &[&str]) -> Run {
    project.play(&format!("- hosts: localhost\n  gather_facts: false\n  tasks:\n{tasks}"), arguments)
}

const GENERATE: &str = "
    - rplay.talos.secrets: {talconfig: talconfig.yaml}
    - rplay.talos.config: {talconfig: talconfig.yaml, offline: true}
      register: cluster
";

#[test]
fn a_new_cluster_gets_its_files_once() {
    let project = Project::new();
    project.write("talconfig.yaml", talconfig(12, ""));
    play(&project, GENERATE, &["--check"]).succeeds().recap("localhost", "changed=2");
    assert!(!project.path("talsecret.yaml").exists() && !project.path("clusterconfig").exists());

    play(&project, GENERATE, &[]).succeeds().recap("localhost", "changed=2");
    assert_eq!(mode(&project, "talsecret.yaml"), 0o600);
    assert_valid(&project, CONTROL_PLANE);
    let files =
        || ["talsecret.yaml", CONTROL_PLANE, "clusterconfig/talosconfig"].map(|file| project.read(file));
    let first = files();
    play(&project, GENERATE, &[]).succeeds().recap("localhost", "ok=2 changed=0");
    assert_eq!(files(), first);

    std::fs::remove_file(project.path("talsecret.yaml")).unwrap();
    play(&project, GENERATE, &[]).exits(2).prints("shows that the cluster has secrets");
    assert!(!project.path("talsecret.yaml").exists());
}

#[test]
fn describes_the_cluster_without_secrets_or_network() {
    let factory = ImageFactory::start();
    let address = factory.address();
    let rest = format!(
        "    schematic: {{customization: {{extraKernelArgs: [noapic, nolapic]}}}}
    machineSpec: {{mode: nocloud, arch: $ARCH, secureboot: true}}
imageFactory: {{registryURL: '{address}', protocol: http}}"
    );
    let project = Project::new();
    project.write("talos/talconfig.yaml", talconfig(14, &rest));
    let tasks = "
    - rplay.talos.config: {talconfig: talos/talconfig.yaml, output_dir: out, generate: false}
      environment: {ARCH: arm64}
      register: cluster
    - copy: {content: '{{ cluster | to_json }}', dest: result.json}
";
    play(&project, tasks, &[]).succeeds().recap("localhost", "changed=1");
    let out = project.path("out").display().to_string();
    let id = "9cba8e32753f91a16c1837ab8abf356af021706ef284aef07380780177d9a06c";
    let result = yaml(&project.read("result.json"));
    let summary =
        ["cluster_name", "endpoint", "talos_version", "kubernetes_version", "talosconfig", "secrets_file"];
    assert_eq!(
        summary.iter().map(|field| result[field].clone()).collect::<Value>(),
        yaml(&format!("[lab, 'https://127.201.0.10:6443', v1.14.2, v1.32.4, {out}/talosconfig, null]"))
    );
    assert_eq!(result["nodes"][0]["role"], "controlplane");
    let worker = format!(
        "{{hostname: worker, address: 127.201.0.21, addresses: [127.201.0.21], role: worker, schematic_id: {id},
          config_file: {out}/lab-worker.yaml, installer_image: '{address}/nocloud-installer-secureboot/{id}:v1.14.2',
          iso_url: 'http://{address}/image/{id}/v1.14.2/nocloud-arm64-secureboot.iso'}}"
    );
    assert_eq!(result["nodes"][1], yaml(&worker));
    assert!(factory.schematics().is_empty() && !project.path("out").exists());
}

#[test]
fn registers_schematics_that_an_offline_run_left_out() {
    let factory = ImageFactory::start();
    let project = cluster(&talconfig(
        12,
        &format!("imageFactory: {{registryURL: '{}', protocol: http}}", factory.address()),
    ));
    let online = GENERATE.replace(", offline: true", "");
    play(&project, GENERATE, &[]).succeeds();
    play(&project, &online, &["--check"]).succeeds();
    assert!(factory.schematics().is_empty());
    play(&project, &online, &[]).succeeds().recap("localhost", "changed=0");
    assert_eq!(factory.schematics(), ["customization: {}\n"]);
}

#[test]
fn a_dry_run_shows_the_change_and_no_key() {
    let project = cluster(&talconfig(12, ""));
    play(&project, GENERATE, &[]).succeeds();
    let before = project.read(CONTROL_PLANE);
    project.write(
        "talconfig.yaml",
        talconfig(12, "controlPlane: {patches: ['machine: {install: {image: patched}}']}"),
    );
    let tasks = format!(
        "{GENERATE}    - assert:
        that:
          - cluster.nodes[0].installer_image == 'patched'
          - cluster.nodes[0].content is search('secretboxEncryptionSecret')
          - cluster.nodes[1].content is undefined
    - debug: {{msg: \"{{{{ lookup('file', 'talsecret.yaml') }}}}\"}}
"
    );
    let shown =
        play(&project, &tasks, &["--check", "--diff", "-vvv"]).succeeds().prints("+    image: patched");
    key_material().fold(shown.prints("bootstraptoken: ********"), Run::never_prints);
    assert_eq!(project.read(CONTROL_PLANE), before);
}

#[test]
fn the_unedited_example_stops_before_anything_is_made() {
    for task in [
        "secrets: {talconfig: talos/talconfig.yaml}",
        "config: {talconfig: talos/talconfig.yaml, offline: true}",
    ] {
        let project = Project::new();
        project.copy(&repository().join("talos/talconfig.yaml"), "talos/talconfig.yaml");
        // With the file in place no module would dial a node, even if the stop failed.
        project.write("talos/talsecret.yaml", "");
        let refusal = play(&project, &format!("    - rplay.talos.{task}"), &[]).exits(2);
        refusal.prints("talos/talconfig.yaml still has the example address 192.0.2.10");
        assert_eq!(std::fs::read_dir(project.path("talos")).unwrap().count(), 2);
    }
}

#[test]
fn no_secrets_are_made_for_a_node_that_is_in_a_cluster() {
    let lab = TalosLab::start(Options { control_planes: 1, ..Options::default() });
    lab.move_to_another_cluster("worker1");
    let project = Project::new();
    project.write("talconfig.yaml", lab.talconfig(&lab.names()));
    let refusal = play(&project, GENERATE, &[]).exits(2);
    refusal.prints(&format!("the node at {} already belongs to a cluster", lab.address("worker1")));
    assert!(!project.path("talsecret.yaml").exists());
}
