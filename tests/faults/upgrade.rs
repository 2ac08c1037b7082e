//! Kills proxmox_upgrade.yml on three hosts that each carry a control plane and a Ceph monitor, and runs it again.

use rand::SeedableRng;
use rand::rngs::StdRng;
use rustix::process::Signal;
use serde_json::json;

use super::watched::Watched;
use super::{first_seed, setting};
use crate::lab::site::Site;
use crate::proxmox::talos::{PLACES, cordoned, play, running_cluster};
use crate::support::RPLAY;

/// The short form strikes while the most is at stake.
const SHORT: &str = "Check once more before the reboot";

/// Gives a host a package to upgrade, and a reason to reboot.
fn outdate(site: &Site, host: usize) {
    let script = "dpkg -i /srv/lab/installer/pool/*/*/proxmox-widget-toolkit_* && touch /run/reboot-required";
    site.hosts().hosts[host % 3].run(script).succeeds();
}

fn start(site: &Site, host: usize) -> Watched {
    outdate(site, host);
    let line = format!("-i inventory/proxmox.yml playbooks/proxmox_upgrade.yml -l pve{}", host % 3 + 1);
    Watched::start(site.project.command(RPLAY).args(line.split(' ')))
}

#[test]
fn a_proxmox_upgrade() {
    let (site, is_long) = (running_cluster(), setting("RPLAY_FAULTS").is_some());
    let (lab, mut places) = (site.hosts(), PLACES.to_vec());
    lab.hosts[0].run("pvesm add nfs nas --server 127.0.0.5 --export /guests").succeeds();
    let others = [("201", "202", "203"), ("211", "212", "213"), ("221", "222", "223")];
    for ((managed, movable, fixed), node) in others.into_iter().zip(["pve1", "pve2", "pve3"]) {
        let guest = |storage| json!({"node": node, "status": "running", "config": {"scsi0": format!("{storage}:disk")}});
        for (vmid, storage) in [(managed, "nas"), (movable, "nas"), (fixed, "local-lvm")] {
            lab.set(&["guests", vmid], guest(storage));
            places.push((vmid, node));
        }
        lab.set(&["guests", managed, "ha"], json!("started"));
    }
    if is_long {
        play(&site, "upgrade", "").succeeds();
    }
    let steps = start(&site, 0).finish().succeeds().steps();
    let first = steps.iter().position(|step| step.name.ends_with("Record the upgrade")).unwrap();
    // The tasks between these only look at what the last of them returned.
    let chosen = steps.iter().enumerate().skip(first).filter(|(_, step)| step.reaches_out);
    let chosen: Vec<_> = chosen.filter(|(_, step)| is_long || step.name.ends_with(SHORT)).collect();
    let mut random = StdRng::seed_from_u64(first_seed());
    let skipped = if is_long { first_seed() as usize } else { 0 };
    for (round, (place, step)) in chosen.iter().enumerate().skip(skipped) {
        let host = round + 1;
        let mut run = start(&site, host);
        let earlier = steps[..*place].iter().filter(|other| other.kind() == step.kind()).count();
        assert!(
            run.reach_turn(step.kind(), earlier, step.moment(&mut random)) || *place + 3 > steps.len(),
            "{step:?}"
        );
        run.signal(Signal::KILL);
        run.finish();
        println!("step {round} of {}, on pve{}: {}", chosen.len(), host % 3 + 1, step.name);

        // The next host is due too, so a run that goes on too soon does harm.
        outdate(&site, host + 1);
        let mut again = play(&site, "upgrade", "");
        if again.code != Some(0) && step.name.contains("Reboot into") {
            lab.hosts[host % 3].wait_until_up();
            again = play(&site, "upgrade", "");
        }
        again.succeeds();
        let harm: Vec<_> = lab.take_events().into_iter().filter(|event| event.contains("HARM")).collect();
        assert_eq!((harm, lab.leftovers(&places), cordoned(&site)), (vec![], vec![], vec![]), "{step:?}");
        site.talos.assert_unharmed();
    }
    println!("tally of a_proxmox_upgrade: {} faults", chosen.len().saturating_sub(skipped));
}
