//! `rplay doctor`: a dry run of the site's own `playbooks/doctor.yml`, shown as a list of checks.
//! Given playbooks, it says instead whether rplay can run them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::init::{self, Shipped};
use super::vault_flags::VaultFlags;
use crate::config::Config;
use crate::engine::{Event, Events, Options, Runner, Standing};
use crate::error::{Error, Result};
use crate::report::{Checklist, Console, Plain, print_findings};
use crate::secrets::masker;
use crate::vars::extra_vars;

const PLAYBOOK: &str = "playbooks/doctor.yml";

/// Checks the site in this folder, or whether playbooks will run. Changes nothing.
#[derive(clap::Parser)]
pub struct Arguments {
    /// Say what is native, bridged or missing in these, without touching a host
    #[arg(value_name = "PLAYBOOK")]
    playbooks: Vec<PathBuf>,
    /// With a playbook: list every place where something native is used
    #[arg(short, long)]
    verbose: bool,
    /// With a playbook: count what would be bridged as missing
    #[arg(long)]
    no_bridge: bool,
    /// The playbook's inventory; without a playbook, also check the Proxmox hosts of this one
    #[arg(short, long)]
    inventory: Vec<String>,
    /// Variables, as key=value, YAML, JSON or @FILE
    #[arg(short, long, value_name = "VARS")]
    extra_vars: Vec<String>,
    #[command(flatten)]
    vault: VaultFlags,
}

pub async fn run(arguments: Arguments, shipped: &Shipped) -> Result<()> {
    if !arguments.playbooks.is_empty() {
        return check_playbooks(&arguments);
    }
    if !Path::new(PLAYBOOK).is_file() {
        return Err(Error::failed(format!("this folder has no {PLAYBOOK}"))
            .with_hint("run this in a site; 'rplay init DIR' writes one, and 'rplay doctor PLAYBOOK' checks any playbook"));
    }
    init::refuse_conflicts(Path::new("."))?;
    // An older site still works, so this is no problem.
    match init::is_out_of_date(Path::new("."), shipped) {
        Ok(true) => Console::print(
            "note    This site is out of date. 'rplay init --update --check --diff' shows what is new.",
        ),
        Ok(false) => {}
        Err(error) => super::streams::warn(vec![error], &Config::default()),
    }
    let config = settings(&arguments)?;
    let loader = Arc::new(arguments.vault.loader(&config)?);
    let extra = extra_vars(&arguments.extra_vars, &loader, config.hash_behaviour)?;
    let checklist = Arc::new(Checklist::new(&config));
    let reporter = checklist.clone();
    let events = Events::new(move |event| reporter.report(event), true);
    let mut runner =
        Runner::new(config, loader, extra, Options { check_mode: true, ..Options::default() }, events)?;
    let playbook = runner.load(Path::new(PLAYBOOK))?;
    let verdict = runner.run(&[playbook]).await;
    runner.disconnect().await;
    verdict?;
    conclude(checklist.problems())
}

fn check_playbooks(arguments: &Arguments) -> Result<()> {
    let mut config = settings(arguments)?;
    config.no_bridge |= arguments.no_bridge;
    config.skips_inventory_plugins = true;
    config.verbosity = arguments.verbose.into();
    // Some tag selects every task, so all of them count.
    (config.tags, config.skip_tags) = (vec!["all".to_owned(), "never".to_owned()], Vec::new());
    let loader = Arc::new(arguments.vault.loader(&config)?.tolerant());
    let extra = extra_vars(&arguments.extra_vars, &loader, config.hash_behaviour)?;
    let plain = Plain::new(&config);
    let events = Events::new(move |event| plain.report(event), true);
    let options = Options { playbooks: arguments.playbooks.clone(), ..Options::default() };
    let findings =
        Runner::new(config.clone(), loader.clone(), extra, options, events.clone()).and_then(|mut runner| {
            let playbooks =
                arguments.playbooks.iter().map(|path| runner.load(path)).collect::<Result<Vec<_>>>()?;
            runner.check_compatibility(&playbooks)
        });
    events.flush_warnings();
    let findings = findings.map_err(|error| {
        // This way the message is masked, as in a run.
        events.emit(Event::Fatal(error.into()));
        Error::failed("the playbook cannot be read")
    })?;
    print_findings(&findings, &config, masker());
    conclude(findings.iter().filter(|finding| finding.standing >= Standing::NeedsCompat).count())
}

fn conclude(problems: usize) -> Result<()> {
    match problems {
        0 => Ok(()),
        1 => Err(Error::failed("found 1 problem")),
        count => Err(Error::failed(format!("found {count} problems"))),
    }
}

/// The doctor judges what is there now and changes nothing, so it has no use for a fact cache.
fn settings(arguments: &Arguments) -> Result<Config> {
    let mut config = Config { fact_caching: "memory".to_owned(), ..Config::load()? };
    super::playbook_flags::use_inventory(&mut config, &arguments.inventory);
    Ok(config)
}
