//! Who may call what, and the calls that only report.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::components::KUBELET;
use super::machine::{Machine, Stage};
use super::wire::{Answer, Code, Message, Status, message, refuse};
use super::world::{Shared, World};
use super::{actions, logs, repair, resources};

pub struct Call {
    pub index: usize,
    pub path: String,
    pub request: Message,
    /// None in maintenance mode.
    pub roles: Option<Vec<String>>,
}

impl Call {
    /// The name in the lab's events.
    pub fn method(&self) -> &str {
        match self.path.as_str() {
            "/machine.MachineService/ApplyConfiguration" if self.request.flag(5) => "DryRun",
            "/machine.MachineService/ApplyConfiguration" if self.request.number(4) == actions::TRY => "Try",
            "/machine.LifecycleService/Upgrade" => "LifecycleUpgrade",
            "/cosi.resource.State/List" => "ListResources",
            "/cosi.resource.State/Get" => "GetResource",
            path => path.rsplit('/').next().unwrap(),
        }
    }

    pub fn has_role(&self, wanted: &str) -> bool {
        self.roles.iter().flatten().any(|role| role == wanted)
    }

    fn authorise(&self, machine: &Machine) -> Result<(), Status> {
        let reads = ["Version", "ServiceList", "List", "Logs", "EtcdMemberList", "EtcdStatus"]
            .contains(&self.method());
        let reads_resources = self.path.starts_with("/cosi.");
        let applies = self.path.ends_with("/ApplyConfiguration");
        let operates = ["Reboot", "Shutdown", "ImagePull", "EtcdSnapshot"].contains(&self.method());
        let allowed = match self.roles {
            None if applies || reads_resources => true,
            None if !machine.is_1_13_or_newer() => {
                return refuse(Code::Unimplemented, "API is not implemented in maintenance mode");
            }
            None => reads,
            Some(_) => {
                self.has_role("os:admin")
                    || self.has_role("os:operator") && (reads || reads_resources || operates)
                    || self.has_role("os:reader") && (reads || reads_resources)
            }
        };
        if allowed { Ok(()) } else { refuse(Code::PermissionDenied, "not authorized") }
    }
}

pub fn is_stream(method: &str) -> bool {
    ["Kubeconfig", "EtcdSnapshot", "Read", "List", "Logs"].contains(&method)
}

/// Blocks while real programs judge a config or make a snapshot.
pub fn answer(shared: &Shared, call: &Call) -> Result<Answer, Status> {
    let Call { index, request, .. } = call;
    shared.lock().note(*index, call.method());
    call.authorise(&shared.lock().machines[*index])?;
    match call.path.as_str() {
        "/machine.MachineService/ApplyConfiguration" => actions::apply(shared, call),
        "/machine.MachineService/Bootstrap" => {
            shared.change(|world| repair::bootstrap(&mut world.machines[*index], request))
        }
        "/machine.MachineService/Reboot" => actions::reboot(shared, *index),
        "/machine.MachineService/Shutdown" => super::power::shut_down(shared, *index, request),
        "/machine.MachineService/Reset" => actions::reset(shared, *index, request),
        "/machine.MachineService/Upgrade" => actions::upgrade(shared, *index, request),
        "/machine.MachineService/ImagePull" => {
            actions::pull_ahead(&mut shared.lock().machines[*index], request)
        }
        "/machine.ImageService/Pull" => actions::pull(&mut shared.lock().machines[*index], request),
        "/machine.LifecycleService/Upgrade" => {
            actions::run_installer(&mut shared.lock().machines[*index], request)
        }
        "/machine.MachineService/EtcdSnapshot" => repair::snapshot(shared, *index),
        "/machine.MachineService/EtcdRecover" => {
            repair::receive(&mut shared.lock().machines[*index], request)
        }
        "/machine.MachineService/EtcdRemoveMemberByID" => repair::remove_member(shared, *index, request),
        "/machine.MachineService/ServiceRestart" => repair::restart_service(shared, *index, request),
        "/machine.MachineService/Read" if request.text(1) == repair::DATABASE => {
            repair::database(shared, *index)
        }
        _ => report(&shared.lock(), call),
    }
}

fn report(world: &World, call: &Call) -> Result<Answer, Status> {
    let machine = &world.machines[call.index];
    match call.path.as_str() {
        "/machine.MachineService/Version" => {
            let version = message().with(1, &machine.image.version).with(5, "linux").with(6, "amd64");
            let platform = message().with(1, "metal").with(2, "metal");
            Ok(Answer::Item(
                message().with(2, version).with(3, platform).with(4, message().with_number(1, true)),
            ))
        }
        "/machine.MachineService/Read" => match call.request.text(1).as_str() {
            "/proc/sys/kernel/random/boot_id" => {
                Ok(Answer::file(format!("{}\n", machine.boot_id()).as_bytes()))
            }
            path => refuse(Code::Unknown, format!("stat {path}: no such file or directory")),
        },
        "/machine.MachineService/List" => list(machine, &call.request.text(1)),
        "/machine.MachineService/Logs" => logs::tail(world, call),
        "/machine.MachineService/ServiceList" => Ok(service_list(world, call.index)),
        "/machine.MachineService/Kubeconfig" => kubeconfig(machine),
        "/machine.MachineService/EtcdMemberList" => etcd_members(world, call.index, call.request.flag(1)),
        "/machine.MachineService/EtcdStatus" => etcd_status(world, call.index),
        "/cosi.resource.State/Get" => resources::get(world, call),
        "/cosi.resource.State/List" => resources::list(world, call),
        path => refuse(Code::Unimplemented, format!("unknown method {path}")),
    }
}

fn list(machine: &Machine, root: &str) -> Result<Answer, Status> {
    if root != "/var/lib/etcd" || !machine.is_control_plane() {
        return refuse(Code::Unknown, format!("lstat {root}: no such file or directory"));
    }
    // Until the disk is mounted, the folder looks empty.
    let has_data = machine.etcd_data.is_some() && machine.stage != Stage::Starting;
    let names = if has_data { &[".", "member"][..] } else { &["."] };
    let entry = |name: &&str| message().with(2, format!("{root}/{name}")).with_number(6, true).with(9, name);
    Ok(Answer::Stream(names.iter().map(entry).collect()))
}

pub struct Service {
    pub id: &'static str,
    pub state: &'static str,
    pub healthy: bool,
    last_event: &'static str,
}

pub fn services(world: &World, index: usize) -> Vec<Service> {
    let machine = &world.machines[index];
    let service = |id, state, last_event| Service { id, state, healthy: state == "Running", last_event };
    let running = |id| service(id, "Running", "Health check successful");
    let mut services = vec![running("apid"), running("containerd"), running("machined")];
    if matches!(machine.stage, Stage::Maintenance | Stage::Installing) {
        return services;
    }
    let later = ["cri", "kubelet", "trustd", "etcd"];
    for &id in &later[..if machine.is_control_plane() { 4 } else { 2 }] {
        services.push(match id {
            _ if machine.stage == Stage::Starting => {
                service(id, "Waiting", "Waiting for volumes to be mounted")
            }
            "cri" => running(id),
            _ if machine.faults.no_time_sync => service(id, "Waiting", "Waiting for time sync"),
            "etcd" if machine.stage != Stage::Up => service(id, "Stopping", "Sending SIGTERM to task"),
            "etcd" if machine.is_expelled() => service(
                id,
                "Waiting",
                "Error running Containerd(etcd), going to restart forever: exit code 1",
            ),
            "etcd" if !machine.runs_etcd() => service(id, "Preparing", "Running pre state"),
            "etcd" => Service { healthy: world.quorum(index).is_some(), ..running(id) },
            KUBELET => Service { healthy: machine.components.answers(KUBELET), ..running(id) },
            _ => running(id),
        });
    }
    services
}

fn service_list(world: &World, index: usize) -> Answer {
    let now = message().with_number(1, time::OffsetDateTime::now_utc().unix_timestamp() as u64);
    let encode = |service: Service| {
        let event = message().with(1, service.last_event).with(2, service.state).with(3, &now);
        let health = message().with_number(1, service.state != "Running").with_number(2, service.healthy);
        let identity = message().with(1, service.id).with(2, service.state);
        identity.with(3, message().with(1, event)).with(4, health.with(4, &now))
    };
    Answer::Item(message().with_each(2, services(world, index).into_iter().map(encode)))
}

pub fn require_control_plane(machine: &Machine, what: &str) -> Result<(), Status> {
    if machine.is_control_plane() {
        return Ok(());
    }
    refuse(Code::Unimplemented, format!("{what} is only available on control plane nodes"))
}

pub fn no_etcd<T>() -> Result<T, Status> {
    refuse(Code::DeadlineExceeded, "context deadline exceeded")
}

fn etcd_members(world: &World, index: usize, local: bool) -> Result<Answer, Status> {
    require_control_plane(&world.machines[index], "member list")?;
    let asked = if local { world.quorum(index).map(|_| index) } else { world.working_control_plane(index) };
    let Some((cluster, _)) = asked.and_then(|asked| world.machines[asked].etcd_data) else {
        return no_etcd();
    };
    let members = world.etcd[cluster].iter().map(|member| {
        let url = |port| format!("https://{}:{port}", member.address);
        message().with_number(2, member.id).with(3, &member.hostname).with(4, url(2380)).with(5, url(2379))
    });
    Ok(Answer::Item(message().with_each(3, members)))
}

fn etcd_status(world: &World, index: usize) -> Result<Answer, Status> {
    let machine = &world.machines[index];
    require_control_plane(machine, "etcd status")?;
    let Some((_, id)) = machine.etcd_data.filter(|_| machine.runs_etcd()) else { return no_etcd() };
    let status = message().with(1, "3.6.0").with_number(2, 20480_u32).with_number(3, 16384_u32);
    let status = match world.quorum(index) {
        Some(running) => status.with_number(4, running[0]),
        None => status.with(8, "etcdserver: no leader"),
    };
    Ok(Answer::Item(message().with(2, status.with_number(10, id))))
}

fn kubeconfig(machine: &Machine) -> Result<Answer, Status> {
    require_control_plane(machine, "kubeconfig")?;
    let config = machine.running.as_ref().unwrap();
    let authority = config.kubernetes_authority();
    let start = time::OffsetDateTime::now_utc() - time::Duration::seconds(10);
    let admin = authority.issue_client("system:masters", start, time::Duration::days(365));
    let cluster = config.cluster_name();
    let user = format!("admin@{cluster}");
    let text = serde_yaml::to_string(&json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": cluster, "cluster": {
            "server": config.endpoint_url(),
            "certificate-authority-data": BASE64_STANDARD.encode(authority.certificate),
        }}],
        "users": [{"name": user, "user": {
            "client-certificate-data": BASE64_STANDARD.encode(admin.certificate),
            "client-key-data": BASE64_STANDARD.encode(admin.key),
        }}],
        "contexts": [{"name": user, "context": {"cluster": cluster, "namespace": "default", "user": user}}],
        "current-context": user,
    }))
    .unwrap();

    // Like Talos's, this archive has neither padding nor a trailer.
    let mut header = tar::Header::new_ustar();
    header.set_path("kubeconfig").unwrap();
    header.set_size(text.len() as u64);
    header.set_mode(0o600);
    header.set_cksum();
    let mut archive = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    archive.write_all(&[header.as_bytes(), text.as_bytes()].concat()).unwrap();
    Ok(Answer::file(&archive.finish().unwrap()))
}
