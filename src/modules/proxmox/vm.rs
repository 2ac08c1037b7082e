//! `rplay.proxmox.vm`

use reqwest::Method;

use super::api::Api;
use crate::error::{Error, Result};
use crate::modules::arguments::Nested;
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments};
use crate::proxmox::{Client, Machine, segment};
use crate::value::Map;

pub const MODULE: Module = Module::resource::<Vm>(
    "rplay.proxmox.vm",
    "Create and start a Proxmox VM with settings that suit Talos",
    Place::Controller,
);

const GIB: u64 = 1 << 30;

/// Talos needs a recent CPU type and a plain virtio-scsi controller, and has no memory ballooning.
const FOR_TALOS: [(&str, &str); 8] = [
    ("cpu", "host"),
    ("machine", "q35"),
    ("bios", "ovmf"),
    ("ostype", "l26"),
    ("scsihw", "virtio-scsi-pci"),
    ("balloon", "0"),
    ("agent", "1"),
    ("boot", "order=scsi0;ide2"),
];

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
        /// Virtual CPU cores.
        cores: u32 = default("4"),
        /// In MiB.
        memory: u32 = default("8192"),
        /// Sizes in GiB, of scsi0, scsi1 and so on. A disk can be added or grown, and nothing else.
        disks: Vec<u32> = default("64"),
        /// The storage for new disks.
        storage: String = default("local-lvm"),
        /// The bridge of a new VM's network card.
        bridge: String = default("vmbr0"),
        /// That card's VLAN tag.
        vlan: Option<u16>,
        /// That card's address. By default, Proxmox picks one.
        mac: Option<String>,
        /// The volume that a new VM boots while its disk is empty, such as `local:iso/talos.iso`.
        iso: String,
        /// Start the VM when its node boots.
        onboot: bool = default("true"),
    }
}

type Fields = Vec<(String, String)>;

enum Step {
    Create(Fields),
    Set(Fields),
    Grow { slot: String, gib: u32 },
    Start,
}

struct Plan {
    client: Client,
    existing: Option<Machine>,
    steps: Vec<Step>,
}

impl Resource for Vm {
    type Observed = (Client, Option<Machine>);
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<Self::Observed> {
        self.check_arguments()?;
        let client = self.api.connect(context).await?;
        let guests = client.guests().await?;
        let existing = client.find_machine(&guests, &self.name, &self.tag).await?;
        let holder = guests.iter().find(|guest| Some(guest.id) == self.vmid);
        match (&existing, holder, self.vmid) {
            (None, Some(holder), _) => Err(Error::failed(format!(
                "the id {} is in use by {} on {}, which is left alone",
                holder.id,
                holder.name.as_deref().unwrap_or("a guest"),
                holder.node
            ))
            .with_hint(format!("give {} another vmid, or none", self.name))),
            (Some(machine), _, Some(wanted)) if machine.id != wanted => {
                Err(Error::failed(format!("{} exists with the id {}, not {wanted}", self.name, machine.id)))
            }
            _ => Ok((client, existing)),
        }
    }

    fn decide(&self, (client, existing): Self::Observed) -> Result<Decision<Plan>> {
        let mut outcome = Outcome::ok()
            .with("vmid", existing.as_ref().map(|machine| machine.id).or(self.vmid).map(i64::from))
            .with("node", existing.as_ref().map_or(&self.node, |machine| &machine.node));
        let mut steps = match &existing {
            Some(machine) => self.alterations(machine, &mut outcome.warnings)?,
            None => vec![Step::Create(self.creation())],
        };
        if !existing.as_ref().is_some_and(|machine| machine.is_running) {
            steps.push(Step::Start);
        }
        if steps.is_empty() {
            return Ok(Decision::keep(outcome));
        }
        let outcome = outcome.with_diff(self.diff(existing.as_ref(), &steps));
        Ok(Decision::change(Plan { client, existing, steps }, outcome))
    }

    async fn apply(&self, plan: Plan, _: &Call, outcome: &mut Outcome) -> Result<()> {
        let Plan { client, existing, steps } = plan;
        let id = match existing.as_ref().map(|machine| machine.id).or(self.vmid) {
            Some(id) => id,
            None => {
                let free = client.get("/cluster/nextid").await?.to_string();
                free.trim_matches('"').parse().map_err(|_| Error::failed("the API gave no free id"))?
            }
        };
        outcome.set("vmid", i64::from(id));
        let machines =
            format!("/nodes/{}/qemu", segment(existing.as_ref().map_or(&self.node, |it| &it.node)));
        for step in steps {
            let (verb, method, path, fields) = match step {
                Step::Create(mut fields) => {
                    fields.push(field("vmid", id));
                    ("create", Method::POST, machines.clone(), fields)
                }
                Step::Set(fields) => ("alter", Method::POST, format!("{machines}/{id}/config"), fields),
                Step::Grow { slot, gib } => {
                    let fields = vec![field("disk", slot), field("size", format!("{gib}G"))];
                    ("grow a disk of", Method::PUT, format!("{machines}/{id}/resize"), fields)
                }
                Step::Start => ("start", Method::POST, format!("{machines}/{id}/status/start"), Vec::new()),
            };
            let form: Vec<_> = fields.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
            let done = client.change(method, &path, &form).await;
            done.map_err(|error| error.context(format!("cannot {verb} {} (VM {id})", self.name)))?;
        }
        Ok(())
    }
}

fn field(name: &str, value: impl ToString) -> (String, String) {
    (name.to_owned(), value.to_string())
}

impl Vm {
    /// Several of these go into settings of the form `a=1,b=2`, where they must stay one value.
    fn check_arguments(&self) -> Result<()> {
        let words =
            [("tag", &self.tag), ("storage", &self.storage), ("bridge", &self.bridge), ("iso", &self.iso)];
        for (argument, word) in words.into_iter().chain(self.mac.iter().map(|mac| ("mac", mac))) {
            if word.is_empty() || word.contains([',', ';', '=', ' ']) {
                return Err(Error::failed(format!("argument '{argument}': '{word}' is not a single name")));
            }
        }
        if self.disks.is_empty() || self.disks.contains(&0) {
            return Err(Error::failed("argument 'disks': give at least one size, in whole GiB"));
        }
        Ok(())
    }

    fn adjustable(&self) -> Fields {
        vec![field("cores", self.cores), field("memory", self.memory), field("onboot", u8::from(self.onboot))]
    }

    fn slots(&self) -> impl Iterator<Item = (String, u32)> {
        self.disks.iter().enumerate().map(|(place, &gib)| (format!("scsi{place}"), gib))
    }

    fn new_disk(&self, slot: &str, gib: u32) -> (String, String) {
        field(slot, format!("{}:{gib},discard=on", self.storage))
    }

    fn creation(&self) -> Fields {
        let mac = self.mac.as_ref().map(|mac| format!("={mac}")).unwrap_or_default();
        let vlan = self.vlan.map(|vlan| format!(",tag={vlan}")).unwrap_or_default();
        let mut fields = vec![
            field("name", &self.name),
            field("tags", &self.tag),
            field("net0", format!("virtio{mac},bridge={}{vlan}", self.bridge)),
            field("ide2", format!("{},media=cdrom", self.iso)),
            field("efidisk0", format!("{}:1,efitype=4m,pre-enrolled-keys=0", self.storage)),
        ];
        fields.extend(self.adjustable());
        fields.extend(self.slots().map(|(slot, gib)| self.new_disk(&slot, gib)));
        fields.extend(FOR_TALOS.map(|(name, value)| field(name, value)));
        fields
    }

    fn alterations(&self, machine: &Machine, warnings: &mut Vec<String>) -> Result<Vec<Step>> {
        let (name, settings) = (&self.name, &machine.settings);
        let mut fields = self.adjustable();
        fields.retain(|(setting, value)| settings.get(setting).as_deref().unwrap_or("0") != value.as_str());
        if machine.is_running && fields.iter().any(|(setting, _)| setting != "onboot") {
            warnings.push(format!("{name} gets its new cores and memory when Proxmox next starts it"));
        }
        let mut steps = Vec::new();
        for (slot, gib) in self.slots() {
            // Sending a size for a slot that is in use would put an empty disk in its place.
            if settings.get(&slot).is_none() {
                fields.push(self.new_disk(&slot, gib));
                continue;
            }
            let size = settings.disk_bytes(&slot);
            let size = size.ok_or_else(|| Error::failed(format!("{slot} of {name} has no size")))?;
            if size > u64::from(gib) * GIB {
                let has = size.div_ceil(GIB);
                return Err(Error::failed(format!(
                    "{slot} of {name} has {has} GiB, and is never shrunk to {gib}"
                ))
                .with_hint(format!("declare {has} or more")));
            } else if size < u64::from(gib) * GIB {
                steps.push(Step::Grow { slot, gib });
            }
        }
        if !fields.is_empty() {
            steps.insert(0, Step::Set(fields));
        }
        let card = |key: &str| settings.part("net0", key);
        if card("bridge").as_ref() != Some(&self.bridge)
            || card("tag") != self.vlan.map(|vlan| vlan.to_string())
            || self
                .mac
                .as_ref()
                .is_some_and(|mac| !card("virtio").is_some_and(|it| it.eq_ignore_ascii_case(mac)))
        {
            warnings.push(format!("the network card of {name} is not as declared; change it in Proxmox"));
        }
        Ok(steps)
    }

    fn diff(&self, existing: Option<&Machine>, steps: &[Step]) -> Diff {
        let (mut before, mut after) = (Map::new(), Map::new());
        for step in steps {
            let fields = match step {
                Step::Create(fields) | Step::Set(fields) => fields.clone(),
                Step::Grow { slot, gib } => vec![field(slot, format!("size={gib}G"))],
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
