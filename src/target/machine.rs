//! What the agents on one machine must know of each other, under whatever names the inventory has for it.
//!
//! Ansible starts afresh for each task. An agent lasts, so it makes way when that would show.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;

use super::Become;
use super::remote::{Recipe, Worker};
use crate::gate::rehearsal;
use crate::sync::lock;

#[derive(Default)]
pub struct Machine {
    /// Counts the changes to the files that shape a login.
    era: AtomicU64,
    /// The teams in which an agent has become a user other than root.
    with_guests: Mutex<Vec<Arc<Team>>>,
}

/// The agents on one login.
#[derive(Default)]
pub struct Team(Mutex<Vec<Agent>>);

/// While it has requests to answer, an agent serves one route alone. That keeps the route's requests
/// in order, and keeps a long command from holding up tasks that were delegated to the same host.
struct Agent {
    recipe: Recipe,
    route: RouteId,
    worker: Worker,
    era: u64,
    /// Held by each running task that has used the agent, and so may have a scratch folder in its care.
    lease: Arc<()>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RouteId {
    Own(u64),
    /// Rehearsals only read, so they can stand in one line.
    Shared(rehearsal::Group),
}

/// One task's claim on agents.
pub struct Client {
    pub id: RouteId,
    pub recipe: Recipe,
    leases: Mutex<Vec<Arc<()>>>,
}

impl Client {
    pub fn new(id: RouteId, recipe: Recipe) -> Self {
        Self { id, recipe, leases: Mutex::default() }
    }
}

impl Agent {
    fn is_free(&self) -> bool {
        Arc::strong_count(&self.lease) == 1 && self.worker.is_idle()
    }
}

fn guest(recipe: &Recipe) -> Option<&Become> {
    recipe.r#become.as_ref().filter(|to| to.is_unprivileged())
}

impl Team {
    pub fn disband(&self) {
        lock(&self.0).clear();
    }
}

impl Machine {
    /// Later tasks get new agents.
    pub fn outdate_agents(&self) {
        self.era.fetch_add(1, Ordering::Relaxed);
    }

    /// Whether `client` would get a Python agent without starting one.
    pub fn has_agent_for(&self, team: &Team, client: &Client) -> bool {
        let era = self.era.load(Ordering::Relaxed);
        lock(&team.0).iter().any(|agent| {
            agent.recipe == client.recipe
                && agent.era == era
                && agent.worker.is_ready_in_python()
                && agent.worker.is_idle()
        })
    }

    /// Uses the agent that is serving `client`, or else an idle one, or else a new one.
    pub fn with_worker<T>(
        &self,
        team: &Arc<Team>,
        client: &Client,
        start: impl FnOnce() -> Worker,
        action: impl FnOnce(&Worker) -> T,
    ) -> T {
        if guest(&client.recipe).is_some() {
            let mut teams = lock(&self.with_guests);
            if !teams.iter().any(|known| Arc::ptr_eq(known, team)) {
                teams.push(team.clone());
            }
        }
        let (era, mut agents, mut leases) =
            (self.era.load(Ordering::Relaxed), lock(&team.0), lock(&client.leases));
        // An outdated guest stays until it is dismissed, since only that waits for its end.
        agents.retain(|agent| {
            !agent.worker.has_ended()
                && (agent.era == era || !agent.is_free() || guest(&agent.recipe).is_some())
        });
        let is_leased = |agent: &Agent| leases.iter().any(|lease| Arc::ptr_eq(lease, &agent.lease));
        let fits = |agent: &Agent| agent.recipe == client.recipe && (agent.era == era || is_leased(agent));
        let serving = agents
            .iter()
            .position(|agent| agent.route == client.id && fits(agent) && !agent.worker.is_idle());
        let idle = || agents.iter().position(|agent| fits(agent) && agent.worker.is_idle());
        let index = serving.or_else(idle).unwrap_or_else(|| {
            let (recipe, route) = (client.recipe.clone(), client.id);
            agents.push(Agent { recipe, route, worker: start(), era, lease: Arc::default() });
            agents.len() - 1
        });
        let agent = &mut agents[index];
        agent.route = client.id;
        if !is_leased(agent) {
            leases.push(agent.lease.clone());
        }
        action(&agent.worker)
    }

    /// Ends the idle agents of other users before `client` makes a change. Their processes would keep
    /// it from removing or moving those users, and they would miss a change of their groups.
    pub async fn dismiss_guests(&self, client: &Client) {
        let (own_user, era) = (guest(&client.recipe).map(|to| &to.user), self.era.load(Ordering::Relaxed));
        let must_go = |agent: &mut Agent| {
            let is_unwanted =
                guest(&agent.recipe).is_some_and(|to| Some(&to.user) != own_user || agent.era != era);
            is_unwanted && agent.is_free()
        };
        let mut leaving = Vec::new();
        for team in lock(&self.with_guests).iter() {
            leaving.extend(lock(&team.0).extract_if(.., must_go).map(|agent| agent.worker.dismiss()));
        }
        join_all(leaving).await;
    }
}
