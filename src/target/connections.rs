//! The connections of one run, and the agents on them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;

use super::link::Link;
use super::remote::Worker;
use super::request::{Capture, Input, Reply, Request, unexpected_reply};
use super::ssh::Dialer;
use super::{Address, Become, Command, Guard, Login, Observer, Output, Stream, Target, Transport, local};
use crate::error::{ErrorKind, Result};
use crate::gate::rehearsal;
use crate::sync::lock;

#[derive(Default)]
pub struct Connections {
    hosts: Mutex<HashMap<Address, Arc<Host>>>,
    dialer: Arc<Dialer>,
    routes_made: AtomicU64,
}

struct Host {
    link: Arc<Link>,
    agents: Mutex<Vec<Agent>>,
}

/// While it has requests to answer, an agent serves one route alone. That keeps the route's requests
/// in order, and keeps a long command from holding up tasks that were delegated to the same host.
struct Agent {
    r#become: Option<Become>,
    python: Option<String>,
    route: RouteId,
    worker: Worker,
}

#[derive(Clone, Copy, PartialEq)]
enum RouteId {
    Own(u64),
    /// Rehearsals only read, so they can stand in one line.
    Shared(rehearsal::Group),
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
            Transport::Local { .. } => !local::is_user(&to.user),
            Transport::Ssh(ssh) => ssh.user.as_ref() != Some(&to.user),
        });
        let new_host = |address: &Address| {
            let link = Arc::new(Link::new(address.clone(), self.dialer.clone()));
            Arc::new(Host { link, agents: Mutex::default() })
        };
        let host = lock(&self.hosts).entry(login_address(&address)).or_insert_with_key(new_host).clone();
        let own_id = || RouteId::Own(self.routes_made.fetch_add(1, Ordering::Relaxed));
        let id = rehearsal::group().map_or_else(own_id, RouteId::Shared);
        let route = Route { host, address, r#become, id, local_turn: tokio::sync::Mutex::new(()) };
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

/// Another Python needs another agent, but not another login.
fn login_address(address: &Address) -> Address {
    Address { python: None, ..address.clone() }
}

impl Host {
    async fn reset(&self) {
        lock(&self.agents).clear();
        self.link.disconnect().await;
    }
}

/// The way from one [`Target`] to its host.
pub struct Route {
    host: Arc<Host>,
    address: Address,
    r#become: Option<Become>,
    id: RouteId,
    local_turn: tokio::sync::Mutex<()>,
}

impl Route {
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
        if let Some(folder) = self.in_process() {
            let _turn = self.local_turn.lock().await;
            return local::perform(request, input, capture, folder).await;
        }
        if matches!(self.id, RouteId::Shared(_)) {
            // The whole group gets this far first, so that its requests leave together.
            tokio::task::yield_now().await;
        }
        let spare = (request.only_reads() && capture.file.is_none()).then(|| request.clone());
        let (was_ready, pending) =
            self.with_worker(|worker| (worker.is_ready(), worker.submit(request, input, capture)));
        match (pending.answer().await, spare) {
            // The connection may have died unnoticed since the last task, and looking again does no harm.
            (Err(error), Some(request)) if was_ready && error.kind() == ErrorKind::Unreachable => {
                self.with_worker(|worker| worker.submit(request, Input::None, Capture::default()))
                    .answer()
                    .await
            }
            (answer, _) => answer,
        }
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

    pub async fn raw(&self, line: &str) -> Result<Output> {
        if self.r#become.is_none() && !self.address().is_local() {
            return self.host.link.raw(line).await;
        }
        let request = Request::Run { command: Command::script(line), guard: Guard::default() };
        match self.exchange(request, Input::None, Capture::default()).await? {
            (Reply::Exited(rc), capture) => Ok(capture.into_output(rc)),
            _ => Err(unexpected_reply()),
        }
    }

    pub async fn reset(&self) {
        self.host.reset().await;
    }

    /// The working folder, if this route needs no agent.
    fn in_process(&self) -> Option<Option<&Path>> {
        match (&self.address().transport, &self.r#become) {
            (Transport::Local { folder }, None) => Some(folder.as_deref()),
            _ => None,
        }
    }

    /// Uses the agent that is serving this route, or else an idle one, or else a new one.
    fn with_worker<T>(&self, action: impl FnOnce(&Worker) -> T) -> T {
        let mut agents = lock(&self.host.agents);
        agents.retain(|agent| !agent.worker.has_ended());
        let fits = |agent: &Agent| agent.r#become == self.r#become && agent.python == self.address.python;
        let serving =
            agents.iter().position(|agent| agent.route == self.id && fits(agent) && !agent.worker.is_idle());
        let idle = || agents.iter().position(|agent| fits(agent) && agent.worker.is_idle());
        let index = serving.or_else(idle).unwrap_or_else(|| {
            let (r#become, python) = (self.r#become.clone(), self.address.python.clone());
            let worker = Worker::start(self.host.link.clone(), r#become.clone(), python.clone());
            agents.push(Agent { r#become, python, route: self.id, worker });
            agents.len() - 1
        });
        agents[index].route = self.id;
        action(&agents[index].worker)
    }
}
