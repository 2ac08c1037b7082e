//! The kubelet and the static pods. Each link in the chain lags: the config, the specs made from it,
//! the programs that run them, and the statuses that Talos reports.

use std::collections::BTreeMap;
use std::time::Instant;

use serde_json::{Value, json};
use time::OffsetDateTime;

use super::config::Config;
use super::delays::Delays;

pub const KUBELET: &str = "kubelet";
pub const API_SERVER: &str = "kube-apiserver";
/// Each program, its part of the main document, and its own document from Talos 1.14.
pub const PROGRAMS: [(&str, &str, &str); 4] = [
    (KUBELET, "/machine/kubelet", "KubeletConfig"),
    (API_SERVER, "/cluster/apiServer", "KubeAPIServerConfig"),
    ("kube-controller-manager", "/cluster/controllerManager", "KubeControllerManagerConfig"),
    ("kube-scheduler", "/cluster/scheduler", "KubeSchedulerConfig"),
];

#[derive(Default)]
pub struct Components {
    /// The config's text as the controllers last saw it, and when they will have acted on it.
    seen: Option<(String, Instant)>,
    pub specs: BTreeMap<&'static str, Spec>,
    pub processes: BTreeMap<&'static str, Process>,
    pub statuses: BTreeMap<&'static str, Value>,
    refreshed: Option<Instant>,
}

pub struct Spec {
    pub settings: Value,
    pub version: u64,
    pub updated: OffsetDateTime,
    is_broken: bool,
    starts: Instant,
}

pub struct Process {
    version: u64,
    pub id: u64,
    pub started: OffsetDateTime,
    /// When it answers or, if it is broken, exits.
    pub settles: Instant,
    pub is_broken: bool,
}

impl Components {
    /// `clock` is the machine's own time. Talos makes no static pods without a healthy etcd.
    pub fn advance(&mut self, config: &Config, has_etcd: bool, delays: &Delays, clock: OffsetDateTime) {
        let now = Instant::now();
        if self.seen.as_ref().is_none_or(|(text, _)| *text != config.text) {
            self.seen = Some((config.text.clone(), now + delays.controllers));
        }
        if self.seen.as_ref().is_some_and(|(_, due)| now >= *due) {
            self.make_specs(config, has_etcd, delays, clock);
        }
        for (&name, spec) in &self.specs {
            let is_outdated = self.processes.get(name).is_none_or(|process| process.version != spec.version);
            if is_outdated && now >= spec.starts && (name == KUBELET || self.answers(KUBELET)) {
                let Spec { version, is_broken, .. } = *spec;
                let settles = now + delays.startup;
                self.processes.insert(
                    name,
                    Process { version, id: rand::random(), started: clock, settles, is_broken },
                );
            }
        }
        // Nobody in the lab approves a kubelet's serving certificate, without which Talos cannot ask it.
        let lacks_certificate = config
            .settings(KUBELET)
            .is_some_and(|kubelet| kubelet["extraArgs"]["rotate-server-certificates"] == "true");
        if !self.answers(KUBELET) || lacks_certificate {
            self.statuses.clear();
        } else if self.refreshed.is_none_or(|last| now >= last + delays.refresh) {
            self.refreshed = Some(now);
            let pods = self.processes.iter().filter(|(name, _)| **name != KUBELET);
            self.statuses = pods.map(|(&name, process)| (name, process.status(name, delays))).collect();
        }
    }

    fn make_specs(&mut self, config: &Config, has_etcd: bool, delays: &Delays, clock: OffsetDateTime) {
        for (name, ..) in PROGRAMS.into_iter().filter(|(name, ..)| *name == KUBELET || has_etcd) {
            let Some(settings) = config.settings(name) else { continue };
            let old = self.specs.get(name);
            // Talos accepts a config that overrides this flag, and then never makes a pod from it.
            let is_denied = name == API_SERVER && settings.pointer("/extraArgs/tls-cert-file").is_some();
            if is_denied || old.is_some_and(|old| old.settings == *settings) {
                continue;
            }
            let spec = Spec {
                settings: settings.clone(),
                version: old.map_or(1, |old| old.version + 1),
                updated: clock,
                is_broken: config.broken.contains(&name),
                starts: Instant::now() + delays.pod_poll * u32::from(name != KUBELET),
            };
            self.specs.insert(name, spec);
        }
    }

    pub fn answers(&self, name: &str) -> bool {
        self.processes
            .get(name)
            .is_some_and(|process| !process.is_broken && Instant::now() >= process.settles)
    }

    /// The pods that Talos has last seen not to be ready.
    pub fn unready(&self) -> Vec<&'static str> {
        let is_unready = |status: &Value| status["conditions"][0]["status"] != "True";
        self.statuses.iter().filter(|(_, status)| is_unready(status)).map(|(name, _)| *name).collect()
    }
}

impl Process {
    fn status(&self, name: &str, delays: &Delays) -> Value {
        let since = Instant::now().checked_duration_since(self.settles);
        let crashed = since.filter(|_| self.is_broken);
        // The API server has no probe, so it is ready from the moment that it runs.
        let is_ready = crashed.is_none() && (name == API_SERVER || since.is_some());
        let started = jiff::Timestamp::from_second(self.started.unix_timestamp()).unwrap().to_string();
        let state = match crashed {
            Some(_) => json!({"waiting": {"reason": "CrashLoopBackOff"}}),
            None => json!({"running": {"startedAt": started}}),
        };
        json!({
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": if is_ready { "True" } else { "False" }}],
            "containerStatuses": [{
                "name": name, "containerID": format!("containerd://{:016x}", self.id), "ready": is_ready, "state": state,
                "restartCount": crashed.map_or(0, |since| since.div_duration_f64(delays.refresh * 2) as u64),
            }],
        })
    }
}
