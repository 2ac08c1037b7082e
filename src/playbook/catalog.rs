//! Tells a misspelt module, which stops the run before it starts, from one that rplay merely lacks.

use crate::error::did_you_mean;

/// The short names that Ansible 12 resolves without a `collections` keyword.
const ANSIBLE_MODULES: &str = include_str!("ansible_modules.txt");

/// The native modules, which live in a layer above this one.
#[derive(Clone, Copy)]
pub struct Catalog {
    /// The full name of the native module that a playbook's name stands for.
    pub full_name: fn(&str) -> Option<&'static str>,
    pub full_names: fn() -> Vec<&'static str>,
}

impl Catalog {
    /// Whether `name` could be a real module, on a machine with the right collections.
    pub(super) fn may_exist(&self, name: &str, searches_collections: bool) -> bool {
        let short = name.strip_prefix("ansible.builtin.").or_else(|| name.strip_prefix("ansible.legacy."));
        if short.is_none() && name.contains('.') {
            return !name.starts_with("rplay.") && name.split('.').count() >= 3;
        }
        let short = short.unwrap_or(name);
        (searches_collections && short == name)
            || ANSIBLE_MODULES.split_whitespace().any(|known| known == short)
    }

    pub(super) fn suggest(&self, name: &str) -> Option<String> {
        let full = (self.full_names)();
        let short =
            full.iter().filter(|name| !name.starts_with("rplay.")).filter_map(|name| name.rsplit('.').next());
        did_you_mean(name, short.chain(full.iter().copied()).chain(super::action::STATEMENTS))
    }
}
