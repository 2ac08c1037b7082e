//! One play: its hosts, their order and their batches.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use super::batch::{Batch, Ending};
use super::journal::Journal;
use super::task::Settings;
use super::{Event, Runner, prompts};
use crate::error::{Error, Result};
use crate::playbook::{Play, Strategy};
use crate::template::Scope;
use crate::value::Value;
use crate::vars::{PlayVars, Variables};

/// A play with its own keywords templated, and what its batches share.
pub(super) struct RunningPlay<'a> {
    pub play: &'a Play,
    pub vars: PlayVars,
    pub hosts: Vec<Arc<str>>,
    pub patterns: Vec<String>,
    /// `ansible_play_hosts_all`, which keeps the inventory's order.
    pub everyone: Value,
    /// Whether the inventory has changed since the patterns were matched.
    pub is_stale: bool,
    /// The handlers' names that earlier batches have templated.
    pub handler_names: HashMap<usize, String>,
    pub is_free: bool,
    pub is_pinned: bool,
    /// Whether its strategy asks for the debugger.
    pub is_debugged: bool,
    pub gather_facts: Option<bool>,
    pub max_fail_percentage: Option<f64>,
}

impl Runner {
    /// Breaks when no later play may run.
    pub(super) async fn run_play(&mut self, play: &Play) -> Result<ControlFlow<()>> {
        let (mut running, name, sizes) =
            self.prepare(play).await.map_err(|error| error.at(&play.position))?;
        self.plays_started += 1;
        let (number, total) = (self.plays_started, self.plays_total);
        let pattern = running.patterns.join(",");
        let started = || {
            let (name, pattern, position) = (name.clone(), pattern.clone(), play.position.clone());
            Event::PlayStarted { name, number, total, pattern, position }
        };
        if running.hosts.is_empty() {
            self.emit(started());
            self.emit(Event::NoHostsMatched);
            return Ok(ControlFlow::Continue(()));
        }
        // As in Ansible, `clear_host_errors` brings back a host that an earlier batch had lost only for its own play.
        self.unreachable.extend(self.ever_unreachable.iter().cloned());
        let hosts = running.hosts.clone();
        for batch in batches(&hosts, &sizes) {
            self.emit(started());
            if std::mem::take(&mut running.is_stale) {
                running.everyone = self.select(&running.patterns)?.iter().map(|host| &**host).collect();
            }
            let lost_before = self.failed.len() + self.unreachable.len();
            let ending = Batch::new(self, &mut running, batch).run().await?;
            let lost = (self.failed.len() + self.unreachable.len()).saturating_sub(lost_before);
            match ending {
                Some(Ending::Play) => break,
                Some(Ending::Run) => return Ok(ControlFlow::Break(())),
                Some(Ending::Batch) | None if lost >= batch.len() => return Ok(ControlFlow::Break(())),
                Some(Ending::Batch) | None => self.ever_unreachable.extend(self.unreachable.iter().cloned()),
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Also returns the play's name and its batch sizes.
    async fn prepare<'a>(&mut self, play: &'a Play) -> Result<(RunningPlay<'a>, String, Vec<usize>)> {
        self.enter_folder(&play.vars.folder)?;
        let mut vars = PlayVars::clone(&play.vars);
        for prompt in play.prompts.iter().filter(|prompt| !self.store.extra.contains(&prompt.name)) {
            let question = (self.plays_started, prompt.name.to_string());
            let answer =
                match self.resumption.as_ref().and_then(|resumption| resumption.prompted.get(&question)) {
                    Some(answer) => answer.clone(),
                    None => prompts::answer(prompt, &self.play_scope(&vars)?, &self.shared.services).await?,
                };
            self.resumption.as_mut().map(|resumption| resumption.prompted.insert(question, answer.clone()));
            Arc::make_mut(&mut vars.vars).insert(prompt.name.clone(), answer);
        }
        let scope = self.play_scope(&vars)?;
        let settings = Settings::new(&play.inherited, &self.library.templar, &scope);
        let patterns = self.patterns(play, &scope)?;
        let name = play.name.as_ref().map_or_else(|| patterns.join(","), |name| settings.title(name));
        let mut hosts = self.select(&patterns)?;
        let everyone = hosts.iter().map(|host| &**host).collect();
        let order = settings.own::<String>("order", &play.order)?;
        // A resumed run must form the same batches.
        let seed = || {
            self.shared.journal.as_ref().map_or_else(rand::random, Journal::seed) ^ self.plays_started as u64
        };
        arrange(&mut hosts, order.as_deref().unwrap_or("inventory"), seed)?;
        let strategy = settings
            .own::<String>("strategy", &play.strategy)?
            .unwrap_or_else(|| self.library.config.strategy.clone());
        let strategy = Strategy::parse(&strategy)?;
        let serial = flattened(settings.own("serial", &Some(play.serial.clone().into()))?);
        let sizes = serial.iter().map(|size| batch_size(size, hosts.len())).collect::<Result<_>>()?;
        let max_fail_percentage = settings.own::<String>("max_fail_percentage", &play.max_fail_percentage)?;
        let max_fail_percentage =
            max_fail_percentage.map(|text| text.trim_end_matches('%').parse()).transpose();
        Arc::make_mut(&mut vars.magic).insert("ansible_play_name", &name);
        let running = RunningPlay {
            gather_facts: settings.own("gather_facts", &play.gather_facts)?,
            max_fail_percentage: max_fail_percentage
                .map_err(|_| Error::parse("'max_fail_percentage' must be a number"))?,
            everyone,
            is_stale: false,
            handler_names: HashMap::new(),
            is_pinned: strategy == Strategy::Pinned,
            is_debugged: strategy == Strategy::Debug,
            patterns,
            play,
            vars,
            hosts,
            is_free: matches!(strategy, Strategy::Free | Strategy::Pinned),
        };
        Ok((running, name, sizes))
    }

    /// A play's name, its patterns and the hosts that it would run on, for the listing options.
    pub fn preview(&mut self, play: &Play) -> Result<(String, Vec<String>, Vec<Arc<str>>)> {
        self.enter_folder(&play.vars.folder)?;
        let scope = self.play_scope(&play.vars)?;
        // A pattern may depend on a prompt, which a listing does not ask.
        let patterns = match self.patterns(play, &scope) {
            Err(_) if !play.prompts.is_empty() => play.hosts.iter().map(Value::to_string).collect(),
            patterns => patterns.map_err(|error| error.at(&play.position))?,
        };
        let settings = Settings::new(&play.inherited, &self.library.templar, &scope);
        let name = play.name.as_ref().map_or_else(|| patterns.join(","), |name| settings.title(name));
        let hosts = self.select(&patterns)?;
        Ok((name, patterns, hosts))
    }

    fn play_scope(&self, vars: &PlayVars) -> Result<Arc<dyn Scope>> {
        Ok(Variables::new(&self.store).in_play(&Arc::new(vars.clone()), &self.library.templar)?.into_scope())
    }

    fn patterns(&self, play: &Play, scope: &Arc<dyn Scope>) -> Result<Vec<String>> {
        let resolved = self
            .library
            .templar
            .resolve(&play.hosts.clone().into(), scope)
            .map_err(|error| error.context("'hosts'"))?;
        Ok(flattened(resolved).iter().map(Value::to_string).collect())
    }
}

/// The items of a list in which a template may have stood for several.
fn flattened(list: Option<Value>) -> Vec<Value> {
    let items = list.as_ref().and_then(Value::as_list).unwrap_or_default();
    items
        .iter()
        .flat_map(|item| item.as_list().unwrap_or(std::slice::from_ref(item)))
        .filter(|item| !item.is_null())
        .cloned()
        .collect()
}

fn arrange(hosts: &mut [Arc<str>], order: &str, seed: impl FnOnce() -> u64) -> Result<()> {
    match order {
        "inventory" => {}
        "reverse_inventory" => hosts.reverse(),
        "sorted" => hosts.sort(),
        "reverse_sorted" => hosts.sort_by(|left, right| right.cmp(left)),
        "shuffle" => hosts.shuffle(&mut StdRng::seed_from_u64(seed())),
        _ => {
            return Err(Error::parse(format!("Invalid 'order' specified for inventory hosts: {order}"))
                .with_hint("use inventory, reverse_inventory, sorted, reverse_sorted or shuffle"));
        }
    }
    Ok(())
}

/// A percentage is rounded down, but to no less than one host. Zero or less means all hosts.
fn batch_size(size: &Value, total: usize) -> Result<usize> {
    let text = size.to_string();
    let parsed = match text.trim().strip_suffix('%') {
        Some(percent) => percent.parse::<f64>().ok().map(|percent| (percent / 100.0 * total as f64).max(1.0)),
        None => text.trim().parse().ok(),
    };
    let size = parsed
        .ok_or_else(|| Error::parse(format!("'serial' must be a number or a percentage, not '{text}'")))?;
    Ok(if size < 1.0 { total } else { size as usize })
}

/// The last size repeats until no host is left.
fn batches<'a>(mut hosts: &'a [Arc<str>], sizes: &[usize]) -> Vec<&'a [Arc<str>]> {
    let mut batches = Vec::new();
    while !hosts.is_empty() {
        let size =
            sizes.get(batches.len()).or(sizes.last()).map_or(hosts.len(), |size| hosts.len().min(*size));
        let (batch, rest) = hosts.split_at(size);
        batches.push(batch);
        hosts = rest;
    }
    batches
}
