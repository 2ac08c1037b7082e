//! The COSI resources that a node serves.

use serde_json::{Value, json};
use time::OffsetDateTime;

use super::api::{Call, services};
use super::components::{KUBELET, Spec};
use super::config::Config;
use super::machine::{Machine, Stage};
use super::manifests;
use super::wire::{Answer, Code, Message, Status, message, refuse};
use super::world::World;

/// Each type with its namespace. Nodes know no aliases.
const TYPES: &[(&str, &str)] = &[
    ("controlplane", "ExtraManifestsConfigs.kubernetes.talos.dev"),
    ("controlplane", "Manifests.kubernetes.talos.dev"),
    ("cluster", "Members.cluster.talos.dev"),
    ("meta", "ResourceDefinitions.meta.cosi.dev"),
    ("config", "MachineConfigs.config.talos.dev"),
    ("config", "MachineTypes.config.talos.dev"),
    ("runtime", "MachineStatuses.runtime.talos.dev"),
    ("runtime", "Disks.block.talos.dev"),
    ("runtime", "ExtensionStatuses.runtime.talos.dev"),
    ("runtime", "DiscoveredVolumes.block.talos.dev"),
    ("runtime", "Services.v1alpha1.talos.dev"),
    ("runtime", "SystemDisks.block.talos.dev"),
    ("runtime", "VolumeStatuses.block.talos.dev"),
    ("network", "LinkStatuses.net.talos.dev"),
    ("k8s", "KubeletSpecs.kubernetes.talos.dev"),
    ("k8s", "Nodenames.kubernetes.talos.dev"),
    ("k8s", "StaticPods.kubernetes.talos.dev"),
    ("k8s", "StaticPodStatuses.kubernetes.talos.dev"),
];

struct Resource {
    id: String,
    spec: Message,
    version: u64,
    /// When it was made, and last changed.
    time: OffsetDateTime,
}

pub fn get(world: &World, call: &Call) -> Result<Answer, Status> {
    let id = call.request.text(3);
    match find(world, call)?.into_iter().find(|found| found.id == id) {
        Some(resource) => Ok(Answer::Plain(vec![encode(call, resource)])),
        None => refuse(Code::NotFound, format!("resource {}({id}) doesn't exist", call.request.text(2))),
    }
}

pub fn list(world: &World, call: &Call) -> Result<Answer, Status> {
    Ok(Answer::Plain(find(world, call)?.into_iter().map(|resource| encode(call, resource)).collect()))
}

fn encode(call: &Call, Resource { id, spec, version, time }: Resource) -> Message {
    let name = message().with(1, call.request.text(1)).with(2, call.request.text(2)).with(3, id);
    let time = message().with_number(1, time.unix_timestamp() as u64).with_number(2, time.nanosecond());
    let metadata = name.with(4, version.to_string()).with(6, "running").with(7, &time).with(8, &time);
    // Tells talosctl that a machine config's YAML form is one string.
    let is_config = call.request.text(2).starts_with("MachineConfigs.");
    let annotation = is_config.then(|| message().with(1, "talos.dev/yaml-spec").with(2, "1"));
    message().with(1, message().with(1, metadata.with_each(11, annotation)).with(2, spec))
}

fn resource(id: impl ToString, spec: Message) -> Resource {
    Resource { id: id.to_string(), spec, version: 1, time: OffsetDateTime::UNIX_EPOCH }
}

fn yaml(id: impl ToString, spec: Value) -> Resource {
    resource(id, message().with(2, serde_yaml::to_string(&spec).unwrap()))
}

fn made_from(spec: &Spec, resource: Resource) -> Resource {
    Resource { version: spec.version, time: spec.updated, ..resource }
}

fn find(world: &World, call: &Call) -> Result<Vec<Resource>, Status> {
    let (namespace, kind) = (call.request.text(1), call.request.text(2));
    if !TYPES.contains(&(&namespace, &kind)) {
        return refuse(
            Code::PermissionDenied,
            format!("resource type {kind:?} is not supported in {namespace:?}"),
        );
    }
    let machine @ Machine { hardware, components, .. } = &world.machines[call.index];
    Ok(match kind.split('.').next().unwrap() {
        "ResourceDefinitions" => TYPES.iter().copied().map(definition).collect(),
        "MachineConfigs" | "KubeletSpecs" if !call.has_role("os:admin") => {
            return refuse(Code::PermissionDenied, "not authorized");
        }
        "MachineConfigs" => [("v1alpha1", &machine.running), ("persistent", &machine.saved)]
            .into_iter()
            .filter_map(|(id, config)| {
                let text = &config.as_ref()?.text;
                Some(resource(id, yaml(id, json!(text)).spec.with(1, message().with(1, text))))
            })
            .collect(),
        "MachineTypes" => {
            let role = machine.running.as_ref().map_or("unknown", |config| config.text_at("/machine/type"));
            vec![yaml("machine-type", json!(role))]
        }
        "Manifests" => {
            manifests::rendered(machine).into_iter().map(|(id, objects)| yaml(id, objects)).collect()
        }
        "ExtraManifestsConfigs" => Vec::from_iter(
            manifests::extras(machine)
                .map(|extras| yaml("extra-manifests", json!({"extraManifests": extras}))),
        ),
        "Members" => members(world, machine),
        "MachineStatuses" => vec![yaml("machine", status(world, call.index))],
        "Disks" => hardware.disk_statuses().into_iter().map(|(id, spec)| yaml(id, spec)).collect(),
        "LinkStatuses" => hardware.link_statuses().into_iter().map(|(id, spec)| yaml(id, spec)).collect(),
        "SystemDisks" => hardware
            .system_disk()
            .map(|disk| yaml("system-disk", json!({"devPath": disk})))
            .into_iter()
            .collect(),
        "VolumeStatuses" => {
            let volumes =
                hardware.located().filter(|(partition, _)| partition.is_volume).map(|(partition, device)| {
                    let spec =
                        json!({"type": "partition", "location": device, "parentLocation": partition.disk});
                    yaml(&partition.label, spec)
                });
            volumes.chain([yaml("/var/log", json!({"type": "directory", "parentID": "EPHEMERAL"}))]).collect()
        }
        "DiscoveredVolumes" => hardware
            .located()
            .map(|(partition, device)| {
                let spec = json!({
                    "type": "partition", "dev_path": device, "parent_dev_path": partition.disk,
                    "partition_label": partition.label,
                });
                yaml(device.replace("/dev/", ""), spec)
            })
            .collect(),
        "KubeletSpecs" => Vec::from_iter(components.specs.get(KUBELET).map(|spec| {
            let extra = spec.settings["extraArgs"].as_object().into_iter().flatten();
            let flags: Vec<_> =
                extra.map(|(name, value)| format!("--{name}={}", value.as_str().unwrap())).collect();
            made_from(spec, yaml(KUBELET, json!({"image": spec.settings["image"], "args": flags})))
        })),
        "Services" => Vec::from_iter(components.processes.get(KUBELET).map(|process| {
            let spec = json!({"running": true, "healthy": components.answers(KUBELET)});
            Resource { time: process.started, ..yaml(KUBELET, spec) }
        })),
        "StaticPods" => {
            let pods = components.specs.iter().filter(|(name, _)| **name != KUBELET).map(|(name, spec)| {
                let containers = json!([{"name": name, "image": spec.settings["image"]}]);
                made_from(spec, yaml(name, json!({"kind": "Pod", "spec": {"containers": containers}})))
            });
            pods.collect()
        }
        "StaticPodStatuses" => {
            let id = |name| format!("kube-system/{name}-{}", machine.hostname());
            components.statuses.iter().map(|(name, status)| yaml(id(name), status.clone())).collect()
        }
        "ExtensionStatuses" => {
            let extensions = machine.image.extensions.iter().map(|name| (name.as_str(), "v1.0.0"));
            let schematic = machine.image.schematic.as_deref().map(|id| ("schematic", id));
            let layer =
                |(id, (name, version))| yaml(id, json!({"metadata": {"name": name, "version": version}}));
            extensions.chain(schematic).enumerate().map(layer).collect()
        }
        _ => machine
            .running
            .iter()
            .map(|_| yaml("nodename", json!({"nodename": machine.hostname()})))
            .collect(),
    })
}

/// The nodes of the same cluster that run, unless its config switches discovery off.
fn members(world: &World, machine: &Machine) -> Vec<Resource> {
    let discovers = |config: &&Config| config.has_discovery();
    let Some(own) = machine.running.as_ref().filter(discovers) else { return Vec::new() };
    let member = |other: &Machine| {
        let role =
            other.running.as_ref().filter(|config| config.is_in_cluster_of(own))?.text_at("/machine/type");
        Some(yaml(
            other.hostname(),
            json!({"addresses": [other.address()], "hostname": other.hostname(), "machineType": role}),
        ))
    };
    world.machines.iter().filter_map(member).collect()
}

/// talosctl looks a type up here before it asks for it.
fn definition((namespace, kind): (&str, &str)) -> Resource {
    let alias = kind.split('.').next().unwrap();
    let spec = message().with(1, kind).with(2, alias).with(3, namespace).with(5, alias.to_lowercase());
    resource(kind.to_lowercase(), message().with(1, spec))
}

fn status(world: &World, index: usize) -> Value {
    let machine = &world.machines[index];
    let unhealthy: Vec<_> = services(world, index)
        .into_iter()
        .filter(|service| !service.healthy)
        .map(|service| service.id)
        .collect();
    let stage = match machine.stage {
        Stage::Maintenance => "maintenance",
        Stage::Installing => "installing",
        Stage::Stopping(stage) => stage,
        Stage::Up if unhealthy.is_empty() || machine.runs_etcd() => "running",
        Stage::Off | Stage::Starting | Stage::Up => "booting",
    };
    // With no statuses yet, as straight after a boot, Talos finds nothing wrong with its static pods.
    let mut unready = machine.components.unready();
    if machine.is_control_plane() && world.kubernetes_wake.is_some() && world.kubernetes_nodes.is_empty() {
        unready.push("kube-apiserver");
    }
    let conditions = [
        ("time", machine.faults.no_time_sync, "time is not in sync".to_owned()),
        ("services", !unhealthy.is_empty(), format!("{} not healthy", unhealthy.join(", "))),
        ("staticPods", !unready.is_empty(), format!("{} not ready", unready.join(", "))),
        // The lab has no CNI.
        ("nodeReady", true, "node is not ready".to_owned()),
    ];
    let is_checked = ["booting", "running"].contains(&stage);
    let unmet: Vec<_> = conditions
        .into_iter()
        .filter(|(_, unmet, _)| *unmet && is_checked)
        .map(|(name, _, reason)| json!({"name": name, "reason": reason}))
        .collect();
    json!({"stage": stage, "status": {"ready": unmet.is_empty(), "unmetConditions": unmet}})
}
