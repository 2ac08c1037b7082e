//! The settings that each become method has for itself, such as `[sudo_become_plugin] flags`.

use std::collections::BTreeMap;

use super::Sources;

/// An option's name in variables, its name in ansible.cfg, and the setting for all methods.
const OPTIONS: [(&str, &str, Option<&str>); 5] = [
    ("user", "user", Some("ANSIBLE_BECOME_USER")),
    ("exe", "executable", Some("ANSIBLE_BECOME_EXE")),
    ("flags", "flags", Some("ANSIBLE_BECOME_FLAGS")),
    ("pass", "password", Some("ANSIBLE_BECOME_PASS")),
    ("chdir", "chdir", None),
];

#[derive(Clone, Debug, Default)]
pub struct BecomeMethods(BTreeMap<(&'static str, &'static str), String>);

impl BecomeMethods {
    pub(super) fn read(sources: &Sources) -> Self {
        let mut found = BTreeMap::new();
        for method in ["sudo", "su", "doas"] {
            for (option, key, general) in OPTIONS {
                let variable = format!("ANSIBLE_{method}_{option}").to_uppercase();
                let key = format!("{method}_become_plugin.{key}");
                let places: Vec<&str> =
                    [Some(&*variable), general, Some(&key)].into_iter().flatten().collect();
                found
                    .extend(sources.find(&places).map(|written| ((method, option), written.text.to_owned())));
            }
        }
        Self(found)
    }

    /// `option` is `user`, `exe`, `flags`, `pass` or `chdir`. It wins over `[privilege_escalation]`.
    pub fn get(&self, method: &'static str, option: &'static str) -> Option<String> {
        self.0.get(&(method, option)).cloned()
    }

    /// For a flag on the command line, which wins over these.
    pub fn forget(&mut self, option: &str) {
        self.0.retain(|(_, name), _| *name != option);
    }
}
