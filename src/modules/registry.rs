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

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::modules::{Conduct, Place};

    #[test]
    fn declarations_agree_with_each_other() {
        for module in all() {
            let name = module.name;
            assert!(!module.is_derived || module.place == Place::Engine, "{name}");
            assert!(module.place != Place::Engine || module.conduct == Conduct::Reads, "{name}");
            assert!(
                !module.is_rehearsable
                    || (module.place == Place::Host && module.conduct != Conduct::Unrepeatable),
                "{name}"
            );
            assert!(!name.starts_with("rplay.") || module.place == Place::Controller, "{name}");
        }
    }

    /// A resource passes the gate by construction, and so do the clients for hosts, Kubernetes, Helm, Talos and
    /// Proxmox. An action that writes by other means must call it itself.
    #[test]
    fn every_action_that_writes_by_itself_passes_the_gate() {
        let own_means = [
            "_atomically(",
            "fs::write(",
            "fs::create_dir",
            "fs::remove_",
            ".replace(path)",
            ".download(&src",
            "client.send(",
        ];
        let mut sources = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("src/modules")];
        let mut unseen: Vec<_> = all().map(|module| format!("\"{}\"", module.name)).collect();
        while let Some(path) = sources.pop() {
            let Ok(source) = std::fs::read_to_string(&path) else {
                sources.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
                continue;
            };
            let code = source.split("#[cfg(test)]").next().unwrap();
            unseen.retain(|name| !code.contains(name));
            let writes =
                code.contains("Module::action::") && own_means.iter().any(|means| code.contains(means));
            assert!(!writes || code.contains("gate::pass()"), "{}", path.display());
        }
        assert_eq!(unseen, [""; 0]);
    }
}
