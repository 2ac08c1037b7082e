//! Every native module, and how a name in a playbook finds one.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Module;

/// Each folder of modules keeps its own list.
#[rustfmt::skip]
const FOLDERS: &[&[&Module]] = &[
    super::commands::MODULES,
    super::control::MODULES,
    super::files::MODULES,
    super::jobs::MODULES,
    super::packages::MODULES,
    super::system::MODULES,
    super::kubernetes::MODULES,
    super::talos::MODULES,
    super::proxmox::MODULES,
];

pub fn all() -> impl Iterator<Item = &'static Module> {
    FOLDERS.iter().copied().flatten().copied()
}

pub fn short_name(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

pub fn full_name(name: &str) -> Option<&'static str> {
    find(name).map(|module| module.name)
}

/// Finds a module by its full name or, unless it is one of rplay's own, by its short name.
pub fn find(name: &str) -> Option<&'static Module> {
    static BY_NAME: LazyLock<HashMap<&str, &Module>> = LazyLock::new(|| {
        let mut by_name = HashMap::new();
        for module in all() {
            for &name in module.aliases.iter().chain([&module.name]) {
                by_name.insert(name, module);
                if !name.starts_with("rplay.") {
                    by_name.insert(short_name(name), module);
                }
            }
        }
        by_name
    });
    // Ansible routes these two prefixes to modules that have since moved to collections.
    let routed = name.strip_prefix("ansible.legacy.").or_else(|| name.strip_prefix("ansible.builtin."));
    BY_NAME.get(routed.unwrap_or(name)).copied()
}
