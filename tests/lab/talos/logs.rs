//! The logs of a machine's services and static pods. Their ends say what is wrong with it.

use super::api::{Call, services};
use super::components::KUBELET;
use super::machine::Machine;
use super::wire::{Answer, Code, Status, refuse};
use super::world::World;

pub fn tail(world: &World, call: &Call) -> Result<Answer, Status> {
    let (namespace, id, is_cri) = (call.request.text(1), call.request.text(2), call.request.flag(3));
    let ending = match namespace.as_str() {
        _ if namespace == "system" || id == KUBELET => of_service(world, call.index, &id)?,
        "k8s.io" if is_cri => of_container(&world.machines[call.index], &id)?,
        _ if is_cri => return refuse(Code::Unknown, "CRI inspector is supported only for K8s namespace"),
        _ => return refuse(Code::Unknown, format!("container {id:?} not found")),
    };
    let lines: Vec<_> = (1..=40).map(|number| format!("routine line {number}")).chain(ending).collect();
    // A negative count means all, and none is what an unset one gives.
    let count = usize::try_from(call.request.number(5) as i64).unwrap_or(usize::MAX);
    let text: String =
        lines[lines.len().saturating_sub(count)..].iter().flat_map(|line| [line, "\n"]).collect();
    Ok(Answer::file(text.as_bytes()))
}

fn of_service(world: &World, index: usize, id: &str) -> Result<Vec<String>, Status> {
    let machine = &world.machines[index];
    let has_started = id == "controller-runtime"
        || services(world, index)
            .iter()
            .any(|it| it.id == id && !["Waiting", "Preparing"].contains(&it.state));
    if !has_started {
        return refuse(Code::Unknown, format!("log {id:?} was not registered"));
    }
    let faults = &machine.faults;
    let token = machine.running.as_ref().map_or("", |config| config.text_at("/machine/token"));
    let endings = [
        (
            "machined",
            faults.etcd_stuck,
            format!("\u{1b}[31mretrying: failed to pull etcd's image with {token}"),
        ),
        ("controller-runtime", faults.no_time_sync, "time query error: i/o timeout".to_owned()),
        (
            "controller-runtime",
            machine.network.reverted_in == Some(machine.boots),
            "removed address, assigned address".to_owned(),
        ),
        ("etcd", world.quorum(index).is_none(), "prober detected unhealthy status".to_owned()),
        (KUBELET, faults.never_ready, "container runtime network not ready".to_owned()),
    ];
    let lines = endings.into_iter().filter(|(log, applies, _)| *log == id && *applies).map(|(.., line)| line);
    Ok(lines.chain(complaint(machine, id)).collect())
}

/// `id` is `NAMESPACE/POD:CONTAINER`, and perhaps `:` and the start of one run's id.
fn of_container(machine: &Machine, id: &str) -> Result<Vec<String>, Status> {
    let is_meant = |name: &str, run: u64| {
        let whole = format!("kube-system/{name}-{}:{name}", machine.hostname());
        let rest = id.strip_prefix(&whole);
        name != KUBELET && rest.is_some_and(|rest| format!(":{run:016x}").starts_with(rest))
    };
    match machine.components.processes.iter().find(|(name, process)| is_meant(name, process.id)) {
        Some((name, _)) => Ok(Vec::from_iter(complaint(machine, name))),
        None => refuse(Code::Unknown, format!("container {id:?} not found")),
    }
}

fn complaint(machine: &Machine, program: &str) -> Option<String> {
    machine.components.processes.get(program).filter(|process| process.is_broken)?;
    let flags = machine.components.specs.get(program)?.settings["extraArgs"].as_object()?;
    Some(format!("Error: unknown flag: --{}", flags.keys().next_back()?))
}
