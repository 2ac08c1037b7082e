//! The calls that save and mend etcd, with the checks that Talos and etcd make.

use super::api::{no_etcd, require_control_plane};
use super::components::KUBELET;
use super::machine::{Machine, Stage};
use super::wire::{Answer, Code, Message, Status, message, refuse};
use super::world::Shared;
use super::{actions, snapshot};

pub const DATABASE: &str = "/var/lib/etcd/member/snap/db";

pub fn snapshot(shared: &Shared, index: usize) -> Result<Answer, Status> {
    let is_damaged = {
        let machine = &shared.lock().machines[index];
        require_control_plane(machine, "etcd snapshot")?;
        if !machine.runs_etcd() {
            return no_etcd();
        }
        machine.faults.damaged_snapshot
    };
    let mut content = snapshot::take(shared, index);
    content[5000] ^= u8::from(is_damaged);
    Ok(Answer::file(&content))
}

/// A snapshot without its checksum.
pub fn database(shared: &Shared, index: usize) -> Result<Answer, Status> {
    if shared.lock().machines[index].etcd_data.is_none() {
        return refuse(Code::NotFound, format!("stat {DATABASE}: no such file or directory"));
    }
    let content = snapshot::take(shared, index);
    Ok(Answer::file(&content[..content.len() - 32]))
}

/// Takes any bytes.
pub fn receive(machine: &mut Machine, request: &Message) -> Result<Answer, Status> {
    if machine.stage == Stage::Starting {
        return refuse(Code::FailedPrecondition, "etcd service is not ready for recovery yet");
    }
    require_control_plane(machine, "etcd recover")?;
    machine.uploaded = Some(request.messages(2).into_iter().flat_map(|piece| piece.0).collect());
    Ok(Answer::Item(message()))
}

pub fn bootstrap(machine: &mut Machine, request: &Message) -> Result<Answer, Status> {
    actions::bootstrap(machine).inspect(|_| machine.recovering = request.flag(1))
}

/// Any control plane passes this on to an etcd with a leader. The member's machine keeps its data.
pub fn remove_member(shared: &Shared, index: usize, request: &Message) -> Result<Answer, Status> {
    let id = request.number(1);
    shared.change(|world| {
        require_control_plane(&world.machines[index], "etcd remove member")?;
        let asked = world.quorum(index).map(|_| index).or_else(|| world.working_control_plane(index));
        let Some(asked) = asked else { return no_etcd() };
        let (cluster, running) = (world.machines[asked].etcd_data.unwrap().0, world.quorum(asked).unwrap());
        let members = &mut world.etcd[cluster];
        if members.iter().all(|member| member.id != id) {
            return refuse(
                Code::NotFound,
                format!("failed to remove member {id}: etcdserver: member not found"),
            );
        }
        if running.iter().filter(|other| **other != id).count() * 2 < members.len() {
            return refuse(Code::Unknown, "failed to remove member: etcdserver: unhealthy cluster");
        }
        members.retain(|member| member.id != id);
        for machine in world.machines.iter_mut().filter(|machine| machine.etcd_data == Some((cluster, id))) {
            machine.expelled = Some(id);
        }
        Ok(Answer::Item(message()))
    })
}

pub fn restart_service(shared: &Shared, index: usize, request: &Message) -> Result<Answer, Status> {
    let service = request.text(1);
    if service != KUBELET {
        return refuse(
            Code::Unknown,
            format!("service {service:?} doesn't support restart operation via API"),
        );
    }
    shared.change(|world| world.machines[index].components.processes.remove(KUBELET));
    Ok(Answer::Item(message().with(2, format!("Service {service:?} restarted"))))
}
