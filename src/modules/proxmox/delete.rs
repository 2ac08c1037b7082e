//! `rplay.proxmox.delete`

use super::Guests;
use crate::error::{Context as _, Error, Result};
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::proxmox::{Client, Found, Machine};
use crate::value::{Value, map};

pub const MODULE: Module = Module::resource::<Delete>(
    "rplay.proxmox.delete",
    "Stop and delete, with their disks, those Proxmox VMs that have both one of the names and the tag",
    Place::Controller,
);

arguments! {
    struct Delete {
        guests: Guests,
    }
}

struct Plan {
    client: Client,
    doomed: Vec<(String, Machine)>,
    absent: Vec<String>,
    /// Guests that have only the name or only the tag, in words.
    spared: Vec<String>,
}

impl Resource for Delete {
    type Observed = Plan;
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<Plan> {
        let (client, tag) = (self.guests.client(context).await?, self.guests.tag());
        let (mut doomed, mut absent, mut spared) = (Vec::new(), Vec::new(), Vec::new());
        for name in self.guests.names() {
            match client.look_for(name, tag).await.context("no VM was deleted")? {
                Found::Own(machine) => doomed.push((name.clone(), machine)),
                Found::Namesake(id) => spared.push(format!("{name} (VM {id}), which lacks the tag {tag}")),
                Found::Nothing => absent.push(name.clone()),
            }
        }
        for guest in client.guests().await? {
            if guest.has_tag(tag) && doomed.iter().all(|(_, machine)| machine.id != guest.id) {
                let name = guest.name.as_deref().unwrap_or("a guest");
                spared.push(format!("{name} (VM {}), which has the tag and another name", guest.id));
            }
        }
        Ok(Plan { client, doomed, absent, spared })
    }

    fn decide(&self, plan: Plan) -> Result<Decision<Plan>> {
        for (name, machine) in &plan.doomed {
            refuse_guarded(name, machine).context("no VM was deleted")?;
        }
        let describe = |(name, machine): &(String, Machine)| {
            map! {
                "name" => name, "vmid" => i64::from(machine.id), "node" => &machine.node,
                "running" => machine.is_running, "disks" => machine.settings.disks(),
            }
        };
        let outcome = Outcome::ok()
            .with("deleted", plan.doomed.iter().map(describe).collect::<Value>())
            .with("absent", plan.absent.clone())
            .with("spared", plan.spared.clone());
        Ok(if plan.doomed.is_empty() { Decision::keep(outcome) } else { Decision::change(plan, outcome) })
    }

    async fn apply(
        &self,
        Plan { client, doomed, .. }: Plan,
        call: &Call,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let tag = self.guests.tag();
        for (name, machine) in &doomed {
            if let Some(lock) = machine.settings.get("lock") {
                call.report_progress(format!("waiting for {name}, which is locked for {lock}"));
                client.find_idle(name, tag).await.context("no VM was deleted")?;
            }
        }
        for (name, Machine { id, .. }) in &doomed {
            call.report_progress(format!("deleting {name} (VM {id})"));
            let deletion = async {
                // Ids are used again, and a machine may have moved meanwhile.
                let Some(machine) = client.find_idle(name, tag).await? else { return Ok(None) };
                if machine.id != *id {
                    return Err(Error::failed(format!("VM {} has just taken its place", machine.id)));
                }
                refuse_guarded(name, &machine)?;
                client.delete(&machine).await
            };
            match deletion.await {
                Ok(log) => outcome
                    .warnings
                    .extend(log.map(|log| format!("{name} is deleted, but a disk may be left: {log}"))),
                // The task of a run that was killed goes on, and may have been first.
                Err(_) if client.guests().await.is_ok_and(|all| all.iter().all(|it| it.id != *id)) => {}
                Err(error) => return Err(error.context(format!("cannot delete {name} (VM {id})"))),
            }
        }
        Ok(())
    }
}

fn refuse_guarded(name: &str, Machine { id, node, settings, .. }: &Machine) -> Result<()> {
    let is_set = |flag| settings.get(flag).is_some_and(|value| value != "0");
    if is_set("protection") {
        return Err(Error::failed(format!("{name} (VM {id}) is protected"))
            .with_hint(format!("if it is to go, run `qm set {id} --protection 0` on {node}")));
    }
    if is_set("template") {
        return Err(Error::failed(format!("{name} (VM {id}) is a template"))
            .with_hint("rename it, or remove its tag"));
    }
    Ok(())
}
