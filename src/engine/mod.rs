//! The coordinator. It owns all run state and a cursor for each host.
//!
//! `play` splits a play's hosts into batches, `batch` moves their cursors through the steps, and
//! `task` runs one task for one host on a snapshot, returning a result for the coordinator to apply.

mod batch;
mod bridged_tasks;
mod compatibility;
mod connection;
mod cursor;
mod event;
mod fact_cache;
mod host_variables;
mod journal;
mod masking;
mod play;
mod prompts;
mod resume;
mod stats;
mod task;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use bridged_tasks::{Finding, Standing};
pub use event::{Diagnostic, Event, Events, Excerpt, Report, Status, TaskInfo};
pub use resume::InFlight;
pub use stats::{Counters, Stats};

use crate::bridge::Bridge;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::inventory::{Inventory, Selection};
use crate::modules::{Services, registry};
use crate::playbook::{Catalog, Library, Playbook, TagFilter};
use crate::secrets::Loader;
use crate::target::{Connections, Password};
use crate::template::{self, Templar};
use crate::value::{Map, Value, map};
use crate::vars::Store;
use crate::warnings::warn;
use crate::yaml::Node;

/// The release of ansible-core that rplay behaves as.
pub const ANSIBLE_VERSION: &str = "2.19.15";

/// What the command line asks for, beyond the settings that it overrides in [`Config`].
#[derive(Default)]
pub struct Options {
    /// An inventory may need the plugins and collections beside them.
    pub playbooks: Vec<PathBuf>,
    pub check_mode: bool,
    pub compat_2_18: bool,
    pub limit: Option<String>,
    pub start_at_task: Option<String>,
    pub step: bool,
    /// What makes two runs the same run. Without it, none is recorded.
    pub journal_identity: Option<String>,
    pub resume: bool,
    pub in_flight: Option<InFlight>,
    /// Whether a reporter shows the output of running commands.
    pub streams_output: bool,
    /// Whether somebody can answer the debugger.
    pub can_debug: bool,
    pub flush_cache: bool,
    pub connection_password: Option<Password>,
    pub become_password: Option<Password>,
}

/// What running tasks share. It never changes.
pub struct Shared {
    services: Arc<Services>,
    connections: Arc<Connections>,
    events: Events,
    options: Options,
    journal: Option<journal::Journal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Succeeded,
    HostsFailed,
    HostsUnreachable,
}

pub struct Runner {
    shared: Arc<Shared>,
    library: Arc<Library>,
    store: Arc<Store>,
    stats: Stats,
    custom_stats: Map,
    fact_cache: Option<fact_cache::FactCache>,
    failed: HashSet<Arc<str>>,
    unreachable: HashSet<Arc<str>>,
    ever_unreachable: HashSet<Arc<str>>,
    /// That of the latest batch.
    verdict: Verdict,
    /// The `--start-at-task` pattern, until a task matches it.
    seeking: Option<String>,
    stepping: bool,
    resumption: Option<resume::Resumption>,
    /// The bridged tasks that have been named, by position.
    announced: HashSet<String>,
    plays_started: usize,
    plays_total: usize,
    playbook_folder: Option<PathBuf>,
}

impl Runner {
    pub fn new(
        config: Config,
        loader: Arc<Loader>,
        extra_vars: Map,
        options: Options,
        events: Events,
    ) -> Result<Self> {
        let config = Arc::new(config);
        let bridge = Bridge::new(config.clone(), loader.keyring(), extra_vars.clone());
        for playbook in options.playbooks.iter().filter(|path| path.exists() || path.is_absolute()) {
            crate::files::absolute(playbook)
                .parent()
                .iter()
                .for_each(|folder| bridge.add_playbook_folder(folder));
        }
        let inventory = Inventory::load(&config.inventory, &loader, &bridge)?;
        let store =
            Store::new(inventory, extra_vars, run_variables(&config, &options), loader.clone(), &config);
        let templating = template::Options {
            compat_2_18: options.compat_2_18,
            allow_broken_conditionals: config.allow_broken_conditionals,
        };
        let templar = Templar::new(loader.clone(), bridge.clone(), templating);
        let library = Library {
            loader: loader.clone(),
            templar: templar.clone(),
            bridge: bridge.clone(),
            config: config.clone(),
            tags: TagFilter::new(config.tags.clone(), config.skip_tags.clone()),
            catalog: Catalog {
                full_name: registry::full_name,
                full_names: || registry::all().map(|module| module.name).collect(),
            },
        };
        let (journal, resumption) = resume::open(&options, &loader)?;
        let services = Arc::new(Services::new(config, loader, templar, bridge));
        let fact_cache = fact_cache::FactCache::open(&services.bridge, options.compat_2_18);
        let mut runner = Self {
            seeking: options.start_at_task.clone(),
            stepping: options.step,
            shared: Arc::new(Shared { services, connections: Arc::default(), events, options, journal }),
            library: Arc::new(library),
            store: Arc::new(store),
            stats: Stats::default(),
            custom_stats: Map::new(),
            fact_cache,
            failed: HashSet::new(),
            unreachable: HashSet::new(),
            ever_unreachable: HashSet::new(),
            verdict: Verdict::Succeeded,
            playbook_folder: None,
            resumption,
            announced: HashSet::new(),
            plays_started: 0,
            plays_total: 0,
        };
        runner.begin_fact_cache();
        Ok(runner)
    }

    pub fn bridge(&self) -> &Arc<Bridge> {
        &self.library.bridge
    }

    /// For a play that no file holds. It counts as being at `path`.
    pub fn load_made(&mut self, path: &Path, play: &Node) -> Result<Playbook> {
        self.check_limit()?;
        self.enter_folder(path.parent().unwrap_or(path))?;
        Playbook::read(path, play, &self.library, &self.store)
    }

    pub fn load(&mut self, path: &Path) -> Result<Playbook> {
        self.check_limit()?;
        let bridge = &self.library.bridge;
        let in_collection =
            path.to_str().filter(|_| !path.exists()).and_then(|name| bridge.collection_playbook(name));
        let path = in_collection.as_deref().unwrap_or(path);
        self.enter_folder(crate::files::absolute(path).parent().unwrap_or(path))?;
        Playbook::load(path, &self.library, &self.store)
    }

    pub async fn run(&mut self, playbooks: &[Playbook]) -> Result<Verdict> {
        self.plays_total = playbooks.iter().map(|playbook| playbook.plays.len()).sum();
        self.announce_bridged(playbooks);
        if !self.library.tags.awaits_includes() {
            self.library.tags.unmatched().into_iter().for_each(warn);
        }
        self.begin_journal(playbooks).await?;
        for playbook in playbooks {
            self.emit(Event::PlaybookStarted(playbook.path.clone()));
            for play in &playbook.plays {
                if self.run_play(play).await?.is_break() {
                    break;
                }
            }
            if !self.custom_stats.is_empty() {
                self.emit(Event::CustomStats(self.custom_stats.clone()));
            }
            self.emit(Event::Recap(self.stats.clone()));
            if self.verdict != Verdict::Succeeded {
                break;
            }
        }
        // A run that has stopped early may not have come to the include that has the tag.
        if self.library.tags.awaits_includes() && self.verdict == Verdict::Succeeded {
            self.library.tags.unmatched().into_iter().for_each(warn);
        }
        if let Some(pattern) = &self.seeking {
            let error = Error::failed(format!("No matching task \"{pattern}\" found, so nothing was run"));
            self.emit(Event::Warning(
                error.with_hint("--start-at-task can only follow static imports").into(),
            ));
        }
        Ok(self.verdict)
    }

    /// Waits for the background jobs that would end with this process.
    pub async fn finish_jobs(&self) {
        crate::modules::jobs::finish(&self.shared.services).await;
    }

    pub async fn disconnect(&self) {
        self.fact_cache.iter().for_each(|cache| cache.weed(&self.store));
        self.shared.connections.close().await;
    }

    pub fn has_changed(&self) -> bool {
        self.stats.values().any(|counters| counters.changed > 0)
    }

    fn emit(&self, event: Event) {
        self.shared.events.emit(event);
    }

    /// Copies the store first if a running task still reads it.
    fn store_mut(&mut self) -> &mut Store {
        Arc::make_mut(&mut self.store)
    }

    /// Makes `folder` the one whose `group_vars` and `host_vars` count.
    fn enter_folder(&mut self, folder: &Path) -> Result<()> {
        if self.playbook_folder.as_deref() != Some(folder) {
            self.playbook_folder = Some(folder.to_owned());
            let store = Arc::make_mut(&mut self.store);
            Arc::make_mut(&mut store.magic).insert("playbook_dir", folder);
            store.inventory_mut().add_vars_folder(folder)?;
        }
        Ok(())
    }

    fn check_limit(&self) -> Result<()> {
        let inventory = self.store.inventory();
        match &self.shared.options.limit {
            limit if inventory.host_names().next().is_none() => {
                let warning = "provided hosts list is empty, only localhost is available. Note that the implicit localhost does not match 'all'";
                let is_intended = limit.as_deref().is_some_and(|limit| inventory.has_host(limit));
                if self.library.config.localhost_warning && !is_intended {
                    warn(Error::failed(warning));
                }
            }
            Some(limit) if self.matched(inventory.select_limit(limit)?).is_empty() => {
                return Err(Error::failed(
                    "Specified inventory, host pattern and/or --limit leaves us with no hosts to target.",
                ));
            }
            _ => {}
        }
        Ok(())
    }

    /// The hosts that match `patterns` and `--limit`.
    fn select(&self, patterns: &[String]) -> Result<Vec<Arc<str>>> {
        let mut hosts = self.matched(self.store.inventory().select_all(patterns)?);
        if let Some(limit) = &self.shared.options.limit {
            let allowed: HashSet<_> = self.store.inventory().select_limit(limit)?.hosts.into_iter().collect();
            hosts.retain(|host| allowed.contains(host));
        }
        Ok(hosts)
    }

    fn matched(&self, selection: Selection) -> Vec<Arc<str>> {
        for unmatched in &selection.unmatched {
            warn(Error::failed(format!("Could not match supplied host pattern, ignoring: {unmatched}")));
        }
        selection.hosts
    }
}

/// The magic variables that hold for the whole run.
fn run_variables(config: &Config, options: &Options) -> Map {
    let version = if options.compat_2_18 { "2.18.12" } else { ANSIBLE_VERSION };
    let part = |place| version.split('.').nth(place).and_then(|digits| digits.parse::<i64>().ok());
    let run_tags = if config.tags.is_empty() { vec!["all".to_owned()] } else { config.tags.clone() };
    let mut variables = map! {
        "ansible_version" => map! { "string" => version, "full" => version, "major" => part(0), "minor" => part(1), "revision" => part(2) },
        "ansible_check_mode" => options.check_mode,
        "ansible_diff_mode" => config.diff_always,
        "ansible_forks" => config.forks,
        "ansible_verbosity" => config.verbosity,
        "ansible_inventory_sources" => config.inventory.clone(),
        "ansible_run_tags" => run_tags,
        "ansible_skip_tags" => config.skip_tags.clone(),
        "ansible_config_file" => config.path.as_deref(),
        "ansible_playbook_python" => crate::program::python().as_path(),
    };
    variables.extend(options.limit.iter().map(|limit| ("ansible_limit".into(), Value::from(limit))));
    variables
}
