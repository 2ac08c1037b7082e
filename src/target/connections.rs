//! The connections of one run, and the agents on them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;

use super::early::{self, Phase};
use super::link::Link;
use super::machine::{Client, Machine, RouteId, Team};
use super::remote::{Recipe, Worker};
use super::request::{Capture, Input, Reply, Request};
use super::ssh::Dialer;
use super::{Address, Become, Login, Observer, Output, Stream, Target, Transport, Workplace, local};
use crate::error::{ErrorKind, Result};
use crate::gate::rehearsal;
use crate::sync::lock;

/// A machine's name and port; `None` is the controller.
type Endpoint = Option<(String, Option<u16>)>;

#[derive(Default)]
pub struct Connections {
    hosts: Mutex<HashMap<Address, Arc<Host>>>,
    machines: Mutex<HashMap<Endpoint, Arc<Machine>>>,
    dialer: Arc<Dialer>,
    routes_made: AtomicU64,
}

struct Host {
    link: Arc<Link>,
    team: Arc<Team>,
    machine: Arc<Machine>,
}

impl Connections {
    /// Make one for each task: its requests are carried out one after another.
    pub fn target(
        self: &Arc<Self>,
        address: Address,
        r#become: Option<Become>,
        environment: Vec<(String, String)>,
    ) -> Target {
        let r#become = r#become.filter(|to| match &address.transport {
            _ if to.allows_same_user => true,
            Transport::Local { .. } => !local::is_user(&to.user),
            Transport::Ssh(ssh) => ssh.user.as_ref() != Some(&to.user),
            Transport::Container(container) => container.user.as_ref() != Some(&to.user),
        });
        let new_host = |address: &Address| {
            let link = Arc::new(Link::new(address.clone(), self.dialer.clone()));
            let port = address.transport.carrier().and_then(|ssh| ssh.port);
            let endpoint = address.transport.machine().map(|machine| (machine, port));
            let machine = lock(&self.machines).entry(endpoint).or_default().clone();
            Arc::new(Host { link, team: Arc::default(), machine })
        };
        let host = lock(&self.hosts).entry(login_address(&address)).or_insert_with_key(new_host).clone();
        let own_id = || RouteId::Own(self.routes_made.fetch_add(1, Ordering::Relaxed));
        let id = rehearsal::group().map_or_else(own_id, RouteId::Shared);
        let route = Route::new(host, address, r#become, id);
        Target(Observer { route: Arc::new(route), environment: environment.into() })
    }

    /// Drops a host's connections, so that the next request logs in afresh.
    pub async fn reset(&self, address: &Address) {
        let host = lock(&self.hosts).get(&login_address(address)).cloned();
        if let Some(host) = host {
            host.reset().await;
        }
    }

    pub async fn close(&self) {
        let hosts = std::mem::take(&mut *lock(&self.hosts));
        join_all(hosts.values().map(|host| host.reset())).await;
    }
}

/// Another Python or shell needs another agent, but not another login.
fn login_address(address: &Address) -> Address {
    Address { python: None, workplace: Workplace::default(), ..address.clone() }
}

impl Host {
    async fn reset(&self) {
        self.team.disband();
        self.link.disconnect().await;
    }
}

/// The way from one [`Target`] to its host.
pub struct Route {
    host: Arc<Host>,
    address: Address,
    client: Client,
    turn: tokio::sync::Mutex<()>,
}

impl Route {
    fn new(host: Arc<Host>, address: Address, r#become: Option<Become>, id: RouteId) -> Self {
        let recipe =
            Recipe { r#become, python: address.python.clone(), shell: address.workplace.shell.clone() };
        Self { host, address, client: Client::new(id, recipe), turn: tokio::sync::Mutex::new(()) }
    }

    /// The same way, as the user who logs in.
    pub fn without_become(&self) -> Self {
        Self::new(self.host.clone(), self.address.clone(), None, self.client.id)
    }

    pub fn r#become(&self) -> Option<&Become> {
        self.client.recipe.r#become.as_ref()
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// The request takes its place in line when this future is first polled.
    pub async fn exchange(
        &self,
        request: Request,
        input: Input,
        capture: Capture,
    ) -> Result<(Reply, Capture)> {
        let question = || early::question(Arc::as_ptr(&self.host).addr(), &request, &input, &capture);
        let (recipe, mut keeping) = (&self.client.recipe, None);
        match early::phase() {
            Some(Phase::Serving(reads))
                if let Some(answer) = question().and_then(|it| reads.take(&it, recipe)) =>
            {
                return answer;
            }
            Some(Phase::Fetching(reads)) => match question() {
                Some(question) => keeping = Some((reads, question)),
                None => rehearsal::forbid()?,
            },
            _ => {}
        }
        let request = if keeping.is_some() { early::bounded(request) } else { request };
        let answer = self.send(request, input, capture).await;
        keeping.map_or(Ok(()), |(reads, question)| reads.keep(question, recipe, &answer)).and(answer)
    }

    /// Whether requests can go early. That saves nothing in this process, and must never cost a login.
    pub fn can_read_early(&self) -> bool {
        self.in_process().is_none() && self.host.machine.has_agent_for(&self.host.team, &self.client)
    }

    async fn send(&self, request: Request, input: Input, capture: Capture) -> Result<(Reply, Capture)> {
        if matches!(self.client.id, RouteId::Shared(_)) && self.in_process().is_none() {
            // The whole group gets this far first, so that its requests leave together.
            tokio::task::yield_now().await;
        }
        // A yield at this point could let a later request overtake this one.
        let turn = tokio::task::unconstrained(self.turn.lock()).await;
        if !request.only_reads() {
            Box::pin(self.host.machine.dismiss_guests(&self.client)).await;
        }
        if let Some(folder) = self.in_process().filter(|_| !matches!(request, Request::Fork { .. })) {
            // Boxed, since every request that waits for an agent would otherwise have room for this.
            return Box::pin(local::perform(request, input, capture, folder)).await;
        }
        let spare = (request.only_reads() && capture.file.is_none()).then(|| Box::new(request.clone()));
        let (was_ready, pending) =
            self.with_worker(|worker| (worker.is_ready(), worker.submit(request, input, capture)));
        drop(turn);
        let answer = match (pending.answer().await, spare) {
            // The connection may have died unnoticed since the last task, and looking again does no harm.
            (Err(error), Some(request)) if was_ready && error.kind() == ErrorKind::Unreachable => {
                self.with_worker(|worker| worker.submit(*request, Input::None, Capture::default()))
                    .answer()
                    .await
            }
            (answer, _) => answer,
        };
        if answer.as_ref().is_ok_and(|(_, capture)| capture.outdates_logins) {
            self.host.machine.outdate_agents();
        }
        answer
    }

    pub async fn login(&self) -> Result<Arc<Login>> {
        match self.in_process() {
            Some(None) => Ok(local::login()),
            Some(Some(folder)) => Ok(Arc::new(Login {
                cwd: folder.to_string_lossy().into_owned(),
                ..(*local::login()).clone()
            })),
            None => self.with_worker(Worker::login).await,
        }
    }

    pub async fn connect(&self, host: &str, port: u16) -> Result<Stream> {
        self.host.link.connect(host, port).await
    }

    /// Gives `line` to the login shell of a host other than the controller.
    pub async fn raw(&self, line: &str) -> Result<Output> {
        self.host.machine.dismiss_guests(&self.client).await;
        let output = self.host.link.raw(line, self.address.workplace.has_terminal).await;
        // No agent has watched what it did.
        self.host.machine.outdate_agents();
        output
    }

    pub async fn reset(&self) {
        self.host.reset().await;
    }

    /// The working folder, if this route needs no agent.
    fn in_process(&self) -> Option<Option<&Path>> {
        match (&self.address.transport, self.r#become()) {
            (Transport::Local { folder }, None) if self.address.workplace.has_plain_shell() => {
                Some(folder.as_deref())
            }
            _ => None,
        }
    }

    fn with_worker<T>(&self, action: impl FnOnce(&Worker) -> T) -> T {
        let Host { link, team, machine } = &*self.host;
        machine.with_worker(
            team,
            &self.client,
            || Worker::start(link.clone(), self.client.recipe.clone()),
            action,
        )
    }
}
