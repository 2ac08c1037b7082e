use serde_json::json;

use super::{Site, hosts};
use crate::support::{Project, RPLAY, run};

const TOOLKIT: &str = "/usr/share/javascript/proxmox-widget-toolkit/proxmoxlib.js";

#[test]
fn the_shipped_inventories_dial_nothing() {
    let project = Project::site();
    for name in ["prepare", "upgrade", "cluster", "vms"] {
        let playbook = format!("playbooks/proxmox_{name}.yml");
        let offline =
            |flags: &[&str]| run(project.command("unshare").args(["--net", RPLAY, &playbook]).args(flags));
        offline(&[]).succeeds().never_prints("TASK");
        let declared = r#"{"proxmox_cluster_name": "lab", "proxmox_vms": [{"name": "cp-1"}]}"#;
        offline(&["-i", "inventory/proxmox.example.yml", "-e", declared])
            .exits(2)
            .prints("example's addresses");
    }
    for playbook in ["playbooks/proxmox_cluster.yml", "playbooks/proxmox_vms.yml"] {
        let arguments = ["--net", RPLAY, playbook, "-i", "inventory/proxmox.example.yml"];
        run(project.command("unshare").args(arguments)).succeeds().never_prints("ok: ");
    }
}

#[test]
fn mistakes_change_nothing() {
    let site = Site::new(hosts(1));
    let untouched = site.snapshot();
    site.run("prepare", json!({"proxmox_repo_debian_codename": "bookworm"}), &[])
        .exits(2)
        .prints("proxmox_repo_debian_codename is bookworm, but pve1 runs trixie");
    site.project.write("secret", "-----BEGIN OPENSSH PRIVATE KEY-----\nplanted\n");
    for file in ["secret", "absent.pub"] {
        site.run("prepare", json!({"proxmox_root_authorized_key_files": [site.project.path(file)]}), &[])
            .exits(2)
            .prints("is missing or is a private key")
            .never_prints("planted");
    }
    assert_eq!(site.snapshot(), untouched);
}

#[test]
fn the_dialog_can_be_put_back_and_an_unknown_toolkit_is_left_alone() {
    let site = Site::new(hosts(1));
    let (host, no_update) = (site.host(1), json!({"proxmox_apt_update": false}));
    let original = host.read(TOOLKIT);
    site.run("prepare", no_update.clone(), &[]).succeeds();
    assert!(host.read(TOOLKIT).contains("{ orig_cmd(); return;"));
    host.run("apt-cache show ceph-common").fails();

    site.run("prepare", json!({"proxmox_remove_subscription_dialog": false}), &[]).succeeds();
    assert_eq!(host.read(TOOLKIT), original);
    host.run("ls /etc/apt/apt.conf.d /usr/local/sbin").succeeds().never_prints("proxmox");
    host.run("apt-cache show ceph-common").succeeds();

    let unknown = original.replace("function (orig_cmd)", "async (command) =>");
    host.write(TOOLKIT, &unknown);
    site.run("prepare", no_update, &[]).succeeds().prints("proxmox-widget-toolkit is unknown");
    host.run("/usr/local/sbin/proxmox-remove-subscription-dialog").succeeds();
    assert_eq!(host.read(TOOLKIT), unknown);
}

#[test]
fn a_host_with_both_formats_keeps_its_own_entries() {
    let site = Site::new(hosts(1));
    let host = site.host(1);
    let enterprise = "deb https://enterprise.proxmox.com/debian/pve trixie pve-enterprise\n";
    let free = "deb file:/srv/lab/debian/pve trixie pve-no-subscription\n";
    host.write("/etc/apt/sources.list", format!("{enterprise}{free}"));
    let own =
        "Types: deb\nURIs: file:/srv/lab/debian/ceph-squid\nSuites: trixie\nComponents: no-subscription\n";
    let paid = "Types: deb\nURIs: https://enterprise.proxmox.com/debian/ceph-squid\nSuites: trixie\nComponents: enterprise\n";
    host.write("/etc/apt/sources.list.d/ceph.sources", format!("Enabled: true\n{paid}\n# Mine\n{own}"));
    host.run("cp /usr/share/keyrings/proxmox-archive-keyring.gpg /etc/apt/trusted.gpg.d").succeeds();

    site.play("prepare").succeeds();
    assert_eq!(host.read("/etc/apt/sources.list"), format!("# {enterprise}{free}"));
    assert_eq!(
        host.read("/etc/apt/sources.list.d/ceph.sources"),
        format!("{paid}Enabled: no\n\n# Mine\n{own}")
    );
    host.run("ls /etc/apt/sources.list.d").succeeds().never_prints("no-subscription");
}

const SOURCES: &str = "/etc/apt/sources.list.d";

fn free_ceph(release: &str) -> String {
    format!(
        "Types: deb\nURIs: file:/srv/lab/debian/ceph-{release}\nSuites: trixie\nComponents: no-subscription\n\
         Signed-By: /usr/share/keyrings/proxmox-archive-keyring.gpg\n"
    )
}

#[test]
fn ceph_has_one_source_which_pveceph_can_replace() {
    let site = Site::new(hosts(1));
    let (host, stock) = (site.host(1), format!("{SOURCES}/ceph.sources"));
    let releases = || host.run(&format!("grep -rho 'file:.*ceph-.*' {SOURCES}")).stdout;
    site.play("prepare").succeeds();
    assert!(host.read(&stock).ends_with(&format!("Enabled: no\n\n{}", free_ceph("squid"))));
    assert_eq!(releases(), "file:/srv/lab/debian/ceph-squid\n");

    // As the last release left a host, before and after `pveceph install` chose another release.
    let disabled = host.read(&stock).replace(&free_ceph("squid"), "");
    for (text, release) in [(disabled, "tentacle"), (free_ceph("squid"), "squid")] {
        host.write(&stock, text)
            .write(&format!("{SOURCES}/ceph-tentacle-no-subscription.sources"), free_ceph("tentacle"));
        site.play("prepare").succeeds();
        assert_eq!(releases(), format!("file:/srv/lab/debian/ceph-{release}\n"));
        assert!(host.read(&stock).ends_with(&free_ceph(release)));
    }
    site.play("prepare").succeeds().recap("pve1", "changed=0");
}

#[test]
fn a_major_upgrade_of_ceph_is_refused() {
    let site = Site::new(hosts(1));
    site.play("prepare").succeeds();
    site.host(1).run("apt-get install -y ceph-common").succeeds();
    site.host(1).write(&format!("{SOURCES}/other.sources"), free_ceph("tentacle"));
    let no_reboot = json!({"proxmox_upgrade_reboot": false});
    site.run("upgrade", no_reboot, &[]).exits(2).prints("ceph-common from release 1 to 2");
    assert_eq!(site.host(1).read("/usr/share/ceph-common/version"), "1.0\n");
}

#[test]
fn a_subscribed_host_keeps_its_repositories() {
    let site = Site::new(hosts(2));
    site.set(&["nodes", "pve1", "subscription"], json!("active"));
    site.set(&["nodes", "pve2", "subscription"], json!("expired"));
    let sources = |number| site.host(number).run(&format!("grep -r . {SOURCES} | sort")).stdout;
    let before = sources(1);
    site.run("prepare", json!({"proxmox_apt_update": false}), &[]).succeeds();
    assert_eq!(sources(1), before);
    assert!(sources(2).contains("Enabled: no"));
}

#[test]
fn the_plan_for_fresh_hosts_has_their_upgrades_or_says_that_it_cannot() {
    let site = Site::new(hosts(1));
    let index =
        || site.host(1).run("find /var/lib/apt /var/cache/apt /tmp -type f -printf '%p %s\\n'").stdout;
    let before = (site.snapshot(), index());
    site.run("ops", json!({}), &["--check"])
        .succeeds()
        .prints("proxmox-widget-toolkit")
        .prints("is expected to reboot");
    site.run("upgrade", json!({}), &["--check"]).succeeds().prints("The upgrades of pve1 cannot be known");
    assert_eq!((site.snapshot(), index()), before);
}
