//! Settings that would change what Ansible does, and that rplay cannot honour.
//!
//! Those that only tune Ansible's own machinery, such as `pipelining`, need no entry.

use super::settings::PLACES;
use super::{Sources, types};
use crate::error::{Error, Result};
use crate::value::Value;

struct Unsupported {
    places: &'static [&'static str],
    /// The values, or the list items, that ask for what rplay does anyway.
    harmless: &'static [&'static str],
    /// What rplay does instead.
    instead: &'static str,
}

const fn setting(
    places: &'static [&'static str],
    harmless: &'static [&'static str],
    instead: &'static str,
) -> Unsupported {
    Unsupported { places, harmless, instead }
}

/// A run would do something else to the hosts than the user expects.
const ERRORS: &[Unsupported] = &[
    setting(
        &["ANSIBLE_PRECEDENCE", "defaults.precedence"],
        &[],
        "group variables have Ansible's usual order",
    ),
    setting(
        &["ANSIBLE_PLAYBOOK_VARS_ROOT", "defaults.playbook_vars_root"],
        &["top"],
        "group_vars and host_vars are read beside the playbook that holds the play",
    ),
    setting(
        &["ANSIBLE_YAML_FILENAME_EXT", "defaults.yaml_valid_extensions"],
        &[".yml", ".yaml", ".json"],
        "YAML files end in .yml, .yaml or .json",
    ),
    setting(
        &["ANSIBLE_RUN_VARS_PLUGINS", "defaults.run_vars_plugins"],
        &["demand"],
        "group_vars and host_vars are read when a task needs them",
    ),
    setting(
        &["ANSIBLE_VARS_PLUGIN_STAGE", "vars_host_group_vars.stage"],
        &["all", "task"],
        "group_vars and host_vars are read when a task needs them",
    ),
    setting(
        &["ANSIBLE_ALLOW_EMBEDDED_TEMPLATES", "defaults.allow_embedded_templates"],
        &["true"],
        "a template in a string inside a condition or a lookup is rendered",
    ),
    setting(&["defaults.plugin_filters_cfg"], &[], "no module is ruled out"),
    setting(
        &["ANSIBLE_PYTHON_MODULE_RLIMIT_NOFILE", "defaults.python_module_rlimit_nofile"],
        &["0"],
        "commands have the login's limit on open files",
    ),
    setting(
        &["inventory_plugin_yaml.yaml_valid_extensions", "ANSIBLE_INVENTORY_PLUGIN_EXTS"],
        &[".yml", ".yaml", ".json"],
        "YAML inventories end in .yml, .yaml or .json",
    ),
];

/// A run would show or keep less than the user expects, or fail where they can see it.
const WARNINGS: &[Unsupported] = &[
    setting(
        &["ANSIBLE_RETRY_FILES_ENABLED", "defaults.retry_files_enabled"],
        &["false"],
        "no .retry file is written",
    ),
    setting(
        &["ANSIBLE_JINJA2_EXTENSIONS", "defaults.jinja2_extensions"],
        &["jinja2.ext.loopcontrols"],
        "Jinja extensions are not loaded",
    ),
    setting(
        &["ANSIBLE_INVALID_TASK_ATTRIBUTE_FAILED", "defaults.invalid_task_attribute_failed"],
        &["true"],
        "an unknown keyword is always an error",
    ),
    setting(
        &["ANSIBLE_SSH_RETRIES", "ssh_connection.retries", "connection.retries"],
        &["0"],
        "a connection is tried once",
    ),
    setting(
        &["ANSIBLE_KEEP_REMOTE_FILES", "defaults.keep_remote_files"],
        &["false"],
        "scratch files are always removed",
    ),
    setting(&["ANSIBLE_PRIVATE_KEY"], &[], "use ssh-agent or private_key_file"),
];

pub fn check(sources: &mut Sources) -> Result<()> {
    if let Some(error) = ERRORS.iter().find_map(|setting| setting.complaint(sources)) {
        return Err(error);
    }
    let mut warnings: Vec<_> = WARNINGS.iter().filter_map(|setting| setting.complaint(sources)).collect();
    warnings.extend(misplaced(sources).chain(with_comments(sources)));
    sources.warnings.extend(warnings);
    Ok(())
}

impl Unsupported {
    fn complaint(&self, sources: &Sources) -> Option<Error> {
        let written = sources.find(self.places)?;
        let is_harmless = |item: &str| {
            let flag = Value::from(item).to_flag().map(|flag| flag.to_string());
            self.harmless.iter().any(|harmless| *harmless == item || Some(*harmless) == flag.as_deref())
        };
        (!types::split_list(written.text).all(is_harmless)).then(|| {
            Error::usage(format!("rplay does not support the setting {}: {}", written.name, self.instead))
                .at(written.position)
        })
    }
}

/// As in Ansible, a `#` after a value starts no comment.
fn with_comments(sources: &Sources) -> impl Iterator<Item = Error> {
    let is_suspect = |place: &str, text: &str| {
        let before = text.split_once(" # ").map(|(before, _)| Value::from(before));
        before.is_some_and(|before| before.to_flag().is_none())
            && PLACES.contains(&place)
            && !place.ends_with("ansible_managed")
    };
    sources.entries.iter().filter(move |(place, (text, _))| is_suspect(place, text)).map(
        |(_, (_, position))| {
            Error::usage("this value includes the # and what follows it")
                .at(position)
                .with_hint("start the comment with ;")
        },
    )
}

/// Ansible ignores a key in the wrong section, so rplay must too; but the user meant something by it.
fn misplaced(sources: &Sources) -> impl Iterator<Item = Error> {
    const USUAL_SECTIONS: [&str; 4] = ["defaults", "default", "privilege_escalation", "ssh_connection"];
    sources.entries.iter().filter(|(place, _)| !PLACES.contains(&place.as_str())).filter_map(
        |(place, entry)| {
            let (section, key) =
                place.rsplit_once('.').filter(|(section, _)| USUAL_SECTIONS.contains(section))?;
            let mut homes = PLACES.iter().filter_map(|known| known.rsplit_once('.'));
            let (home, _) = homes.rfind(|(home, known)| *known == key && USUAL_SECTIONS.contains(home))?;
            Some(
                Error::usage(format!("{key} has no effect under [{section}]; it belongs under [{home}]"))
                    .at(&entry.1),
            )
        },
    )
}
