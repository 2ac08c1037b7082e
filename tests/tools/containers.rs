//! Playbooks in containers. podman and chroot are real. docker, kubectl and pct are stand-ins that enter a real root.

use serde_json::json;

use super::linked;
use crate::lab::containers::{Chroot, Podman};
use crate::lab::hosts::Host;
use crate::support::{Project, run, tool};

const PLAYBOOK: &str = "
- hosts: all
  tasks:
    - copy: {dest: '/etc/{{ inventory_hostname }}', content: '{{ ansible_distribution }}'}
    - {raw: 'test -e /etc/{{ inventory_hostname }}', changed_when: false}
    - {command: id -un, become: true, become_method: su, become_user: daemon, become_flags: -s /bin/sh, register: who}
    - assert: {that: who.stdout == 'daemon'}
";

#[test]
fn molecule_converges_a_role_in_podman() {
    let (project, podman) = (linked(), Podman::new());
    let command =
        |words: Vec<String>| json!({"argv": ([vec!["podman".to_owned()], podman.flags(), words].concat())});
    let local = |command| {
        json!([{"hosts": "localhost", "gather_facts": false, "tasks": [{"command": command}]}]).to_string()
    };
    let variables = json!({"ansible_connection": "containers.podman.podman", "ansible_podman_extra_args": podman.flags().join(" ")});
    let scenario = json!({
        "prerun": false,
        "driver": {"name": "default", "options": {"managed": true, "ansible_connection_options": variables}},
        "platforms": [{"name": "box"}],
        "provisioner": {"name": "ansible", "inventory": {"host_vars": {"box": variables}}},
        "scenario": {"test_sequence": ["create", "converge", "idempotence", "verify", "destroy"]},
    });
    let role = project.path("motd").display().to_string();
    project
        .write("motd/tasks/main.yml", "- copy: {dest: /etc/motd, content: 'on {{ ansible_hostname }}'}")
        .write("motd/molecule/default/molecule.yml", scenario.to_string())
        .write("motd/molecule/default/create.yml", local(command(Podman::starting("box", "none"))))
        .write(
            "motd/molecule/default/destroy.yml",
            local(command(vec!["rm".into(), "-f".into(), "box".into()])),
        )
        .write("motd/molecule/default/converge.yml", format!("- {{hosts: all, roles: ['{role}']}}"))
        .write(
            "motd/molecule/default/verify.yml",
            "- {hosts: all, tasks: [{command: grep -x 'on box' /etc/motd}]}",
        );
    for name in ["ansible-config", "ansible-galaxy", "ansible-doc"] {
        project.provide(name, &tool(name));
    }
    let mut molecule = project.command(tool("molecule"));
    run(molecule.arg("test").current_dir(role).env("RPLAY_NO_BRIDGE", "1")).succeeds().prints("changed=1");
    assert_eq!(run(podman.command().args(["ps", "--all", "--quiet"])).stdout, "");
}

#[test]
fn each_connection_enters_its_container_and_never_the_controller() {
    let (project, chroot, pve) = (Project::new(), Chroot::new(false), Host::start("pve"));
    let root = chroot.root().display().to_string();
    // Each records its own words, and runs the rest in the chroot.
    let stand_in = |name: &str| {
        let log = project.path(name).display().to_string();
        let script = format!(
            "#!/bin/sh\nwords=\nwhile [ \"$1\" != /bin/sh ]; do words=\"$words $1\"; shift; done\n\
             echo \"$words $TOKEN\" >{log}\ncase $words in *gone*) echo no such container >&2; exit 1;; esac\n\
             exec chroot {root} \"$@\"\n"
        );
        project.write_executable(&format!("programs/{name}"), &script);
        project.provide(name, &project.path(&format!("programs/{name}")));
    };
    ["docker", "kubectl"].into_iter().for_each(stand_in);
    pve.write("/usr/sbin/pct", "#!/bin/sh\necho \"$1 $2 $3\" >/root/pct; shift 3; exec \"$@\"\n");
    pve.run("chmod +x /usr/sbin/pct").succeeds();
    project.write("password", "the password").write("vault.yml", "token: planted-secret\n");
    project.rplay(&["vault", "encrypt", "--vault-password-file", "password", "vault.yml"]).succeeds();
    project.write(
        "hosts",
        format!(
            "rplay-jail ansible_connection=community.general.chroot ansible_host={root}
rplay-box ansible_connection=docker ansible_host=web ansible_user=root ansible_docker_extra_args='-H here' \
    ansible_docker_extra_env=\"{{'A': 'b c', 'TOKEN': '{{{{ token }}}}'}}\"
rplay-pod ansible_connection=kubectl ansible_kubectl_pod=web-0 ansible_kubectl_namespace=lab ansible_kubectl_container=app
{} ansible_connection=community.proxmox.proxmox_pct_remote proxmox_vmid=104",
            pve.inventory_line().trim()
        ),
    );
    let flags = ["-i", "hosts", "-e", "@vault.yml", "--vault-password-file", "password"];
    project.play(PLAYBOOK, &flags).succeeds();
    for name in ["rplay-jail", "rplay-box", "rplay-pod"] {
        assert_eq!(std::fs::read_to_string(format!("{root}/etc/{name}")).unwrap(), "Debian");
        assert!(!std::path::Path::new("/etc").join(name).exists());
    }
    assert_eq!(project.read("docker"), " -H here exec -i -u root -e A=b c -e TOKEN web planted-secret\n");
    assert_eq!(project.read("kubectl"), " --namespace=lab exec -i web-0 --container=app -- \n");
    assert_eq!((pve.read("/root/pct"), pve.read("/etc/pve")), ("exec 104 --\n".into(), "Debian".into()));

    let ad_hoc =
        |words: &str| project.rplay(&[&["run"], &flags[..], &Vec::from_iter(words.split(' '))].concat());
    ad_hoc("rplay-box -m ping -e ansible_host=gone").exits(4).prints("no such container");
    ad_hoc("rplay-box -m ping -e ansible_host=--privileged").exits(2).prints("cannot enter");
    ad_hoc("rplay-pod -m ping -e ansible_kubectl_token=abcdef").exits(2).prints("only from files");
    ad_hoc("rplay-pod -m k8s_info -a kind=Pod").exits(2).prints("only on the controller");
    ad_hoc("rplay-jail -m reboot --check").exits(2).prints("would reboot the control node");
}
