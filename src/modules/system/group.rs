//! `group`: a group of users.

use super::accounts::{self, Options, program};
use super::steps::{Presence, Step, decision};
use crate::error::{Error, Result};
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::value::map;

pub const MODULE: Module =
    Module::resource::<Group>("ansible.builtin.group", "Adds, renumbers or removes a group", Place::Host)
        .rehearsable();

arguments! {
    struct Group {
        /// The group.
        name: String,
        /// Whether it exists.
        state: Presence = default("present"),
        /// Its number.
        gid: Option<u32>,
        /// Gives a new group a number from the system's range.
        system: bool = default("false"),
        /// Allows a `gid` that another group has.
        non_unique: bool = default("false"),
        /// Removes the group even if it is a user's primary one.
        force: bool = default("false"),
        /// Looks only in /etc/group, not in a directory such as LDAP, and makes changes with libuser's programs.
        local: bool = default("false"),
        /// The lowest number for a new group.
        gid_min: Option<u32>,
        /// The highest number for a new group.
        gid_max: Option<u32>,
    }
}

impl Resource for Group {
    /// The group's number, if it exists.
    type Observed = Option<u32>;
    type Plan = Vec<Step>;

    async fn observe(&self, context: &Context) -> Result<Option<u32>> {
        accounts::check_account_name("a group", &self.name)?;
        let groups = accounts::groups(&context.observer, &[&self.name], self.local).await?;
        // libuser does not check this itself.
        let holder = groups.iter().find(|group| Some(group.gid) == self.gid && group.name != self.name);
        if let Some(holder) = holder.filter(|_| self.local && self.state == Presence::Present) {
            return Err(Error::failed(format!(
                "GID '{}' already exists with group '{}'",
                holder.gid, holder.name
            )));
        }
        Ok(groups.iter().find(|group| group.name == self.name).map(|group| group.gid))
    }

    fn decide(&self, current: Option<u32>) -> Result<Decision<Vec<Step>>> {
        if self.non_unique && self.gid.is_none() {
            return Err(Error::failed("'non_unique' needs 'gid'"));
        }
        if self.local && (self.force || self.gid_min.is_some() || self.gid_max.is_some()) {
            return Err(Error::failed("'force', 'gid_min' and 'gid_max' can not be used with 'local'"));
        }
        let mut outcome =
            Outcome::ok().with_fields(map! { "name" => &self.name, "state" => self.state.as_str() });
        let number = Options::default().value("-g", self.gid).flag("-o", self.non_unique);
        let step = match (self.state, current) {
            (Presence::Absent, None) => None,
            (Presence::Absent, Some(_)) => Some(
                Options::default().flag("-f", self.force).run(&program("groupdel", self.local), &self.name),
            ),
            (Presence::Present, None) => Some(
                number
                    .flag("-r", self.system)
                    .value("-K", self.gid_min.map(|gid| format!("GID_MIN={gid}")))
                    .value("-K", self.gid_max.map(|gid| format!("GID_MAX={gid}")))
                    .run(&program("groupadd", self.local), &self.name),
            ),
            (Presence::Present, Some(gid)) => {
                outcome.fields.extend(map! { "gid" => gid, "system" => self.system });
                self.gid
                    .is_some_and(|wanted| wanted != gid)
                    .then(|| number.run(&program("groupmod", self.local), &self.name))
            }
        };
        Ok(decision(Vec::from_iter(step), outcome))
    }

    async fn apply(&self, steps: Vec<Step>, call: &Call, outcome: &mut Outcome) -> Result<()> {
        accounts::change(steps, call, outcome).await?;
        if let Some(gid) = self.observe(call).await? {
            outcome.fields.extend(map! { "gid" => gid, "system" => self.system });
        }
        Ok(())
    }
}
