//! Whether `add_host` and `group_by` change the inventory, which depends on the earlier items of their loop too.

use crate::inventory::Inventory;
use crate::modules::Effect;

/// What one task on one host has added so far.
#[derive(Default)]
pub struct Additions {
    /// A copy of the inventory with the added hosts.
    draft: Option<Inventory>,
    /// Each group joined, with a parent. Every host runs `group_by`, so it does without a copy.
    links: Vec<(String, String)>,
}

impl Additions {
    /// Notes the effect. One that the inventory refuses is left for the coordinator to report.
    pub(super) fn is_new(&mut self, effect: &Effect, host: &str, inventory: &Inventory) -> bool {
        match effect {
            Effect::AddHost { name, groups, vars } => {
                let draft = self.draft.get_or_insert_with(|| inventory.clone());
                draft.add_host(name, groups, vars.clone()).unwrap_or(true)
            }
            Effect::JoinGroup { group, parents } => {
                let is_member = group == "all"
                    || self.links.iter().any(|(joined, _)| joined == group)
                    || inventory.group_names(host).contains(group);
                let links: Vec<_> = parents.iter().map(|parent| (group.clone(), parent.clone())).collect();
                let is_linked = |link: &(String, String)| {
                    self.links.contains(link)
                        || inventory
                            .children(&link.1)
                            .is_some_and(|(groups, _)| groups.contains(&group.as_str()))
                };
                let is_new = !is_member || !links.iter().all(is_linked);
                self.links.extend(links);
                is_new
            }
            _ => false,
        }
    }
}
