//! apt after dpkg was stopped halfway, as by a full disk or a power cut.

use super::project;
use crate::lab::apt::with_tool;
use crate::lab::hosts::Host;

/// A maintainer script kills dpkg, once, if /srv/stop names its package and itself.
const REPOSITORY: &str = r#"
mkdir -p /tmp/tree/DEBIAN
for script in preinst postinst prerm postrm; do
  printf '%s\n' '#!/bin/sh' 'grep -qsx "$DPKG_MAINTSCRIPT_PACKAGE $DPKG_MAINTSCRIPT_NAME" /srv/stop || exit 0' \
    'rm /srv/stop; kill -KILL $PPID' >/tmp/tree/DEBIAN/$script
done
chmod +x /tmp/tree/DEBIAN/*
export TREE=/tmp/tree
lab-apt add /srv/repo stable main library 1.0
lab-apt add /srv/repo stable main tool 1.0 'Depends: library'
for version in 1.0 2.0; do
  lab-apt add /srv/repo stable main core $version
  lab-apt add /srv/repo stable main addon $version "Depends: core (= $version)"
  lab-apt add /srv/repo stable main pinned $version
done
lab-apt add /srv/loose stable main pinned 0.5
lab-apt add /srv/loose stable main loose 1.0
# Without a postrm, dpkg forgets a package as it removes it.
rm /tmp/tree/DEBIAN/postrm
lab-apt add /srv/loose stable main bare 1.0
lab-apt publish /srv/repo stable
lab-apt key /etc/apt/trusted.gpg.d/lab.gpg
echo 'deb file:/srv/repo stable main' >/etc/apt/sources.list
apt-get -q update
"#;
const PACKAGES: &str = "addon bare core library loose pinned tool";
const INSTALL_TOOL: &str = "apt: {name: tool}";
/// No maintainer script runs in the moment at which a package is unpacked but not yet marked as sound.
const MARK_AS_UNPACKED: &str =
    "sed -i 's/reinstreq half-installed/reinstreq unpacked/' /var/lib/dpkg/updates/0*";
/// What a user, or dpkg itself once it has room again, would do.
const CLOSE_JOURNAL: &str = "dpkg --configure -a";

fn start() -> Host {
    with_tool(Host::builder("box")).setup(REPOSITORY).start()
}

/// Runs `task` on a host that `preparation` has set up, and kills dpkg in the script that `stop` names.
fn interrupt(host: &Host, preparation: &str, stop: &str, task: &str) {
    let reset = format!("dpkg --purge {PACKAGES} && rm -f /var/lib/apt/extended_states");
    host.run(&format!("{reset} && {preparation} && echo {stop} >/srv/stop")).succeeds();
    project(host, &[task]).rplay(&["play.yml"]).exits(2);
    assert!(!host.path("/srv/stop").exists(), "{task} did not reach {stop}");
}

/// `expected` lists the installed packages, and then those that apt installed for another's sake.
#[track_caller]
fn repairs(host: &Host, task: &str, expected: &str) {
    let project = project(host, &[task]);
    project.rplay(&["play.yml"]).succeeds().prints("dpkg had been interrupted").recap("box", "changed=1");
    let state = host.run(&format!(
        "dpkg-query -W -f '${{Package}}=${{Version}} ${{Status}}\n' {PACKAGES} | sed 's/ install ok installed//'
         apt-mark showauto {PACKAGES}; dpkg --audit; ls /var/lib/dpkg/updates"
    ));
    assert_eq!(Vec::from_iter(state.stdout.lines()).join(" "), expected, "after {task}");
    project.rplay(&["play.yml"]).succeeds().never_prints("interrupted").recap("box", "changed=0");
}

#[test]
fn a_half_unpacked_package_is_reinstalled() {
    let host = start();
    for (stop, afterwards) in [
        ("library preinst", "true"),
        ("library preinst", CLOSE_JOURNAL),
        ("tool preinst", MARK_AS_UNPACKED),
        ("tool postinst", "true"),
    ] {
        interrupt(&host, "true", stop, INSTALL_TOOL);
        host.run(afterwards);
        repairs(&host, INSTALL_TOOL, "library=1.0 tool=1.0 library");
    }
    interrupt(&host, "true", "library preinst", "apt: {name: library}");
    repairs(&host, "apt: {name: library, state: absent}", "library=1.0 deinstall ok config-files");

    let from_file = "apt: {deb: /srv/loose/pool/stable/main/loose_1.0_all.deb}";
    interrupt(&host, "true", "loose preinst", from_file);
    host.run(MARK_AS_UNPACKED).succeeds();
    repairs(&host, from_file, "loose=1.0");
}

#[test]
fn an_upgrade_ends_at_the_versions_that_the_task_wants() {
    let (host, pinned, upgrade) = (start(), "apt: {name: pinned=1.0}", "apt: {upgrade: full}");
    interrupt(&host, "dpkg -i /srv/loose/pool/stable/main/pinned_*", "pinned preinst", pinned);
    repairs(&host, pinned, "pinned=1.0");
    for stop in ["addon prerm", "core prerm", "core postrm"] {
        interrupt(&host, "apt-get install -y core=1.0 addon=1.0", stop, upgrade);
        repairs(&host, upgrade, "addon=2.0 core=2.0");
    }
}

#[test]
fn a_task_whose_own_packages_are_done_finishes_the_rest() {
    let (host, task) = (start(), "apt: {name: library}");
    interrupt(&host, "true", "tool postinst", "apt: {name: [library, tool]}");
    let database = || host.run("cat /var/lib/dpkg/status /var/lib/dpkg/updates/0*").succeeds().stdout;
    let before = database();
    let dry_run = project(&host, &[task]).rplay(&["play.yml", "--check"]);
    dry_run.succeeds().prints("dpkg has not finished its work").recap("box", "changed=1");
    assert_eq!(database(), before);
    repairs(&host, task, "library=1.0 tool=1.0");
}

#[test]
fn a_removal_that_the_repair_finishes_is_done() {
    let (host, task) = (start(), "apt: {name: [bare, library], state: absent}");
    let preparation = "dpkg -i /srv/loose/pool/stable/main/bare_* && apt-get install -y library";
    interrupt(&host, preparation, "bare prerm", "command: dpkg --remove bare");
    host.run("sed -i 's/ok half-configured/ok half-installed/' /var/lib/dpkg/updates/0*").succeeds();
    repairs(&host, task, "library=1.0 deinstall ok config-files");
}

#[test]
fn what_a_task_asks_for_still_holds_after_the_repair() {
    let host = start();
    let unpack_addon = "command: dpkg --unpack /srv/repo/pool/stable/main/addon_2.0_all.deb";
    for (preparation, task, expected) in [
        ("true", "apt: {name: core, state: absent, purge: true}", ""),
        (
            "apt-get install -y core=1.0",
            "apt: {name: core=1.0, allow_downgrade: true}",
            "addon=2.0 deinstall ok config-files core=1.0",
        ),
    ] {
        // The repair installs core 2.0, for addon's sake.
        interrupt(&host, preparation, "addon preinst", unpack_addon);
        repairs(&host, task, expected);
    }
}
