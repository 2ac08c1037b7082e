//! `rplay.proxmox.vm`

use reqwest::Method;

use super::api::Api;
use super::hardware::{CD_DRIVE, Fields, Hardware, NO_CD, field, require_word};
use crate::error::{Error, Result};
use crate::modules::arguments::{Nested, seconds};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments};
use crate::proxmox::{Client, Machine, segment};
use crate::value::Map;
use crate::waiting::Deadline;

pub const MODULE: Module = Module::resource::<Vm>(
    "rplay.proxmox.vm",
    "Create and start a Proxmox VM with settings that suit Talos",
    Place::Controller,
);

arguments! {
    struct Vm {
        /// How to reach the API.
        api: Nested<Api>,
        /// The VM's name.
        name: String,
        /// Marks the VM as created here. A VM without it is never changed.
        tag: String = default("rplay"),
        /// The node to create it on. A VM that has moved since stays where it is.
        node: String,
        /// By default, the next free id.
        vmid: Option<u32>,
        hardware: Hardware,
        /// The volume that a new VM boots while its disk is empty, such as `local:iso/talos.iso`.
        iso: String,
        /// Shut the VM down and start it again if a change needs that. Otherwise the result's `needs_restart`
        /// names the settings that wait.
        restart: bool = default("false"),
        /// Seconds that the VM may take to shut down. It is never stopped by force.
        shutdown_timeout: u32 = default("300"),
    }
}

enum Step {
    Create(Fields),
    Set(Fields),
    Grow { slot: String, gib: u32 },
    ShutDown,
    Start,
}

struct Existing {
    machine: Machine,
    pending: Vec<String>,
    /// Proxmox refuses to start a VM whose ISO has been deleted.
    has_lost_iso: bool,
}

struct Plan {
    client: Client,
    exists: bool,
    steps: Vec<Step>,
}

impl Resource for Vm {
    type Observed = (Client, Option<Existing>);
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<Self::Observed> {
        require_word("tag", &self.tag)?;
        require_word("iso", &self.iso)?;
        self.hardware.check()?;
        let client = self.api.connect(context).await?;
        let Some(machine) = client.find_machine(&self.name, &self.tag).await? else {
            return self.require_free_id(&client).await.map(|()| (client, None));
        };
        if let Some(wanted) = self.vmid.filter(|wanted| *wanted != machine.id) {
            return Err(Error::failed(format!(
                "{} exists with the id {}, not {wanted}",
                self.name, machine.id
            )));
        }
        let pending = if machine.is_running { client.pending(&machine).await? } else { Vec::new() };
        let has_lost_iso = match machine.settings.volume(CD_DRIVE).filter(|volume| volume.contains(":iso/")) {
            Some(iso) => !client.has_iso(&machine.node, &iso).await?,
            None => false,
        };
        Ok((client, Some(Existing { machine, pending, has_lost_iso })))
    }

    fn decide(&self, (client, existing): Self::Observed) -> Result<Decision<Plan>> {
        let machine = existing.as_ref().map(|existing| &existing.machine);
        let mut outcome = Outcome::ok()
            .with("vmid", machine.map(|machine| machine.id).or(self.vmid).map(i64::from))
            .with("node", machine.map_or(&self.node, |machine| &machine.node))
            .with("needs_restart", Vec::<String>::new());
        let steps = match &existing {
            Some(existing) => self.alterations(existing, &mut outcome)?,
            None => vec![Step::Create(self.creation()), Step::Start],
        };
        if steps.is_empty() {
            return Ok(Decision::keep(outcome));
        }
        let outcome = outcome.with_diff(self.diff(machine, &steps));
        Ok(Decision::change(Plan { client, exists: existing.is_some(), steps }, outcome))
    }

    async fn apply(
        &self,
        Plan { client, exists, steps }: Plan,
        _: &Call,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let (node, id) = if exists {
            let machine = client.find_unlocked(&self.name, &self.tag).await?;
            let machine =
                machine.ok_or_else(|| Error::failed(format!("{} has just been deleted", self.name)))?;
            (machine.node, machine.id)
        } else if let Some(id) = self.vmid {
            (self.node.clone(), id)
        } else {
            let free = client.get("/cluster/nextid").await?.to_string();
            let id = free.trim_matches('"').parse().map_err(|_| Error::failed("the API gave no free id"))?;
            (self.node.clone(), id)
        };
        outcome.set("vmid", i64::from(id));
        for step in steps {
            self.take(step, &client, &format!("/nodes/{}/qemu", segment(&node)), id).await?;
        }
        Ok(())
    }
}

impl Vm {
    async fn require_free_id(&self, client: &Client) -> Result<()> {
        let Some(id) = self.vmid else { return Ok(()) };
        let Some(holder) = client.guests().await?.into_iter().find(|guest| guest.id == id) else {
            return Ok(());
        };
        let name = holder.name.as_deref().unwrap_or("a guest");
        Err(Error::failed(format!("the id {id} is in use by {name} on {}, which is left alone", holder.node))
            .with_hint(format!("give {} another vmid, or none", self.name)))
    }

    fn identity(&self) -> String {
        format!("{}/{}", self.tag, self.name)
    }

    fn creation(&self) -> Fields {
        let cd = field(CD_DRIVE, format!("{},media=cdrom", self.iso));
        [
            vec![field("name", &self.name), field("tags", &self.tag), cd],
            self.hardware.creation(&self.identity()),
        ]
        .concat()
    }

    fn alterations(&self, existing: &Existing, outcome: &mut Outcome) -> Result<Vec<Step>> {
        let Existing { machine, pending, has_lost_iso } = existing;
        let mut found = self.hardware.differences(&self.name, &self.identity(), machine)?;
        outcome.warnings.append(&mut found.warnings);
        let applies_at_once = |name: &str| ["onboot", "startup"].contains(&name) || name.starts_with("scsi");
        let changes = found.settings.iter().map(|(name, value)| if name == "delete" { value } else { name });
        let changes = changes.filter(|name| machine.is_running && !applies_at_once(name));
        let cards = found.cards.iter().map(|(slot, _)| slot);
        let mut waiting: Vec<_> = pending.iter().chain(changes).chain(cards).cloned().collect();
        waiting.sort();
        waiting.dedup();

        let shuts_down = self.restart && machine.is_running && !waiting.is_empty();
        if self.restart {
            found.settings.append(&mut found.cards);
        } else if !waiting.is_empty() {
            let card =
                if found.cards.is_empty() { "" } else { "; until then its network card is not as declared" };
            outcome.warnings.push(format!("{} needs a restart for {}{card}", self.name, waiting.join(", ")));
            outcome.set("needs_restart", waiting);
        }
        found.settings.extend(has_lost_iso.then(|| field(CD_DRIVE, NO_CD)));
        let mut steps = Vec::from_iter(shuts_down.then_some(Step::ShutDown));
        steps.extend((!found.settings.is_empty()).then_some(Step::Set(found.settings)));
        steps.extend(found.growth.into_iter().map(|(slot, gib)| Step::Grow { slot, gib }));
        steps.extend((shuts_down || !machine.is_running).then_some(Step::Start));
        Ok(steps)
    }

    async fn take(&self, step: Step, client: &Client, machines: &str, id: u32) -> Result<()> {
        let awaited = match step {
            Step::ShutDown => Some("stopped"),
            Step::Start => Some("running"),
            _ => None,
        };
        let (verb, method, path, fields) = match step {
            Step::Create(mut fields) => {
                fields.push(field("vmid", id));
                ("create", Method::POST, machines.to_owned(), fields)
            }
            Step::Set(fields) => ("alter", Method::POST, format!("{machines}/{id}/config"), fields),
            Step::Grow { slot, gib } => {
                let fields = vec![field("disk", slot), field("size", format!("{gib}G"))];
                ("grow a disk of", Method::PUT, format!("{machines}/{id}/resize"), fields)
            }
            Step::ShutDown => {
                let fields = vec![field("timeout", self.shutdown_timeout)];
                ("shut down", Method::POST, format!("{machines}/{id}/status/shutdown"), fields)
            }
            Step::Start => ("start", Method::POST, format!("{machines}/{id}/status/start"), Vec::new()),
        };
        let form: Vec<_> = fields.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let done = async {
            client.change(method, &path, &form).await?;
            let Some(status) = awaited else { return Ok(()) };
            // For a VM under HA, the task only queues the request.
            let path = format!("{machines}/{id}/status/current");
            let look = || async { Ok((client.get(&path).await?["status"] == status).then_some(())) };
            let limit = self.shutdown_timeout.max(60);
            let reached = Deadline::after(seconds(limit)).poll(look).await?;
            reached.ok_or_else(|| Error::failed(format!("it is not {status} after {limit} s")))
        };
        done.await.map_err(|error| error.context(format!("cannot {verb} {} (VM {id})", self.name)))
    }

    fn diff(&self, existing: Option<&Machine>, steps: &[Step]) -> Diff {
        let (mut before, mut after) = (Map::new(), Map::new());
        for step in steps {
            let fields = match step {
                Step::Create(fields) | Step::Set(fields) => fields.clone(),
                Step::Grow { slot, gib } => vec![field(slot, format!("size={gib}G"))],
                Step::ShutDown => vec![field("restart", "yes")],
                Step::Start => vec![field("status", "running")],
            };
            for (name, value) in fields {
                if let Some(old) = existing.and_then(|machine| machine.settings.get(&name)) {
                    before.insert(&name, old);
                }
                after.insert(name, value);
            }
        }
        Diff::new(&self.name, before, after)
    }
}
