//! The `async` keyword, and `async_status`.
//!
//! `command` and `shell` become jobs on the host, which outlive the connection and the run. Any
//! other module is Rust on the controller, so its job lives in this process, which waits for it.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use super::{Action, Call, Conduct, Module, Outcome, Place, Services, arguments, choices};
use crate::error::{Error, ErrorKind, Result};
use crate::gate;
use crate::sync::lock;
use crate::target::{Command, Job, JobStatus, Output};
use crate::value::{Map, map};
use crate::waiting::Deadline;
use crate::warnings::warn;

pub const MODULES: &[&Module] = &[&Module::action::<AsyncStatus>(
    "ansible.builtin.async_status",
    "Report on a task that runs in the background.",
    Place::Host,
    Conduct::Reads,
)];

const POLL_TURN: Duration = Duration::from_secs(10);
/// How long past its own limit a job is awaited, as when its host is out of reach.
const GRACE: Duration = Duration::from_secs(15);

/// What Ansible refuses to run in the background.
const IN_FOREGROUND: [&str; 20] = [
    "add_host",
    "assemble",
    "assert",
    "async_status",
    "copy",
    "debug",
    "fail",
    "fetch",
    "gather_facts",
    "group_by",
    "include_vars",
    "pause",
    "raw",
    "reboot",
    "script",
    "set_fact",
    "set_stats",
    "template",
    "unarchive",
    "wait_for_connection",
];

type Describe = std::sync::Arc<dyn Fn(&Output) -> Outcome + Send + Sync>;

#[derive(Clone)]
enum Known {
    OnHost(Job, Describe),
    Here(Shared<BoxFuture<'static, Result<Outcome>>>),
}

#[derive(Default)]
struct Jobs(Mutex<HashMap<String, Known>>);

impl Jobs {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Known>> {
        lock(&self.0)
    }
}

/// Runs `module` in the background for at most `limit`. Unless it `waits`, it returns the job's id.
/// `ended` is given the id of a job that lives in this process, when that ends.
pub async fn run(
    module: &'static Module,
    arguments: Map,
    call: &Call,
    limit: Duration,
    waits: bool,
    ended: impl FnOnce(String) + Send + 'static,
) -> Result<Outcome> {
    if let Some(name) =
        module.name.strip_prefix("ansible.builtin.").filter(|name| IN_FOREGROUND.contains(name))
    {
        return Err(Error::failed(format!("This action ({name}) does not support async.")));
    }
    let mut detached = call.clone();
    detached.context.background = Some(limit);
    let work = async move {
        let outcome = tokio::time::timeout(
            limit + GRACE * u32::from(module.starts_jobs),
            module.run(arguments, &detached),
        )
        .await;
        outcome.unwrap_or_else(|_| Ok(overran(limit)))
    };
    let work = gate::carried(work).boxed().shared();
    let started = if module.starts_jobs { Some(work.clone().await?) } else { None };
    let id = match started.as_ref().and_then(|outcome| outcome.fields.get("ansible_job_id")) {
        Some(id) => id.to_string(),
        None => {
            let id = Job::new_id();
            let own_id = id.clone();
            tokio::spawn(work.clone().map(|_| ended(own_id)));
            call.services.shared::<Jobs>().lock().insert(id.clone(), Known::Here(work));
            id
        }
    };
    if !waits {
        return Ok(Outcome::changed().with_fields(progress(&find(&id, call).await?, false)));
    }
    let deadline = Deadline::after(limit + GRACE).pausing(Duration::from_secs(1));
    loop {
        match status(&id, call, POLL_TURN).await {
            Ok(Some(outcome)) => {
                return forget(&id, call)
                    .await
                    .map(|()| if outcome.fields.contains("timedout") { overran(limit) } else { outcome });
            }
            Ok(None) if !deadline.has_passed() => {}
            Ok(None) => return Ok(overran(limit)),
            Err(error) if error.kind() == ErrorKind::Unreachable && !deadline.has_passed() => {
                deadline.pause().await;
            }
            Err(error) => return Err(error),
        }
    }
}

/// For a module that was given `Context::background`. `describe` makes the result once the command has ended.
pub async fn start(
    call: &Call,
    command: Command,
    describe: impl Fn(&Output) -> Outcome + Send + Sync + 'static,
) -> Result<Outcome> {
    let job = call.target.start_job(command).await?;
    call.services
        .shared::<Jobs>()
        .lock()
        .insert(job.id().to_owned(), Known::OnHost(job.clone(), std::sync::Arc::new(describe)));
    Ok(Outcome::changed().with_fields(progress(&job, false)))
}

/// Waits for the jobs that would end with this process.
pub async fn finish(services: &Services) {
    let jobs: Vec<_> = services.shared::<Jobs>().lock().drain().collect();
    for (id, job) in jobs {
        if let Known::Here(work) = job
            && let Err(error) = work.await
        {
            warn(error.context(format!("the background job {id} failed")));
        }
    }
}

async fn find(id: &str, call: &Call) -> Result<Job> {
    let known = call.services.shared::<Jobs>().lock().get(id).cloned();
    match known {
        Some(Known::OnHost(job, _)) => Ok(job),
        Some(Known::Here(_)) => {
            Job::new(id, call.target.address().workplace.async_dir.as_deref().unwrap_or("/tmp"))
        }
        None => call.target.find_job(id).await,
    }
}

/// The job's result, if it ends within `patience`.
async fn status(id: &str, call: &Call, patience: Duration) -> Result<Option<Outcome>> {
    let known = call.services.shared::<Jobs>().lock().get(id).cloned();
    let job = find(id, call).await?;
    let outcome = match known {
        Some(Known::Here(work)) => tokio::time::timeout(patience, work).await.ok().transpose()?,
        on_host => match call.target.job_status(&job, patience).await? {
            JobStatus::Running => None,
            JobStatus::Finished(output) => Some(match on_host {
                Some(Known::OnHost(_, describe)) => describe(&output),
                _ => of_earlier_run(&output),
            }),
            JobStatus::TimedOut => Some(Outcome::failure("Timeout exceeded").with("timedout", true)),
            JobStatus::Lost => {
                Some(Outcome::failure("the job ended without a result; its outcome is unknown"))
            }
            JobStatus::Unknown => Some(Outcome::failure("could not find job")),
        },
    };
    Ok(outcome.map(|outcome| outcome.with_fields(progress(&job, true))))
}

fn of_earlier_run(output: &Output) -> Outcome {
    let trimmed = |text: String| text.trim_end_matches(['\r', '\n']).to_owned();
    let streams = map! { "rc" => output.rc, "stdout" => trimmed(output.stdout_text()), "stderr" => trimmed(output.stderr_text()) };
    Outcome { failed: !output.succeeded(), ..Outcome::changed() }.with_fields(streams)
}

async fn forget(id: &str, call: &Call) -> Result<()> {
    let known = call.services.shared::<Jobs>().lock().get(id).cloned();
    if matches!(known, Some(Known::Here(_))) {
        Ok(())
    } else {
        gate::aside(call.target.remove_job(&find(id, call).await?)).await
    }
}

fn overran(limit: Duration) -> Outcome {
    Outcome::failure(format!("async task did not complete within the requested time - {}s", limit.as_secs()))
}

fn progress(job: &Job, finished: bool) -> Map {
    map! { "started" => true, "finished" => finished, "ansible_job_id" => job.id(), "results_file" => job.folder() }
}

choices! { enum Mode { Status = "status", Cleanup = "cleanup" } }

arguments! {
    struct AsyncStatus {
        /// The `ansible_job_id` of a task that ran with `async` and `poll: 0`.
        jid: String,
        /// With `cleanup`, remove what the job left on the host.
        mode: Mode = default("status"),
    }
}

impl Action for AsyncStatus {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let job = find(&self.jid, call).await?;
        if self.mode == Mode::Cleanup {
            if !call.check_mode {
                forget(&self.jid, call).await?;
            }
            return Ok(Outcome::ok().with("ansible_job_id", &self.jid).with("erased", job.folder()));
        }
        let running =
            || Outcome::ok().with_fields(progress(&job, false)).with("stdout", "").with("stderr", "");
        Ok(status(&self.jid, call, Duration::ZERO).await?.unwrap_or_else(running))
    }
}
