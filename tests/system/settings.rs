//! Where rplay is more careful than Ansible, and hosts on which Ansible's modules do not work.

use super::project;
use crate::lab::hosts::Host;

const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB operator";

#[test]
fn roots_key_goes_through_proxmoxs_link() {
    let host = Host::builder("pve")
        .setup(
            "mkdir -p /etc/pve/priv /root/.ssh; cd /etc/pve/priv; echo 'ssh-rsa AAAA root@peer' >authorized_keys
             chown root:www-data authorized_keys; chmod 600 authorized_keys; ln -s $PWD/authorized_keys /root/.ssh",
        )
        .start();
    let project = project(&host, &[&format!("authorized_key: {{user: root, key: {KEY}}}")]);
    project.rplay(&["play.yml"]).succeeds().recap("pve", "changed=1");
    project.rplay(&["play.yml"]).succeeds().recap("pve", "changed=0");
    assert_eq!(host.read("/etc/pve/priv/authorized_keys"), format!("ssh-rsa AAAA root@peer\n{KEY}\n"));
    let state =
        host.run("stat -c %F /root/.ssh/authorized_keys; stat -c '%a %G' /etc/pve/priv/authorized_keys");
    assert_eq!(state.stdout, "symbolic link\n600 www-data\n");

    // With the cluster's filesystem stopped, nothing may be put in its mount point or in the link's place.
    host.run("rm -r /etc/pve/priv").succeeds();
    project.rplay(&["play.yml"]).exits(2);
    host.run("test -L /root/.ssh/authorized_keys && test ! -e /etc/pve/priv").succeeds();
}

#[test]
fn a_users_links_gain_them_nothing() {
    let host = Host::builder("box")
        .setup(
            "useradd -m ada; mkdir /srv/private; echo secret >/srv/file; ln -s /srv/private /home/ada/.ssh",
        )
        .setup("useradd -m bob; mkdir /home/bob/.ssh; ln -s /srv/file /home/bob/.ssh/authorized_keys")
        .setup("chown -hR ada /home/ada; chown -hR bob /home/bob")
        .start();
    let task = format!("{{authorized_key: {{user: '{{{{ item }}}}', key: {KEY}}}, loop: [ada, bob]}}");
    project(&host, &[&task]).rplay(&["play.yml"]).exits(2).prints("link leads from /home/ada");
    assert_eq!(
        host.run("stat -c %U /srv/private /srv/file; ls -A /srv/private; cat /srv/file").stdout,
        "root\nroot\nsecret\n"
    );
    host.run("test -L /home/bob/.ssh/authorized_keys").succeeds();
}

#[test]
fn a_setting_that_the_kernel_refuses_is_a_failure() {
    // The lab's /proc/sys is read-only.
    let host = Host::start("box");
    let task =
        "sysctl: {name: kernel.domainname, value: refused, sysctl_set: true, sysctl_file: /srv/lab.conf}";
    project(&host, &[task]).rplay(&["play.yml"]).exits(2).prints("kernel.domainname");
    assert!(!host.path("/srv/lab.conf").exists());
}

#[test]
fn the_time_zone_is_set_without_systemd_or_python() {
    let host = Host::builder("box").busybox().start();
    let project = project(&host, &["timezone: {name: Asia/Tokyo}"]);
    project.rplay(&["play.yml", "--diff"]).succeeds().prints("+    \"name\": \"Asia/Tokyo\"");
    project.rplay(&["play.yml"]).succeeds().recap("box", "changed=0");
    assert_eq!(host.run("date +%Z; cat /etc/timezone").stdout, "JST\nAsia/Tokyo\n");
}

#[test]
fn passwords_are_set_once_and_never_shown() {
    let host = Host::start("box");
    let project = project(
        &host,
        &[
            "debconf: {name: lab, question: lab/secret, vtype: password, value: correct horse}",
            "user: {name: ada, password: $6$salt$battery.staple}",
        ],
    );
    for counters in ["changed=2", "changed=0"] {
        let run = project.rplay(&["play.yml", "--diff", "-vvvv"]).succeeds().recap("box", counters);
        run.never_prints("correct horse").never_prints("battery.staple");
    }
    assert!(host.read("/etc/shadow").contains("ada:$6$salt$battery.staple:"));
}

#[test]
fn a_service_that_fails_is_named_in_ansibles_words() {
    let unit = "[Service]\nType=oneshot\nExecStart=/bin/false\n";
    let host = Host::builder("box").systemd().file("/etc/systemd/system/broken.service", unit, 0o644).start();
    let project = project(&host, &["service: {name: broken, state: started}"]);
    project.rplay(&["play.yml"]).exits(2).prints("\"msg\": \"Unable to start service broken: ");
}
