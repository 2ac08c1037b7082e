//! `rplay doctor`: a dry run of the site's own `playbooks/doctor.yml`, shown as a list of checks.

use std::path::Path;
use std::sync::Arc;

use super::vault_flags::VaultFlags;
use crate::config::Config;
use crate::engine::{Events, Options, Runner};
use crate::error::{Error, Result};
use crate::report::Checklist;
use crate::vars::extra_vars;

const PLAYBOOK: &str = "playbooks/doctor.yml";

/// Checks the site in this folder, and changes nothing.
#[derive(clap::Parser)]
pub struct Arguments {
    /// Also check the Proxmox hosts of this inventory
    #[arg(short, long)]
    inventory: Vec<String>,
    /// Variables, as key=value, YAML, JSON or @FILE
    #[arg(short, long, value_name = "VARS")]
    extra_vars: Vec<String>,
    #[command(flatten)]
    vault: VaultFlags,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    if !Path::new(PLAYBOOK).is_file() {
        return Err(Error::failed(format!("this folder has no {PLAYBOOK}"))
            .with_hint("run this in a site; 'rplay init DIR' writes one"));
    }
    let mut config = Config::load()?;
    super::playbook_flags::use_inventory(&mut config, &arguments.inventory);
    let loader = Arc::new(arguments.vault.loader(&config)?);
    let extra = extra_vars(&arguments.extra_vars, &loader, config.hash_behaviour)?;
    let checklist = Arc::new(Checklist::new(&config));
    let reporter = checklist.clone();
    let events = Events::new(move |event| reporter.report(event), loader.clone(), true);
    let mut runner =
        Runner::new(config, loader, extra, Options { check_mode: true, ..Options::default() }, events)?;
    let playbook = runner.load(Path::new(PLAYBOOK))?;
    let verdict = runner.run(&[playbook]).await;
    runner.disconnect().await;
    verdict?;
    match checklist.problems() {
        0 => Ok(()),
        1 => Err(Error::failed("found 1 problem")),
        count => Err(Error::failed(format!("found {count} problems"))),
    }
}
