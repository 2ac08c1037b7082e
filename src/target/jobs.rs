//! Commands that carry on when the connection, or rplay, is gone.
//!
//! A job is a private folder on the host, with the command's output and, at the end, its exit code.

use std::time::Duration;

use futures_util::future::join_all;
use futures_util::try_join;
use tokio::time::{Instant, sleep};

use super::request::{timed_out, unexpected_reply};
use super::{Command, Observer, Output, Target};
use crate::error::{Error, ErrorKind, Result};

const SCRIPT: &str = include_str!("jobs.sh");
/// How long one request waits on the host for a job to end.
const WAIT_TURN: Duration = Duration::from_secs(10);
/// How long a host may stay out of reach while its job is awaited.
const RECONNECT_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    id: String,
    folder: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobStatus {
    Running,
    Finished(Output),
    /// It was killed at its deadline.
    TimedOut,
    /// It ended without a result, as when the host restarts.
    Lost,
    /// The host has no such job.
    Unknown,
}

impl Job {
    pub fn new(id: &str, parent: &str) -> Result<Self> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'.';
        if id.is_empty() || !id.bytes().all(is_plain) {
            return Err(Error::failed(format!("'{id}' is not a job id")));
        }
        Ok(Self { id: id.to_owned(), folder: format!("{}/.rplay-job-{id}", parent.trim_end_matches('/')) })
    }

    /// It has the form of Ansible's.
    pub fn new_id() -> String {
        format!("j{}.{}", rand::random::<u64>(), std::process::id())
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn folder(&self) -> &str {
        &self.folder
    }
}

/// `folders` are tried in turn.
fn script<'a>(action: &str, limit: Duration, folders: impl IntoIterator<Item = &'a Job>) -> Command {
    let command = Command::script(SCRIPT).arg(action).arg(limit.as_secs_f64().ceil().to_string());
    command.args(folders.into_iter().map(Job::folder)).arg("--")
}

impl Observer {
    /// The places that a job may have, best first.
    async fn job_places(&self, id: &str, preferred: Option<&str>) -> Result<Vec<Job>> {
        let (login, mut places) = (self.login().await?, Vec::new());
        for parent in preferred.into_iter().chain(["/tmp", "/var/tmp", "~"]) {
            let parent = std::path::Path::new(&login.cwd).join(self.expand(parent).await?);
            places.push(Job::new(id, &parent.to_string_lossy())?);
        }
        Ok(places)
    }

    /// A job that [`Target::start_job`] made, perhaps in another run. It may be unknown to the host.
    pub async fn find_job(&self, id: &str) -> Result<Job> {
        let mut places = self.job_places(id, self.address().workplace.async_dir.as_deref()).await?;
        let found = join_all(places.iter().map(|job| self.exists(job.folder()))).await;
        Ok(places.swap_remove(found.iter().position(|found| matches!(found, Ok(true))).unwrap_or(0)))
    }

    /// Waits up to `limit`, which may be zero, for the job to end.
    pub async fn job_status(&self, job: &Job, limit: Duration) -> Result<JobStatus> {
        let state = self.query(script("status", limit, [job])).await?.require_success("the job's monitor")?;
        let rc = match state.stdout_text().trim() {
            "running" => return Ok(JobStatus::Running),
            "timeout" => return Ok(JobStatus::TimedOut),
            "lost" => return Ok(JobStatus::Lost),
            "unknown" => return Ok(JobStatus::Unknown),
            code => code.parse().map_err(|_| unexpected_reply())?,
        };
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| format!("{}/{name}", job.folder()));
        let (stdout, stderr) = try_join!(self.read(&stdout), self.read(&stderr))?;
        Ok(JobStatus::Finished(Output {
            rc,
            stdout: stdout.unwrap_or_default(),
            stderr: stderr.unwrap_or_default(),
        }))
    }
}

impl Target {
    /// Starts `command` and returns at once. The host itself enforces the deadline, and a missing
    /// program shows as exit code 127.
    pub async fn start_job(&self, command: Command) -> Result<Job> {
        self.launch(command, self.address().workplace.async_dir.as_deref()).await
    }

    async fn launch(&self, mut command: Command, preferred: Option<&str>) -> Result<Job> {
        let places = self.job_places(&Job::new_id(), preferred).await?;
        let launcher = script("start", command.deadline.take().unwrap_or_default(), &places);
        command.argv.splice(..0, launcher.argv);
        command.sink = None;
        let chosen = self.run(command).await?.require_success("the job's launcher")?.stdout_text();
        places.into_iter().find(|job| job.folder == chosen).ok_or_else(unexpected_reply)
    }

    /// Removes the job's files from the host, without stopping it.
    pub async fn remove_job(&self, job: &Job) -> Result<()> {
        self.remove(job.folder()).await
    }

    /// Runs a command that must not be interrupted, such as a package transaction, and waits for it
    /// across lost connections. Dropping the future leaves it running.
    pub async fn run_detached(&self, command: Command) -> Result<Output> {
        let (program, deadline) = (command.program().to_owned(), command.deadline);
        let job = self.launch(command, None).await?;
        let mut last_contact = Instant::now();
        let status = loop {
            match self.job_status(&job, WAIT_TURN).await {
                Ok(JobStatus::Running) => last_contact = Instant::now(),
                Ok(status) => break status,
                Err(error) if error.kind() != ErrorKind::Unreachable => return Err(error),
                Err(_) if last_contact.elapsed() < RECONNECT_LIMIT => sleep(Duration::from_secs(1)).await,
                Err(error) => return Err(error.context(format!("{program} may still be running"))),
            }
        };
        self.remove_job(&job).await?;
        match status {
            JobStatus::Finished(output) => Ok(output),
            JobStatus::TimedOut => {
                Err(timed_out(deadline.unwrap_or_default()).context(format!("cannot run {program}")))
            }
            _ => Err(Error::failed(format!("{program} ended without a result; its outcome is unknown"))),
        }
    }
}
