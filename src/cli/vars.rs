//! `rplay vars`: a host's variables, where each was set, and what it overrode.

use std::path::PathBuf;
use std::sync::Arc;

use super::vault_flags::VaultFlags;
use crate::config::Config;
use crate::engine::{Events, Options, Runner};
use crate::error::{Error, Result, did_you_mean};
use crate::python::json;
use crate::report::{Console, Plain};
use crate::secrets::masker;
use crate::value::Value;
use crate::vars::{Definition, extra_vars};

/// Shows a host's variables, the file and line that set each, and what it overrode.
#[derive(clap::Parser)]
pub struct Arguments {
    host: String,
    /// One variable; all of them if left out
    name: Option<String>,
    /// An inventory file, folder or script, or a list of hosts with a comma in it
    #[arg(short, long)]
    inventory: Vec<String>,
    /// Variables, as key=value, YAML, JSON or @FILE
    #[arg(short, long, value_name = "VARS")]
    extra_vars: Vec<String>,
    /// Include the variables and roles of this playbook's plays on the host
    #[arg(short, long, value_name = "FILE")]
    playbook: Option<PathBuf>,
    /// Do not mask known secrets
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    vault: VaultFlags,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut config = Config::load()?;
    super::playbook_flags::use_inventory(&mut config, &arguments.inventory);
    let loader = Arc::new(arguments.vault.loader(&config)?);
    let extra = extra_vars(&arguments.extra_vars, &loader, config.hash_behaviour)?;
    let plain = Plain::new(&config);
    let events = Events::new(move |event| plain.report(event), !arguments.show_secrets);
    let mut runner = Runner::new(config, loader.clone(), extra, Options::default(), events.clone())?;
    let mut lines = Vec::new();
    let mut known = Vec::new();
    for view in runner.views_of(&arguments.host, arguments.playbook.as_deref())? {
        known.extend(view.variables.defined_names());
        let mut names = view.variables.defined_names();
        names.retain(|name| arguments.name.as_ref().is_none_or(|wanted| wanted == name));
        lines.extend(
            view.play.iter().filter(|_| !names.is_empty()).map(|play| format!("# In the play '{play}'")),
        );
        for name in names {
            let value = view.resolve(&name);
            if ["pass", "password"]
                .iter()
                .any(|suffix| name.starts_with("ansible_") && name.ends_with(suffix))
            {
                view.variables
                    .definitions(&name)
                    .iter()
                    .map(|definition| &definition.value)
                    .chain(&value)
                    .for_each(|secret| masker().add_value(secret));
            }
            lines.extend(describe(&name, value, &view.variables.definitions(&name)));
        }
    }
    events.flush_warnings();
    if let Some(name) = arguments.name.as_ref().filter(|_| lines.is_empty()) {
        let hint = did_you_mean(name, known)
            .unwrap_or_else(|| "--playbook adds the variables of plays and roles".to_owned());
        return Err(Error::failed(format!("nothing sets '{name}' for {}", arguments.host)).with_hint(hint));
    }
    let text = lines.join("\n");
    Console::print(&if arguments.show_secrets { text.as_str().into() } else { masker().mask(&text) });
    Ok(())
}

/// `definitions` run from the strongest to the weakest.
fn describe(name: &str, value: Result<Value>, definitions: &[Definition]) -> Vec<String> {
    let mut lines = vec![match &value {
        Ok(value) => format!("{name} = {}", shown(value)),
        Err(error) => format!("{name} has no value yet: {error}"),
    }];
    for (index, definition) in definitions.iter().enumerate() {
        let place = definition
            .position
            .as_ref()
            .map_or_else(|| "by the inventory".to_owned(), |position| format!("at {position}"));
        let is_secret = definition.position.as_ref().is_some_and(|position| position.source_line().is_none());
        let written = if is_secret && index > 0 { "a value".to_owned() } else { shown(&definition.value) };
        lines.push(match index {
            0 if value.as_ref().is_ok_and(|value| *value == definition.value) => format!("  set {place}"),
            0 => format!("  set {place} to {written}"),
            _ => format!("  overrides {written}, set {place}"),
        });
    }
    lines
}

fn shown(value: &Value) -> String {
    if matches!(value, Value::Vault(_)) {
        "an encrypted value".to_owned()
    } else {
        json::dumps(value, None, false, false)
    }
}
