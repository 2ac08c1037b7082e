//! Whether a node's Kubernetes programs run the config that it has now. A new config reaches them late,
//! and their statuses later still, so a good status may be that of the program's earlier run.

use std::collections::BTreeMap;

use super::{Component, logs};
use crate::talos::api::{Client, ContainerStatus, KubeletService, Log, PodStatus, ProgramSpec, Reply};

const STATIC_PODS: [Component; 3] =
    [Component::ApiServer, Component::ControllerManager, Component::Scheduler];

/// Why each component that is at fault is so.
pub type Faults = BTreeMap<Component, String>;

/// One reading of a node.
#[derive(Default)]
pub struct Programs {
    /// Those that the node must run.
    due: Vec<Component>,
    specs: Vec<ProgramSpec>,
    statuses: Vec<PodStatus>,
    kubelet: Option<KubeletService>,
    /// Talos may have no statuses because the kubelet's certificate has yet to be approved, which takes a CNI.
    pub is_blind: bool,
}

impl Programs {
    /// Those of a control plane. Unlike the kubelet's spec, any role may read them.
    pub async fn static_pods(client: &Client) -> Reply<Self> {
        let (specs, statuses) = tokio::try_join!(client.static_pods(), client.static_pod_statuses())?;
        let is_blind = statuses.is_empty()
            && client.kubelet_spec().await.is_ok_and(|spec| spec.is_some_and(|spec| spec.awaits_approval));
        let mut programs = Self { specs, statuses, is_blind, ..Self::default() };
        // The other two can be switched off.
        let is_due = |pod: &Component| *pod == Component::ApiServer || programs.spec(*pod).is_some();
        programs.due = STATIC_PODS.into_iter().filter(is_due).collect();
        Ok(programs)
    }

    pub async fn all(client: &Client) -> Reply<Self> {
        let has_pods = client.is_control_plane().await?;
        let mut programs = if has_pods { Self::static_pods(client).await? } else { Self::default() };
        let (spec, service) = tokio::try_join!(client.kubelet_spec(), client.kubelet_service())?;
        programs.specs.extend(spec);
        programs.kubelet = service;
        programs.due.push(Component::Kubelet);
        Ok(programs)
    }

    pub fn image(&self, component: Component) -> Option<&str> {
        self.spec(component).map(|spec| spec.image.as_str())
    }

    /// What this reading shows by itself.
    pub fn faults(&self) -> Faults {
        self.each_fault(|component| self.fault(component))
    }

    /// Also what shows against a reading from before a change, on the same boot. The change is known to
    /// alter the specs of `altered`.
    pub fn faults_since(&self, before: &Self, altered: &[Component]) -> Faults {
        self.each_fault(|component| match self.has_new_spec(before, component) {
            false if altered.contains(&component) => Some("has not been given the new config".to_owned()),
            true if self.is_same_run(before, component) => Some("still runs the old config".to_owned()),
            _ => self.fault(component),
        })
    }

    pub fn has_new_spec(&self, before: &Self, component: Component) -> bool {
        let version = |programs: &Self| programs.spec(component).map(|spec| spec.version.clone());
        version(self) != version(before)
    }

    /// Tells one run of a static pod's program from the next.
    pub fn container(&self, component: Component) -> Option<&ContainerStatus> {
        self.status(component)?.container_statuses.first()
    }

    /// The logs that can tell why static pods are at fault. The other pods depend on the first.
    pub fn failing_logs(&self) -> Vec<Log> {
        let log = |component: Component| match self.status(component).zip(self.container(component)) {
            _ if self.spec(component).is_none() => Log::of(logs::CONTROLLERS),
            Some((pod, container)) if !container.ready => Log::Container {
                pod: pod.id.clone(),
                name: component.to_string(),
                id: container.id.rsplit('/').next().unwrap_or_default().chars().take(12).collect(),
            },
            _ => Log::of("kubelet"),
        };
        self.faults().into_keys().map(log).collect()
    }

    fn status(&self, component: Component) -> Option<&PodStatus> {
        let prefix = format!("kube-system/{component}-");
        self.statuses.iter().find(|status| status.id.starts_with(&prefix))
    }

    pub fn is_same_run(&self, before: &Self, component: Component) -> bool {
        match (component, &self.kubelet, &before.kubelet) {
            (Component::Kubelet, Some(now), Some(before)) => now.created == before.created,
            _ => self
                .container(component)
                .zip(before.container(component))
                .is_some_and(|(now, before)| now.id == before.id),
        }
    }

    fn each_fault(&self, fault: impl Fn(Component) -> Option<String>) -> Faults {
        let describe = |&component| fault(component).map(|fault| (component, format!("{component} {fault}")));
        self.due.iter().filter_map(describe).collect()
    }

    fn spec(&self, component: Component) -> Option<&ProgramSpec> {
        self.specs.iter().find(|spec| spec.name == component.to_string())
    }

    fn fault(&self, component: Component) -> Option<String> {
        if component == Component::Kubelet {
            return self
                .kubelet
                .as_ref()
                .is_none_or(|kubelet| !kubelet.is_healthy)
                .then(|| "is not healthy".to_owned());
        }
        let (Some(spec), Some(container)) = (self.spec(component), self.container(component)) else {
            return (!self.is_blind || self.spec(component).is_none()).then(|| "has not started".to_owned());
        };
        if !container.ready {
            let reason = container.state["waiting"]["reason"].as_str().map(|reason| format!(" ({reason})"));
            return Some(format!("is not ready{}", reason.unwrap_or_default()));
        }
        let started = container.state["running"]["startedAt"].as_str()?.parse::<jiff::Timestamp>().ok()?;
        (Some(started.as_second()) < spec.changed).then(|| "still runs the old config".to_owned())
    }
}
