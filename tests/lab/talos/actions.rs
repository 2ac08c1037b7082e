//! The calls that change a machine, with the checks that Talos makes first.

use super::api::{Call, require_control_plane};
use super::config::{self, Config, minor};
use super::layout;
use super::machine::{Machine, Stage, UpgradeFault};
use super::network;
use super::wire::{Answer, Code, Message, Status, message, refuse};
use super::world::{Shared, World};

const REBOOT: u64 = 0;
const AUTO: u64 = 1;
const NO_REBOOT: u64 = 2;
const STAGED: u64 = 3;
pub const TRY: u64 = 4;

pub fn apply(shared: &Shared, call: &Call) -> Result<Answer, Status> {
    let (index, mode, dry_run) = (call.index, call.request.number(4), call.request.flag(5));
    let version = shared.lock().machines[index].image.version.clone();
    let old_maintenance = call.roles.is_none() && minor(&version) < 13;
    if old_maintenance && [NO_REBOOT, STAGED].contains(&mode) {
        return refuse(Code::Unimplemented, "this mode is not supported in maintenance mode");
    }
    // Before anything else, so that a dry run and an invalid config do it too.
    if mode != TRY {
        shared.lock().machines[index].network.cancel_revert();
    }
    let text = call.request.text(1);
    let is_accepted = shared.lock().accepted.contains(&text);
    let config =
        if is_accepted { Config::parse(&text).unwrap() } else { accept(&text, &version, old_maintenance)? };
    shared.change(|world| match &call.roles {
        Some(_) => reconfigure(shared, world, call, config),
        None => {
            if !dry_run && world.machines[index].stage == Stage::Maintenance {
                world.machines[index].saved = Some(config);
                shared.install(world, index);
            }
            // From 1.13 the node reports no reboot, although installing ends in one.
            Ok(Answer::Item(message().with_number(3, if old_maintenance { REBOOT } else { NO_REBOOT })))
        }
    })
}

fn accept(text: &str, version: &str, old_maintenance: bool) -> Result<Config, Status> {
    let invalid = |reason: String| {
        let prefix = if old_maintenance { "configuration validation failed: " } else { "" };
        Status(Code::InvalidArgument, format!("{prefix}{reason}"))
    };
    let mut config = Config::parse(text).map_err(|reason| match old_maintenance {
        true => Status(Code::Unknown, format!("failed to parse config: {reason}")),
        false => invalid(reason),
    })?;
    if minor(version) >= 14 { layout::validate(&config) } else { config::validate(text) }.map_err(invalid)?;
    if config.main().is_none() {
        return Err(invalid("the applied machine configuration doesn't contain v1alpha1 config".to_owned()));
    }
    let kubernetes = config.kubernetes_version();
    if !(minor(version) + 18..=minor(version) + 23).contains(&minor(kubernetes)) {
        return Err(invalid(format!(
            "version of Kubernetes {kubernetes} is not supported by Talos {version}"
        )));
    }
    config.try_flags();
    Ok(config)
}

fn reconfigure(shared: &Shared, world: &mut World, call: &Call, config: Config) -> Result<Answer, Status> {
    let (index, mode, dry_run) = (call.index, call.request.number(4), call.request.flag(5));
    let machine = &mut world.machines[index];
    let Some(running) = machine.running.clone() else { return refuse(Code::Unavailable, "rebooting") };
    // From 1.14 a node never reboots for a config, whatever has changed.
    let never_reboots = minor(&machine.image.version) >= 14;
    if never_reboots && mode == REBOOT {
        return refuse(Code::Unimplemented, "the REBOOT mode is not supported");
    }
    let needs_reboot = !never_reboots && running.needs_reboot_to_become(&config);
    // Talos's diff shows secrets, and so does this one.
    let diff = match running.documents == config.documents {
        true => "No changes.".to_owned(),
        false => similar::TextDiff::from_lines(&running.text, &config.text).unified_diff().to_string(),
    };
    let reason = format!("this config change can't be applied in immediate mode\ndiff:\n{diff}");
    let (mode, details) = match mode {
        NO_REBOOT | TRY if needs_reboot => return refuse(Code::InvalidArgument, reason),
        AUTO if needs_reboot => (REBOOT, "Applied configuration with a reboot"),
        AUTO | NO_REBOOT => (NO_REBOOT, "Applied configuration without a reboot"),
        TRY => (TRY, "Applied configuration without a reboot"),
        STAGED => (STAGED, "Staged configuration to be applied after the next reboot"),
        REBOOT => (REBOOT, "Applied configuration with a reboot"),
        _ => return refuse(Code::Unknown, "incorrect mode specified for the apply config call"),
    };
    let reply = |details: String| Ok(Answer::Item(message().with_number(3, mode).with(4, details)));
    if dry_run {
        return reply(format!("Dry run summary:\n{details} (skipped in dry-run).\nConfig diff:\n\n{diff}"));
    }
    if mode != TRY {
        machine.saved = Some(config.clone());
    }
    if mode == REBOOT {
        shared.restart(world, index, Stage::Stopping("rebooting"), |_| {});
    } else if mode != STAGED {
        if mode == TRY {
            let seconds = call.request.messages(6).pop().map_or(60, |length| length.number(1));
            network::revert_after(shared, world, index, std::time::Duration::from_secs(seconds));
        }
        network::run_config(shared, world, index, config);
    }
    reply(if mode == REBOOT && needs_reboot { format!("{details}: {reason}") } else { details.to_owned() })
}

/// Looks at this machine's disk only: on a control plane that has not joined, it starts a second cluster.
pub fn bootstrap(machine: &mut Machine) -> Result<Answer, Status> {
    if machine.stage != Stage::Up {
        return refuse(Code::FailedPrecondition, "bootstrap is not available yet");
    }
    if !machine.is_control_plane() && !machine.is_1_13_or_newer() {
        return refuse(Code::FailedPrecondition, "bootstrap can only be performed on a control plane node");
    }
    require_control_plane(machine, "bootstrap")?;
    if machine.faults.no_time_sync {
        return refuse(Code::FailedPrecondition, "time is not in sync yet");
    }
    if machine.etcd_data.is_some() {
        return refuse(Code::AlreadyExists, "etcd data directory is not empty");
    }
    machine.bootstrapping = true;
    Ok(Answer::Item(message()))
}

fn accepted(actor_field: u64) -> Result<Answer, Status> {
    Ok(Answer::Item(message().with(actor_field, format!("{:032x}", rand::random::<u128>()))))
}

pub fn reboot(shared: &Shared, index: usize) -> Result<Answer, Status> {
    shared.change(|world| shared.restart(world, index, Stage::Stopping("rebooting"), |_| {}));
    accepted(2)
}

pub fn reset(shared: &Shared, index: usize, request: &Message) -> Result<Answer, Status> {
    let partitions = request.messages(3);
    let wiped = partitions.iter().filter(|partition| partition.flag(2));
    let labels: Vec<_> = wiped.map(|partition| partition.text(1)).collect();
    shared.change(|world| {
        let volumes = &world.machines[index].hardware.partitions;
        let is_volume =
            |label: &String| volumes.iter().any(|volume| volume.is_volume && volume.label == *label);
        if let Some(label) = labels.iter().find(|label| !is_volume(label)) {
            return refuse(Code::Unknown, format!("failed to reset: volume {label:?} is not located"));
        }
        let members = world.machines[index].etcd_data.map(|(cluster, _)| world.etcd[cluster].len());
        if request.flag(1) && world.machines[index].is_control_plane() {
            // The failure comes after the reply, and the machine reboots as it was.
            if members == Some(1) || world.quorum(index).is_none() {
                shared.restart(world, index, Stage::Stopping("resetting"), |_| {});
                return accepted(2);
            }
            world.leave_etcd(index);
        }
        // With its whole disk wiped, or not told to reboot, a machine never comes back.
        if partitions.is_empty() || !request.flag(2) {
            world.machines[index].wipe();
            world.stop(index);
            return accepted(2);
        }
        shared.restart(world, index, Stage::Stopping("resetting"), move |machine| {
            let wipes = |label: &str| labels.iter().any(|wiped| wiped == label);
            machine.saved.take_if(|_| wipes("STATE"));
            machine
                .etcd_data
                .take_if(|_| wipes(if machine.hardware.has("ETCD") { "ETCD" } else { "EPHEMERAL" }));
            machine.hardware.partitions.retain(|partition| !wipes(&partition.label));
        });
        accepted(2)
    })
}

fn find_image(machine: &Machine, image: &str) -> Result<(), Status> {
    match machine.faults.upgrade {
        Some(UpgradeFault::MissingImage) => {
            refuse(Code::Unknown, format!("failed to pull {image}: not found"))
        }
        _ => Ok(()),
    }
}

pub fn upgrade(shared: &Shared, index: usize, request: &Message) -> Result<Answer, Status> {
    let installer = request.text(1);
    shared.change(|world| {
        find_image(&world.machines[index], &installer)?;
        if let Some((cluster, _)) = world.machines[index].etcd_data.filter(|_| !request.flag(4)) {
            let members = world.etcd[cluster].len();
            if members == 2 {
                return refuse(Code::Unknown, "etcd member count(2) is insufficient to maintain quorum");
            }
            if world.quorum(index).is_none_or(|running| running.len() < members) {
                return refuse(Code::Unknown, "all members must be healthy to perform an upgrade");
            }
        }
        shared.restart(world, index, Stage::Stopping("upgrading"), move |machine| {
            if machine.faults.upgrade != Some(UpgradeFault::InstallerFails) {
                machine.next_image = Some(machine.image.replaced_by(&installer));
            }
        });
        accepted(3)
    })
}

fn require_lifecycle_api(machine: &Machine, request: &Message) -> Result<(), Status> {
    if !machine.is_1_13_or_newer() {
        return refuse(Code::Unimplemented, "unknown service");
    }
    match (request.message(1).number(1), request.message(1).number(2)) {
        (1, 1) => Ok(()),
        _ => refuse(Code::InvalidArgument, "the lab keeps installers in the CRI's system namespace only"),
    }
}

pub fn pull(machine: &mut Machine, request: &Message) -> Result<Answer, Status> {
    require_lifecycle_api(machine, request)?;
    let image = request.text(3);
    find_image(machine, &image)?;
    machine.pulled_image = Some(image.clone());
    Ok(Answer::Plain(vec![message().with(2, message().with(1, "layer")), message().with(1, image)]))
}

pub fn pull_ahead(machine: &mut Machine, request: &Message) -> Result<Answer, Status> {
    let (namespace, image) = (request.number(1), request.text(2));
    if machine.stage != Stage::Up {
        return refuse(Code::Unavailable, "error connecting to containerd: context deadline exceeded");
    }
    if ![1, 2].contains(&namespace) {
        return refuse(Code::InvalidArgument, "invalid namespace NS_UNKNOWN");
    }
    if machine.lacks(&image) {
        return refuse(Code::NotFound, format!("error pulling image: {image}: not found"));
    }
    machine.images.push((namespace, image));
    Ok(Answer::Item(message()))
}

/// Checks nothing about etcd, and reports failure as an exit code in a stream that succeeds.
pub fn run_installer(machine: &mut Machine, request: &Message) -> Result<Answer, Status> {
    require_lifecycle_api(machine, request)?;
    let image = request.message(2).text(1);
    if machine.pulled_image.as_ref() != Some(&image) {
        return refuse(Code::Unknown, format!("installer image {image} not found"));
    }
    let fails = machine.faults.upgrade == Some(UpgradeFault::InstallerFails);
    if !fails {
        machine.next_image = Some(machine.image.replaced_by(&image));
    }
    let line = if fails { "no space left on device" } else { "installation complete" };
    let progress = [message().with(1, line), message().with_number(2, fails)];
    Ok(Answer::Plain(progress.map(|step| message().with(1, step)).into()))
}
