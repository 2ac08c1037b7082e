//! The COSI resources that a node serves.

use serde_json::{Value, json};

use super::api::{Call, services};
use super::config::Config;
use super::machine::{Machine, Stage};
use super::wire::{Answer, Code, Message, Status, message, refuse};
use super::world::World;

/// Each type with its namespace. Nodes know no aliases.
const TYPES: [(&str, &str); 8] = [
    ("cluster", "Members.cluster.talos.dev"),
    ("meta", "ResourceDefinitions.meta.cosi.dev"),
    ("config", "MachineConfigs.config.talos.dev"),
    ("config", "MachineTypes.config.talos.dev"),
    ("runtime", "MachineStatuses.runtime.talos.dev"),
    ("runtime", "Disks.block.talos.dev"),
    ("runtime", "ExtensionStatuses.runtime.talos.dev"),
    ("k8s", "Nodenames.kubernetes.talos.dev"),
];

pub fn get(world: &World, call: &Call) -> Result<Answer, Status> {
    let id = call.request.text(3);
    match find(world, call)?.into_iter().find(|(found, _)| *found == id) {
        Some(resource) => Ok(Answer::Plain(vec![encode(call, resource)])),
        None => refuse(Code::NotFound, format!("resource {}({id}) doesn't exist", call.request.text(2))),
    }
}

pub fn list(world: &World, call: &Call) -> Result<Answer, Status> {
    Ok(Answer::Plain(find(world, call)?.into_iter().map(|resource| encode(call, resource)).collect()))
}

fn encode(call: &Call, (id, spec): (String, Message)) -> Message {
    let name = message().with(1, call.request.text(1)).with(2, call.request.text(2)).with(3, id);
    let metadata = name.with(4, "1").with(6, "running").with(7, message()).with(8, message());
    // Tells talosctl that a machine config's YAML form is one string.
    let is_config = call.request.text(2).starts_with("MachineConfigs.");
    let annotation = is_config.then(|| message().with(1, "talos.dev/yaml-spec").with(2, "1"));
    message().with(1, message().with(1, metadata.with_each(11, annotation)).with(2, spec))
}

fn yaml(id: impl ToString, spec: Value) -> (String, Message) {
    (id.to_string(), message().with(2, serde_yaml::to_string(&spec).unwrap()))
}

/// The ids and specs of the requested type.
fn find(world: &World, call: &Call) -> Result<Vec<(String, Message)>, Status> {
    let (namespace, kind) = (call.request.text(1), call.request.text(2));
    if !TYPES.contains(&(&namespace, &kind)) {
        return refuse(
            Code::PermissionDenied,
            format!("resource type {kind:?} is not supported in {namespace:?}"),
        );
    }
    let machine = &world.machines[call.index];
    Ok(match kind.split('.').next().unwrap() {
        "ResourceDefinitions" => TYPES.map(definition).into(),
        "MachineConfigs" if !call.has_role("os:admin") => {
            return refuse(Code::PermissionDenied, "not authorized");
        }
        "MachineConfigs" => [("v1alpha1", &machine.running), ("persistent", &machine.saved)]
            .into_iter()
            .filter_map(|(id, config)| {
                let text = &config.as_ref()?.text;
                let (id, spec) = yaml(id, json!(text));
                Some((id, spec.with(1, message().with(1, text))))
            })
            .collect(),
        "MachineTypes" => {
            let role = machine.running.as_ref().map_or("unknown", |config| config.text_at("/machine/type"));
            vec![yaml("machine-type", json!(role))]
        }
        "Members" => members(world, machine),
        "MachineStatuses" => vec![yaml("machine", status(world, call.index))],
        "Disks" => vec![yaml(
            "sda",
            json!({"dev_path": "/dev/sda", "size": 32_u64 << 30, "model": "QEMU HARDDISK", "transport": "virtio"}),
        )],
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
fn members(world: &World, machine: &Machine) -> Vec<(String, Message)> {
    let discovers = |config: &&Config| config.main().unwrap()["cluster"]["discovery"]["enabled"] == true;
    let Some(own) = machine.running.as_ref().filter(discovers) else { return Vec::new() };
    let member = |other: &Machine| {
        let role =
            other.running.as_ref().filter(|config| config.is_in_cluster_of(own))?.text_at("/machine/type");
        Some(yaml(other.hostname(), json!({"addresses": [other.address()], "machineType": role})))
    };
    world.machines.iter().filter_map(member).collect()
}

/// talosctl looks a type up here before it asks for it.
fn definition((namespace, kind): (&str, &str)) -> (String, Message) {
    let alias = kind.split('.').next().unwrap();
    let spec = message().with(1, kind).with(2, alias).with(3, namespace).with(5, alias.to_lowercase());
    (kind.to_lowercase(), message().with(1, spec))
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
    let awaits_kubernetes =
        world.kubernetes_wake.is_some() && !world.kubernetes_nodes.contains(&machine.name);
    let conditions = [
        ("time", machine.faults.no_time_sync, "time is not in sync".to_owned()),
        ("services", !unhealthy.is_empty(), format!("{} not healthy", unhealthy.join(", "))),
        (
            "staticPods",
            machine.is_control_plane() && awaits_kubernetes,
            "kube-apiserver not ready".to_owned(),
        ),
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
