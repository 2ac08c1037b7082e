//! Finds a machine by its tag and its own settings.
//!
//! The cluster's list has tags and locks as they are now, but names from statistics: those lag by seconds, call
//! a machine that is being created `VM 103`, and vanish when its node is down.

use serde_json::Value as Json;

use super::Client;
use super::machine::{Machine, Settings, machine_path};
use crate::error::{Error, Result};
use crate::waiting::Deadline;

/// Under these locks a machine has neither its name nor its tags yet.
const UNFINISHED: [&str; 2] = ["create", "clone"];

/// A guest in the cluster's list.
pub struct Listed {
    pub id: u32,
    pub node: String,
    pub name: Option<String>,
    tags: String,
    lock: Option<String>,
    is_container: bool,
    is_reachable: bool,
}

pub enum Found {
    Own(Machine),
    /// Only this machine has the name, and it lacks the tag.
    Namesake(u32),
    Nothing,
}

enum Search {
    Done(Found),
    /// This machine may turn out to be the one.
    Unfinished(u32),
}

impl Listed {
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.split([';', ',', ' ']).any(|it| it.eq_ignore_ascii_case(tag))
    }

    fn may_be_called(&self, name: &str) -> bool {
        self.name.as_deref().is_none_or(|listed| listed == name)
    }
}

impl Client {
    pub async fn guests(&self) -> Result<Vec<Listed>> {
        let (guests, nodes) = tokio::try_join!(self.list("/cluster/resources?type=vm"), self.list("/nodes"))?;
        let listed = |guest: &Json| {
            let text = |field: &str| guest[field].as_str().map(str::to_owned);
            let id = guest["vmid"].as_u64()?.try_into().ok()?;
            Some(Listed {
                id,
                node: text("node")?,
                name: text("name").filter(|name| *name != format!("VM {id}")),
                tags: text("tags").unwrap_or_default(),
                lock: text("lock"),
                is_container: guest["type"] == "lxc",
                is_reachable: !nodes
                    .iter()
                    .any(|it| it["node"] == guest["node"] && it["status"] == "offline"),
            })
        };
        let guests: Option<_> = guests.iter().map(listed).collect();
        guests.ok_or_else(|| Error::failed("the API lists a guest without an id or a node"))
    }

    /// The machine called `name` that carries `tag`. If only others have that name, this is an error.
    pub async fn find_machine(&self, name: &str, tag: &str) -> Result<Option<Machine>> {
        match self.look_for(name, tag).await? {
            Found::Own(machine) => Ok(Some(machine)),
            Found::Namesake(id) => Err(Error::failed(format!(
                "VM {id} is called {name} but lacks the tag {tag}, so rplay did not create it and leaves it alone"
            ))
            .with_hint("rename one of the two, or add the tag to hand the VM over")),
            Found::Nothing => Ok(None),
        }
    }

    pub async fn look_for(&self, name: &str, tag: &str) -> Result<Found> {
        let deadline = Deadline::after(self.task_timeout);
        loop {
            match self.search(&self.guests().await?, name, tag).await? {
                Search::Done(found) => return Ok(found),
                Search::Unfinished(id) if deadline.has_passed() => {
                    let problem = format!("cannot tell whether VM {id} is {name}: it is still being created");
                    return Err(still_locked(problem, id, deadline));
                }
                Search::Unfinished(_) => deadline.pause().await,
            }
        }
    }

    /// Waits out a backup, snapshot or migration, during which Proxmox refuses changes. The machine may have moved.
    pub async fn find_unlocked(&self, name: &str, tag: &str) -> Result<Option<Machine>> {
        self.find_once_free(name, tag, None).await
    }

    /// A hibernated machine keeps its lock for good, and can be started or deleted all the same.
    pub async fn find_idle(&self, name: &str, tag: &str) -> Result<Option<Machine>> {
        self.find_once_free(name, tag, Some("suspended")).await
    }

    async fn find_once_free(&self, name: &str, tag: &str, harmless: Option<&str>) -> Result<Option<Machine>> {
        let deadline = Deadline::after(self.task_timeout);
        loop {
            let machine = self.find_machine(name, tag).await?;
            let lock = machine.as_ref().and_then(|it| Some((it.id, it.settings.get("lock")?)));
            match lock.filter(|(_, lock)| Some(lock.as_str()) != harmless) {
                None => return Ok(machine),
                Some((id, lock)) if deadline.has_passed() => {
                    return Err(still_locked(format!("{name} (VM {id}) is locked for {lock}"), id, deadline));
                }
                Some(_) => deadline.pause().await,
            }
        }
    }

    async fn search(&self, guests: &[Listed], name: &str, tag: &str) -> Result<Search> {
        let (tagged, others): (Vec<_>, Vec<_>) =
            guests.iter().filter(|guest| !guest.is_container).partition(|guest| guest.has_tag(tag));
        let (likely, renamed): (Vec<_>, Vec<_>) = tagged.into_iter().partition(|it| it.may_be_called(name));
        let mut ours = self.those_called(name, &likely).await?;
        if ours.is_empty() {
            ours = self.those_called(name, &renamed).await?;
        }
        if let [first, second, ..] = &ours[..] {
            let problem = format!("VMs {} and {} are both {name} with the tag {tag}", first.id, second.id);
            return Err(Error::failed(problem).with_hint("rename the copy, or remove its tag"));
        }
        if let Some(mut machine) = ours.pop() {
            if machine.settings.get("lock").is_some_and(|lock| UNFINISHED.contains(&lock.as_str())) {
                return Ok(Search::Unfinished(machine.id));
            }
            machine.is_running =
                self.get(&format!("{}/status/current", machine.path())).await?["status"] == "running";
            return Ok(Search::Done(Found::Own(machine)));
        }
        if let Some(Listed { id, node, .. }) = likely.iter().find(|guest| !guest.is_reachable) {
            return Err(Error::failed(format!("VM {id} may be {name}, and its node {node} is offline"))
                .with_hint("start that node, or move the VM to another"));
        }
        let is_unfinished =
            |guest: &&&Listed| guest.lock.as_deref().is_some_and(|lock| UNFINISHED.contains(&lock));
        if let Some(guest) = others.iter().filter(is_unfinished).find(|guest| guest.is_reachable) {
            return Ok(Search::Unfinished(guest.id));
        }
        let namesakes: Vec<_> = others.into_iter().filter(|guest| guest.may_be_called(name)).collect();
        let namesakes = self.those_called(name, &namesakes).await?;
        Ok(Search::Done(namesakes.first().map_or(Found::Nothing, |machine| Found::Namesake(machine.id))))
    }

    async fn those_called(&self, name: &str, guests: &[&Listed]) -> Result<Vec<Machine>> {
        let mut machines = Vec::new();
        for Listed { id, node, .. } in guests.iter().filter(|guest| guest.is_reachable) {
            let settings = self.get(&format!("{}/config", machine_path(node, *id))).await;
            let settings = Settings(
                settings.map_err(|it| it.context(format!("cannot tell whether VM {id} is {name}")))?,
            );
            if settings.get("name").as_deref() == Some(name) {
                machines.push(Machine { id: *id, node: node.clone(), settings, is_running: false });
            }
        }
        Ok(machines)
    }
}

fn still_locked(problem: String, id: u32, deadline: Deadline) -> Error {
    Error::failed(format!("{problem} after {} s", deadline.seconds()))
        .with_hint(format!("if no task is at work on it, run `qm unlock {id}` on its node"))
}
