//! Faults during playbooks/deploy.yml. A lab is costly, so each takes several in turn: whenever one
//! ends the run, the deploy is started again, and the next strikes further on.

use std::collections::BTreeSet;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rustix::process::{Signal, test_kill_process_group};

use super::saboteur::{HostFault, Saboteur};
use super::snapshot::Snapshot;
use super::watched::{Step, Watched};
use super::{Tally, eventually_none, first_seed, long_form_share};
use crate::lab::charts::SECRET_PREFIX;
use crate::lab::site::Site;
use crate::lab::talos::Mishap;
use crate::support::run;

const HOST_FILES: [&str; 2] = ["/etc/apt", "/root/.ssh"];
/// These grow with each node that is met and each secret that is written, so they have more versions than two.
const GROWING: [&str; 2] = ["/talos/out/known-nodes.json", "/talos/.gitignore"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    KillRplay,
    Host(HostFault),
    RestartNode,
    CutNode,
    StallNode,
    RestartApiServer,
}

/// The start of a play's name, and the faults that a lab takes during such plays.
type Plan = [(&'static str, &'static [Fault]); 3];

const SHORT: Plan = [
    ("Proxmox", &[Fault::Host(HostFault::Cut)]),
    ("Talos", &[Fault::KillRplay, Fault::RestartNode]),
    ("Platform", &[Fault::KillRplay, Fault::RestartApiServer]),
];
const LONG: Plan = [
    (
        "Proxmox",
        &[
            Fault::KillRplay,
            Fault::Host(HostFault::KillLoop),
            Fault::Host(HostFault::Cut),
            Fault::Host(HostFault::Stall),
            Fault::Host(HostFault::FillDisk),
        ],
    ),
    (
        "Talos",
        &[
            Fault::KillRplay,
            Fault::KillRplay,
            Fault::RestartNode,
            Fault::RestartNode,
            Fault::CutNode,
            Fault::StallNode,
        ],
    ),
    (
        "Platform",
        &[
            Fault::KillRplay,
            Fault::KillRplay,
            Fault::KillRplay,
            Fault::RestartNode,
            Fault::RestartApiServer,
            Fault::RestartApiServer,
        ],
    ),
];

#[derive(Debug)]
struct Blow {
    step: usize,
    moment: Duration,
    fault: Fault,
}

struct Round<'a> {
    site: &'a Site,
    proxmox: Saboteur<'a>,
    random: StdRng,
    tally: &'a mut Tally,
    /// The faults that wait on the nodes for their next call.
    arranged: Vec<Fault>,
}

impl Round<'_> {
    fn start(&self, impatient: bool) -> Watched {
        self.site.project.write("inventory/host_vars/pve1/wire.yml", self.proxmox.variables(impatient));
        // A node that loses its first config is awaited until this deadline, which must fall within `PATIENCE`.
        Watched::start(self.site.deploy().args(["-e", "noble_talos_timeout=120"]))
    }

    /// The Proxmox host's files, and the controller's.
    fn files(&self) -> [Snapshot; 2] {
        [
            Snapshot::of(&self.proxmox.root, &HOST_FILES),
            Snapshot::of(&self.site.project.path(""), &["/talos"]),
        ]
    }

    fn strike(&mut self, fault: Fault, run: &Watched) {
        let talos = &self.site.talos;
        let node = talos.names().choose(&mut self.random).unwrap().clone();
        match fault {
            Fault::KillRplay => run.signal(Signal::KILL),
            Fault::Host(harm) if self.proxmox.strike(harm, &mut self.random) => {}
            Fault::Host(_) => return,
            Fault::RestartNode => talos.begin_power_cycle(&node, |_| {}),
            Fault::RestartApiServer => talos.kubernetes().restart_api_server(),
            Fault::CutNode | Fault::StallNode => {
                let mishaps = match fault {
                    Fault::CutNode => [Mishap::LoseRequest, Mishap::LoseReply],
                    _ => [Mishap::Hang, Mishap::HangAfterActing],
                };
                let method =
                    ["Version", "GetResource", "ApplyConfiguration", "ServiceList"].choose(&mut self.random);
                talos.arrange(&node, method.unwrap(), mishaps.choose(&mut self.random).unwrap().clone());
                return self.arranged.push(fault);
            }
        }
        self.tally.fault(fault);
    }

    /// Counts the arranged faults that a call has met, and withdraws the others.
    fn settle_arranged(&mut self) {
        for name in self.site.talos.names() {
            for (_, mishap) in
                self.site.talos.machine(&name, |machine| std::mem::take(&mut machine.faults.mishaps))
            {
                let hangs = matches!(mishap, Mishap::Hang | Mishap::HangAfterActing);
                let fault = if hangs { Fault::StallNode } else { Fault::CutNode };
                self.arranged.remove(self.arranged.iter().position(|arranged| *arranged == fault).unwrap());
            }
        }
        self.arranged.drain(..).for_each(|fault| self.tally.fault(fault));
    }

    /// Runs the deploy until it succeeds, and checks what each run left.
    fn deploy_through(&mut self, mut blows: &[Blow], steps: &[Step]) {
        let (old, mut seen) = (self.files(), Vec::new());
        loop {
            let faults_before = self.tally.total();
            let stalls = blows.first().is_some_and(|blow| steps[blow.step].play.starts_with("Proxmox"));
            let mut run = self.start(stalls);
            while let [blow, later @ ..] = blows {
                // A task that has nothing left to do may be left out of a later run.
                let is_due = |name: &str| steps.iter().position(|step| step.name == name) >= Some(blow.step);
                if !run.reach(is_due, blow.moment) {
                    break;
                }
                println!("  {:?} {:?} into {}", blow.fault, blow.moment, steps[blow.step].name);
                self.strike(blow.fault, &run);
                blows = later;
                if blow.fault == Fault::KillRplay {
                    break;
                }
            }
            let group = run.pid();
            let ended = run.finish();
            self.settle_arranged();
            self.proxmox.heal();
            eventually_none("programs that outlive rplay", || {
                Vec::from_iter(test_kill_process_group(group).ok().map(|()| format!("group {group:?}")))
            });
            let own_folders =
                || Snapshot::of(&self.site.project.path(".."), &["/work/talos", "/tmp", "/home/.local"]);
            eventually_none("temporary files on the controller", || own_folders().litter());
            assert_eq!(own_folders().holding(SECRET_PREFIX), [""; 0]);
            self.proxmox.assert_nothing_left(SECRET_PREFIX, &[]);
            assert_eq!(self.proxmox.unfinished_packages(), [""; 0]);
            assert!(!ended.mentions(SECRET_PREFIX));
            seen.push(self.files());
            self.tally.ending(ended.ending());
            if ended.code == Some(0) {
                break;
            }
            println!("  {ended}");
            assert!(self.tally.total() > faults_before, "a run failed without a new fault: {ended}");
            assert!(matches!(ended.code, None | Some(2 | 4)), "{ended}");
        }
        // Secrets and keys that were ever written are therefore the ones in use at the end.
        let new = self.files();
        for (index, snapshot) in seen.iter().flat_map(|files| files.iter().enumerate()) {
            let mut torn = snapshot.torn(&old[index], &new[index]);
            torn.retain(|path| !GROWING.contains(&path.as_str()));
            assert_eq!(torn, [""; 0], "neither old nor new");
        }
    }
}

/// What a deploy leaves, less what differs from one lab to the next.
fn outcome(site: &Site) -> BTreeSet<String> {
    let ask = |program, line: &str| run(site.client(program).args(line.split(' '))).succeeds().stdout;
    let kinds =
        "nodes,namespaces,crds,deployments,daemonsets,statefulsets,services,configmaps,secrets,applications";
    let objects = ask("kubectl", &format!("get {kinds} -A -o name"));
    let mut lines: BTreeSet<_> =
        objects.lines().filter(|name| !name.contains("sh.helm.release")).map(str::to_owned).collect();
    let releases: Vec<serde_json::Value> = serde_json::from_str(&ask("helm", "list -A -o json")).unwrap();
    lines
        .extend(releases.iter().map(|it| format!("release {} {} {}", it["name"], it["chart"], it["status"])));
    lines.insert(format!("etcd {:?}", site.talos.etcd_clusters()));
    for name in site.talos.names() {
        let running = site.talos.machine(&name, |machine| Some(machine.saved.as_ref()?.text.clone()));
        let is_generated = running == Some(site.project.read(&format!("talos/out/noble-{name}.yaml")));
        lines.insert(format!("{name} has its config: {is_generated}"));
    }
    let host = &site.proxmox.as_ref().unwrap().hosts[0];
    let survey = "grep -r . /etc/apt/sources.list* /etc/apt/apt.conf.d; dpkg-query -W; grep -c . /root/.ssh/authorized_keys";
    lines.extend(host.run(survey).succeeds().stdout.lines().map(str::to_owned));
    lines
}

/// Longer tasks take more of the blows, but not in proportion, or the short ones would take none.
fn draw(plan: &Plan, steps: &[Step], random: &mut StdRng) -> Vec<Blow> {
    let mut blows = Vec::new();
    for (play, faults) in plan {
        let candidates: Vec<_> =
            (0..steps.len()).filter(|index| steps[*index].play.starts_with(play)).collect();
        for &fault in *faults {
            let step = *candidates
                .choose_weighted(random, |index| steps[*index].length.as_secs_f64().sqrt())
                .unwrap();
            // Several blows share a task's time, and a later run has less of it to do.
            let moment = steps[step].moment(random) / random.random_range(1..=4);
            blows.push(Blow { step, moment, fault });
        }
    }
    blows.sort_by_key(|blow| (blow.step, blow.moment));
    blows
}

#[test]
fn the_lab_deploy() {
    let (steps, expected) = {
        let site = Site::start(1);
        (Watched::start(&mut site.deploy()).finish().succeeds().steps(), outcome(&site))
    };
    let (plan, count) = long_form_share(10).map_or((SHORT, 1), |count| (LONG, count));
    let mut tally = Tally::default();
    for seed in (first_seed()..).take(count as usize) {
        println!("the_lab_deploy, seed {seed}");
        let (site, mut random) = (Site::with_delays(1, Some(seed)), StdRng::seed_from_u64(seed));
        let blows = draw(&plan, &steps, &mut random);
        let proxmox = Saboteur::of(&site.proxmox.as_ref().unwrap().hosts[0]);
        let mut round = Round { site: &site, proxmox, random, tally: &mut tally, arranged: Vec::new() };
        round.deploy_through(&blows, &steps);

        let reached = outcome(&site);
        assert_eq!(
            Vec::from_iter(reached.symmetric_difference(&expected)),
            [""; 0],
            "unlike an undisturbed deploy"
        );
        let again = round.start(false).finish().succeeds();
        assert_eq!(again.tasks(None, &["changed"]), [""; 0], "the deploy had reported success too early");
        site.talos.assert_unharmed();
        if tally.total() >= count {
            return tally.print("the_lab_deploy");
        }
    }
    panic!("only {} of {count} faults struck", tally.total());
}

/// The deploy writes files that its earlier tasks look for, and none of that may count as a change of their inputs.
#[test]
fn a_killed_deploy_resumes() {
    let site = Site::start(1);
    for (number, step) in ["Write the kubeconfig", "noble_platform : Install"].into_iter().enumerate() {
        let mut run = Watched::start(site.deploy().args((number > 0).then_some("--resume")));
        assert!(run.reach(|name| name.contains(step), Duration::ZERO));
        run.signal(Signal::KILL);
        run.finish();
    }
    let resumed = Watched::start(site.deploy().arg("--resume")).finish().succeeds();
    assert!(!resumed.mentions("talos_phase_a"));
    let again = Watched::start(&mut site.deploy()).finish().succeeds();
    assert_eq!(again.tasks(None, &["changed"]), [""; 0]);
}
