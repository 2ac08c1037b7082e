//! Running the `helm` program. Values travel on stdin and tokens in the environment, never in arguments.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::error::{Context, Error, Result};
use crate::files::{self, Duty, TempFolder};
use crate::gate;
use crate::kube::{Access, Kubeconfig, outage};
use crate::python::quote::quote;
use crate::waiting::Deadline;

/// For commands that at most download a chart.
const QUERY_TIMEOUT: Duration = Duration::from_secs(600);
pub(super) const RETRY_PAUSE: Duration = Duration::from_secs(3);

static MAJOR_VERSIONS: LazyLock<Mutex<HashMap<PathBuf, u32>>> = LazyLock::new(Mutex::default);

pub struct Helm {
    program: PathBuf,
    environment: Vec<(String, String)>,
    access: Option<Access>,
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub command: String,
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Helm's reason for failing, without the warnings that came before it.
    pub fn complaint(&self) -> &str {
        match self.stderr.split_once("Error: ").map_or(self.stderr.as_str(), |(_, rest)| rest).trim() {
            "" => "helm ended without giving a reason",
            complaint => complaint,
        }
    }

    pub(super) fn met_an_outage(&self) -> bool {
        !self.succeeded && outage::is_passing(self.complaint())
    }

    pub fn checked(self) -> Result<Self> {
        if self.succeeded { Ok(self) } else { Err(Error::failed(self.complaint())) }
    }
}

impl Helm {
    /// Finds `program`, a path or a name on the PATH. `environment` is added to rplay's own.
    pub fn locate(program: &Path, environment: Vec<(String, String)>) -> Result<Self> {
        let helm = Self { program: PathBuf::new(), environment, access: None };
        let found = crate::program::find_all(program, helm.variable("PATH").as_deref()).next();
        let found = found.ok_or_else(|| {
            Error::failed(format!("cannot find the program {}", program.display()))
                .with_hint("install Helm 3.14 or later on the PATH, or give its path as binary_path")
        })?;
        Ok(Self { program: files::absolute(&found), ..helm })
    }

    pub(super) fn for_cluster(mut self, access: Access, tls_name: Option<String>) -> Self {
        // Helm forgets the kubeconfig's `tls-server-name` when it is given another server.
        self.environment.extend(tls_name.map(|name| ("HELM_KUBETLS_SERVER_NAME".to_owned(), name)));
        Self { access: Some(access), ..self }
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let given = self.environment.iter().rev().find(|(key, _)| key == name);
        given.map(|(_, value)| value.clone()).or_else(|| std::env::var(name).ok())
    }

    pub(super) async fn major_version(&self) -> Result<u32> {
        let mut known = MAJOR_VERSIONS.lock().await;
        if let Some(major) = known.get(&self.program) {
            return Ok(*major);
        }
        let answer = self.run(&["version", "--short"], "").await?.checked()?.stdout;
        let major =
            answer.trim().trim_start_matches('v').split('.').next().and_then(|major| major.parse().ok());
        let major = major.filter(|major| *major >= 3).ok_or_else(|| {
            Error::failed(format!(
                "{} is not Helm 3 or 4: it says '{}'",
                self.program.display(),
                answer.trim()
            ))
        })?;
        known.insert(self.program.clone(), major);
        Ok(major)
    }

    /// The command as a user would type it.
    pub fn command_line(&self, arguments: &[impl AsRef<str>]) -> String {
        let words = arguments.iter().map(AsRef::as_ref);
        words.fold(self.program.display().to_string(), |line, word| format!("{line} {word}"))
    }

    /// A command for the user to run, with all that leads Helm to this cluster and not to their default one.
    pub(super) fn advice(&self, command: &str, server: &str) -> String {
        let access = self.access.clone().unwrap_or_default();
        let kubeconfig = match &access.kubeconfig {
            Some(Kubeconfig::Paths(paths)) => {
                quote(&paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(":"))
                    .into_owned()
            }
            Some(Kubeconfig::Text(_)) => "FILE_WITH_THE_TASKS_KUBECONFIG".to_owned(),
            None => "/dev/null".to_owned(),
        };
        let driver = self.variable("HELM_DRIVER").map(|driver| format!("HELM_DRIVER={} ", quote(&driver)));
        let settings = [
            ("context", access.context_name()),
            ("apiserver", Some(server.to_owned())),
            ("tls-server-name", self.variable("HELM_KUBETLS_SERVER_NAME")),
            ("ca-file", access.ca_cert.map(|path| path.display().to_string())),
            ("token", access.token.map(|_| "TOKEN".to_owned())),
            ("insecure-skip-tls-verify", (access.validate_certs == Some(false)).then(|| "true".to_owned())),
        ];
        let flags =
            settings.into_iter().filter_map(|(name, it)| Some(format!(" --kube-{name}={}", quote(&it?))));
        format!(
            "{}KUBECONFIG={kubeconfig} helm {command}{}",
            driver.unwrap_or_default(),
            String::from_iter(flags)
        )
    }

    /// Runs a command that does not change the cluster. Patient work runs it again after a network fault.
    pub async fn run(&self, arguments: &[impl AsRef<str>], input: &str) -> Result<Output> {
        let deadline = Deadline::after(outage::patience().map_or(Duration::ZERO, |it| it.length));
        loop {
            let output =
                self.execute(arguments, input, QUERY_TIMEOUT, [Stdio::piped(), Stdio::piped()]).await?;
            if !output.met_an_outage() || deadline.remaining() <= RETRY_PAUSE {
                return Ok(output);
            }
            outage::report_retry(output.complaint());
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    /// Runs a command that changes a release. Its output goes to files, nameless unless one is given: if
    /// rplay ends first, a broken pipe would kill Helm before it had recorded the release as failed.
    pub(super) async fn change(
        &self,
        arguments: &[String],
        input: &str,
        timeout: Duration,
        error_log: Option<&File>,
    ) -> Result<Output> {
        gate::pass()?;
        let attempt = "cannot keep helm's output";
        let open = |given: Option<&File>| {
            let file = given.map_or_else(tempfile::tempfile, File::try_clone);
            file.and_then(|file| Ok((file.try_clone()?.into(), file))).context(attempt)
        };
        let ((stdout, stdout_log), (stderr, stderr_log)) = (open(None)?, open(error_log)?);
        let output = self.execute(arguments, input, timeout, [stdout, stderr]).await?;
        let read = |mut log: File| {
            let mut bytes = Vec::new();
            log.rewind().and_then(|()| log.read_to_end(&mut bytes)).context(attempt)?;
            Ok::<_, Error>(String::from_utf8_lossy(&bytes).into_owned())
        };
        Ok(Output { stdout: read(stdout_log)?, stderr: read(stderr_log)?, ..output })
    }

    async fn execute(
        &self,
        arguments: &[impl AsRef<str>],
        input: &str,
        timeout: Duration,
        [stdout, stderr]: [Stdio; 2],
    ) -> Result<Output> {
        // Helm 3 prefers a folder named like the chart to the repository, so it works in an empty one.
        let folder = TempFolder::new(&std::env::temp_dir(), "rplay-helm-").context("cannot run helm")?;
        let child = Command::new(&self.program)
            .args(arguments.iter().map(AsRef::as_ref))
            .envs(self.environment.iter().cloned())
            .envs(self.access_variables(folder.path())?)
            .current_dir(folder.path())
            .stdin(whole_input(input).context("cannot pass the values to helm")?)
            .stdout(stdout)
            .stderr(stderr)
            // A closed terminal signals its whole group, and Helm would die of that with the release pending.
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot run {}", self.program.display()))?;
        let mut terminator = Terminator(child.id().and_then(|id| Pid::from_raw(i32::try_from(id).ok()?)));
        let _stopping = child.id().map(Duty::terminate_group);
        let finished = tokio::time::timeout(timeout, child.wait_with_output()).await;
        let command = self.command_line(arguments);
        let finished = finished
            .map_err(|_| Error::failed(format!("`{command}` did not end within {} s", timeout.as_secs())))?;
        terminator.0 = None;
        let finished = finished.with_context(|| format!("cannot run `{command}`"))?;
        Ok(Output {
            command,
            succeeded: finished.status.success(),
            stdout: String::from_utf8_lossy(&finished.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&finished.stderr).into_owned(),
        })
    }

    /// Sets every one of Helm's connection variables, so that it talks to the cluster that rplay reads.
    fn access_variables(&self, folder: &Path) -> Result<Vec<(&'static str, OsString)>> {
        let Some(access) = &self.access else { return Ok(Vec::new()) };
        let kubeconfig = match &access.kubeconfig {
            None => "/dev/null".into(),
            Some(Kubeconfig::Paths(paths)) => {
                std::env::join_paths(paths).context("cannot name the kubeconfig")?
            }
            Some(Kubeconfig::Text(text)) => {
                let path = folder.join("kubeconfig");
                files::write_atomically(&path, text.as_bytes(), 0o600)?;
                path.into()
            }
        };
        let text = |value: &Option<String>| OsString::from(value.clone().unwrap_or_default());
        Ok(vec![
            ("KUBECONFIG", kubeconfig),
            ("HELM_KUBECONTEXT", text(&access.context)),
            ("HELM_KUBEAPISERVER", text(&access.server)),
            ("HELM_KUBETOKEN", text(&access.token)),
            ("HELM_KUBECAFILE", access.ca_cert.clone().unwrap_or_default().into()),
            ("HELM_KUBEINSECURE_SKIP_TLS_VERIFY", (access.validate_certs == Some(false)).to_string().into()),
        ])
    }
}

/// A nameless file rather than a pipe: if rplay were killed while it wrote to a pipe, Helm would
/// install the release with the values that had come so far.
fn whole_input(input: &str) -> std::io::Result<File> {
    #[cfg(target_os = "linux")]
    let mut file = File::from(rustix::fs::memfd_create("values", rustix::fs::MemfdFlags::CLOEXEC)?);
    #[cfg(not(target_os = "linux"))]
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind().map(|()| file)
}

/// Asks Helm to stop when its task is cancelled. Killing it would leave the release pending.
struct Terminator(Option<Pid>);

impl Drop for Terminator {
    fn drop(&mut self) {
        if let Some(pid) = self.0 {
            kill_process_group(pid, Signal::TERM).ok();
        }
    }
}

/// The flags whose switch is on.
pub fn switches<const N: usize>(table: [(bool, &str); N]) -> impl Iterator<Item = String> {
    table.into_iter().filter(|(on, _)| *on).map(|(_, flag)| flag.to_owned())
}
