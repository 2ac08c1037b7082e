//! `rplay inventory`, the twin of `ansible-inventory`.

mod toml;
mod views;

use std::path::PathBuf;

use clap::{ArgAction, ArgGroup, Parser};

use super::streams;
use super::vault_flags::VaultFlags;
use crate::bridge::Bridge;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::inventory::Inventory;
use crate::python::json;
use crate::secrets::Loader;
use crate::value::{Map, Value, map};
use crate::vars::extra_vars;
use crate::warnings::take_warnings;
use crate::warnings::warn;
use crate::yaml::{self, Style};

use views::Views;

/// Show the hosts, groups and variables of an inventory
#[derive(Parser, Debug)]
#[command(version, infer_long_args = true, group = ArgGroup::new("action").required(true))]
pub struct Arguments {
    /// The group that --graph starts from
    #[arg(default_value = "all")]
    group: String,

    /// Show every host and group, in the form of an inventory script's answer
    #[arg(long, group = "action")]
    list: bool,

    /// Show the variables of one host
    #[arg(long, group = "action")]
    host: Option<String>,

    /// Show the groups as a tree
    #[arg(long, group = "action")]
    graph: bool,

    /// An inventory file, folder or script, or a comma-separated list of hosts
    #[arg(short, long, alias = "inventory-file", value_name = "SOURCE")]
    inventory: Vec<String>,

    /// Only the hosts that match this pattern, with --list
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,

    /// Variables as NAME=VALUE, as YAML or JSON, or from @FILE
    #[arg(short, long, value_name = "VARS")]
    extra_vars: Vec<String>,

    /// Also read the group_vars and host_vars in this folder
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<PathBuf>,

    /// Write YAML instead of JSON
    #[arg(short, long, conflicts_with = "toml")]
    yaml: bool,

    /// Write TOML instead of JSON
    #[arg(long)]
    toml: bool,

    /// Add variables to --graph
    #[arg(long)]
    vars: bool,

    /// Show each variable on the group or host that sets it
    #[arg(long)]
    export: bool,

    /// Write to a file that only you can read
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// No effect: rplay caches no inventory
    #[arg(long)]
    flush_cache: bool,

    /// Name the settings file and the sources on standard error
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,

    #[command(flatten)]
    vault: VaultFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let config = Config::load()?;
    let loader = arguments.vault.loader(&config)?;
    let text = describe(&arguments, &config, &loader);
    streams::warn(take_warnings(), &config);
    streams::write(arguments.output.as_deref(), text?.as_bytes(), 0o600)
}

fn describe(arguments: &Arguments, config: &Config, loader: &Loader) -> Result<String> {
    let sources = if arguments.inventory.is_empty() { &config.inventory } else { &arguments.inventory };
    if arguments.verbose > 0 {
        let settings = config.path.as_ref().map_or("no ansible.cfg".into(), |path| path.to_string_lossy());
        streams::note(&format!("Using {settings} and reading {}", sources.join(", ")));
    }
    let export = arguments.export || config.inventory_export;
    // Without a playbook, Ansible takes the working folder for the playbook's, unless it exports.
    let named_folder = arguments.playbook_dir.clone().or_else(|| config.playbook_dir.clone());
    let extra = extra_vars(&arguments.extra_vars, loader, config.hash_behaviour)?;
    let bridge = Bridge::new(config.clone().into(), loader.keyring(), extra.clone());
    named_folder.iter().for_each(|folder| bridge.add_playbook_folder(&crate::files::absolute(folder)));
    let mut inventory = Inventory::load(sources, loader, &bridge)?;
    if let Some(folder) = named_folder.or_else(|| (!export).then(|| ".".into())) {
        inventory.add_vars_folder(&crate::files::absolute(&folder))?;
    }
    let views = Views { inventory: &inventory, loader, config, extra, export };
    if arguments.graph {
        return views.graph(&arguments.group, arguments.vars);
    }
    let value = match &arguments.host {
        Some(pattern) => match &inventory.select(pattern)?.hosts[..] {
            [host] => views.host_variables(host)?,
            hosts => {
                return Err(Error::usage(format!(
                    "--host needs one host, and '{pattern}' matches {}",
                    hosts.len()
                )));
            }
        },
        None => {
            let selection = inventory.select_limit(arguments.limit.as_deref().unwrap_or("all"))?;
            for pattern in &selection.unmatched {
                warn(Error::usage(format!("Could not match supplied host pattern, ignoring: {pattern}")));
            }
            let hosts = selection.hosts.iter().map(|host| &**host).collect();
            match (arguments.yaml, arguments.toml) {
                (true, _) => views.nested(&hosts)?,
                (_, true) => views.tables(&hosts)?,
                _ => views.listing(&hosts)?,
            }
        }
    };
    match (arguments.yaml, arguments.toml) {
        (true, _) => {
            Ok(yaml::dump(&value.into(), &Style { sort_keys: true, width: Some(80), ..Style::default() }))
        }
        (_, true) => toml::dump(&value),
        _ => Ok(json::dumps(&for_json(&value.into()), Some(4), true, false) + "\n"),
    }
}

/// Wraps what a reader of this JSON must not take for a template, as an inventory script would.
fn for_json(value: &Value) -> Value {
    match value {
        Value::Vault(ciphertext) => map! { "__ansible_vault" => ciphertext.as_str() }.into(),
        Value::Str(text) if !text.is_trusted() && crate::template::is_template(text) => {
            map! { "__ansible_unsafe" => value }.into()
        }
        Value::List(items) => items.iter().map(for_json).collect(),
        Value::Map(map) => {
            map.iter().map(|(key, value)| (key.json_key(), for_json(value))).collect::<Map>().into()
        }
        other => other.clone(),
    }
}
