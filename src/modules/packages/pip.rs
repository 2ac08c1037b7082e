//! `pip`: Python packages, for the system or in a virtual environment.
//!
//! Only pip knows what it will do, so this is an action. A dry run reports a change when in doubt.

use super::pip_requirement::{has_version, is_met, rejoin};
use super::transaction::detached;
use crate::error::{Error, Result};
use crate::modules::arguments::at_most_one;
use crate::modules::system::facts::interpreter;
use crate::modules::system::tools::{query_text, tool};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};
use crate::python::shlex;
use crate::target::{Command, Output};
use crate::value::map;

pub const MODULE: Module = Module::action::<Pip>(
    "ansible.builtin.pip",
    "Installs or removes Python packages",
    Place::Host,
    Conduct::Converges,
);

choices! {
    enum State {
        Present = "present",
        Latest = "latest",
        Reinstalled = "forcereinstall",
        Absent = "absent",
    }
}

arguments! {
    struct Pip {
        /// Requirements as pip takes them: names with or without versions, paths or URLs.
        name: Option<Vec<String>>,
        /// The version of the one package in `name`.
        version: Option<String>,
        /// A requirements file on the host, instead of `name`.
        requirements: Option<String>,
        /// Whether the packages are installed.
        state: State = default("present"),
        /// The virtual environment to use. It is created if it is missing.
        virtualenv: Option<String>,
        /// The command that creates it, such as `python3 -m venv`.
        virtualenv_command: String = default("virtualenv"),
        /// The Python that `virtualenv` creates it with.
        virtualenv_python: Option<String>,
        /// Lets a new environment see the system's packages.
        virtualenv_site_packages: bool = default("false"),
        /// The pip to run, instead of `python3 -m pip`.
        executable: Option<String>,
        /// Further options for pip.
        extra_args: Option<String>,
        /// Installs the packages as links to their sources.
        editable: bool = default("false"),
        /// The folder to run in.
        chdir: Option<String>,
        /// The umask for the installed files, in octal.
        umask: Option<String>,
        /// Allows changes to a Python that the system's package manager owns.
        break_system_packages: bool = default("false"),
    }
}

fn failure(argv: Vec<String>, output: &Output) -> Outcome {
    let (stdout, stderr) = (output.stdout_text(), output.stderr_text());
    let complaint = if stderr.trim().is_empty() { &stdout } else { &stderr };
    Outcome::failure(format!("{} failed: {}", argv.first().map_or("pip", String::as_str), complaint.trim()))
        .with_fields(map! { "cmd" => argv, "rc" => output.rc, "stdout" => stdout, "stderr" => stderr })
}

impl Pip {
    fn check(&self) -> Result<()> {
        at_most_one(&[("executable", self.executable.is_some()), ("virtualenv", self.virtualenv.is_some())])?;
        let fault = if self.name.is_some() == self.requirements.is_some() {
            "exactly one of 'name' and 'requirements' is needed"
        } else if self.version.is_some() && self.state == State::Latest {
            "'version' cannot be combined with state: latest"
        } else if self
            .umask
            .as_ref()
            .is_some_and(|umask| !u16::from_str_radix(umask, 8).is_ok_and(|bits| bits <= 0o777))
        {
            "'umask' must be an octal number in quotes, such as \"0022\""
        } else {
            return Ok(());
        };
        Err(Error::failed(fault))
    }

    fn packages(&self) -> Result<Vec<String>> {
        let packages = rejoin(self.name.as_deref().unwrap_or_default());
        match (self.version.as_deref().map(str::trim).filter(|version| !version.is_empty()), &packages[..]) {
            (None, _) => Ok(packages),
            (Some(version), [name]) if !has_version(name) => {
                Ok(vec![format!("{name}{}{version}", if has_version(version) { "" } else { "==" })])
            }
            _ => Err(Error::failed("'version' needs exactly one name, without a version of its own")),
        }
    }

    async fn pip(&self, call: &Call) -> Result<Vec<String>> {
        Ok(match (&self.virtualenv, &self.executable) {
            (Some(folder), _) => vec![format!("{folder}/bin/pip3")],
            (_, Some(executable)) => vec![executable.clone()],
            _ => {
                let python = interpreter::find(call).await?.unwrap_or_else(|| "python3".to_owned());
                shlex::split(&python)?.into_iter().chain(["-m".to_owned(), "pip".to_owned()]).collect()
            }
        })
    }

    fn arguments(&self, packages: &[String]) -> Result<Vec<String>> {
        let verb: &[&str] = match self.state {
            State::Present => &["install"],
            State::Latest => &["install", "-U"],
            State::Reinstalled => &["install", "-U", "--force-reinstall"],
            State::Absent => &["uninstall", "-y"],
        };
        let mut arguments: Vec<String> = verb.iter().map(ToString::to_string).collect();
        arguments.extend(
            shlex::split(self.extra_args.as_deref().unwrap_or_default())?
                .into_iter()
                .filter(|word| !self.editable || word != "-e"),
        );
        for package in packages {
            arguments.extend((self.editable && self.state != State::Absent).then(|| "-e".to_owned()));
            arguments.push(package.clone());
        }
        arguments.extend(self.requirements.iter().flat_map(|file| ["-r".to_owned(), file.clone()]));
        Ok(arguments)
    }

    fn creation(&self, folder: &str) -> Result<Vec<String>> {
        let mut argv = shlex::split(&self.virtualenv_command)?;
        if self.virtualenv_python.is_some()
            && argv.iter().any(|word| word == "venv" || word.ends_with("pyvenv"))
        {
            return Err(Error::failed("venv cannot use 'virtualenv_python'")
                .with_hint("name that Python in 'virtualenv_command'"));
        }
        argv.extend(self.virtualenv_site_packages.then(|| "--system-site-packages".to_owned()));
        argv.extend(self.virtualenv_python.as_ref().map(|python| format!("-p{python}")));
        argv.push(folder.to_owned());
        Ok(argv)
    }

    fn folder(&self) -> &str {
        self.chdir.as_deref().unwrap_or("/tmp")
    }

    async fn execute(&self, call: &Call, argv: &[String]) -> Result<Output> {
        let script = r#"[ -z "$1" ] || umask "$1"; [ -z "$2" ] || PATH=$2/bin:$PATH; shift 2; exec "$@""#;
        let settings = [&self.umask, &self.virtualenv].map(|setting| setting.clone().unwrap_or_default());
        let mut command = Command::script(script).args(settings).args(argv).cwd(self.folder());
        if self.break_system_packages {
            command = command.env("PIP_BREAK_SYSTEM_PACKAGES", "1");
        }
        detached(call, command).await
    }

    async fn listing(&self, call: &Call, pip: &[String]) -> Result<String> {
        let command = tool(pip).args(["list", "--format=freeze"]).env("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        query_text(&call.observer, command.cwd(self.folder())).await
    }

    async fn predict(&self, call: &Call, pip: &[String], packages: &[String]) -> Result<Outcome> {
        if self.extra_args.is_some()
            || packages.is_empty()
            || matches!(self.state, State::Latest | State::Reinstalled)
        {
            return Ok(Outcome::changed());
        }
        let listing = self.listing(call, pip).await?;
        let is_right = |package: &String| is_met(package, &listing) == Some(self.state == State::Present);
        let command = format!("{} list --format=freeze", pip.join(" "));
        let fields = map! { "cmd" => command, "stdout" => &listing, "stderr" => "" };
        Ok(Outcome::changed_if(!packages.iter().all(is_right)).with_fields(fields))
    }

    async fn expand_paths(&mut self, call: &Call) -> Result<()> {
        for path in [&mut self.virtualenv, &mut self.executable, &mut self.chdir].into_iter().flatten() {
            *path = call.observer.expand(path).await?;
        }
        if let Some(folder) = self.virtualenv.as_ref().filter(|folder| !folder.starts_with('/')) {
            self.virtualenv = Some(call.observer.realpath(&format!("{}/{folder}", self.folder())).await?);
        }
        Ok(())
    }
}

impl Action for Pip {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(mut self, call: &Call) -> Result<Outcome> {
        self.check()?;
        self.expand_paths(call).await?;
        let (pip, packages) = (self.pip(call).await?, self.packages()?);
        let mut is_changed = false;
        if let Some(folder) = &self.virtualenv
            && !call.observer.exists(&format!("{folder}/bin/activate")).await?
        {
            let argv = self.creation(folder)?;
            if call.check_mode {
                return Ok(Outcome::changed());
            }
            let output = self.execute(call, &argv).await?;
            if !output.succeeded() {
                return Ok(failure(argv, &output));
            }
            is_changed = true;
        }
        if packages.is_empty() && self.requirements.is_none() {
            return Ok(Outcome::changed_if(is_changed)
                .with_warning("'name' is empty, so there is nothing to install"));
        }
        if call.check_mode {
            return self.predict(call, &pip, &packages).await;
        }
        // pip installs from version control afresh each time, so there only the versions tell of a change.
        let from_sources = |package: &String| {
            ["git+", "hg+", "svn+", "bzr+"].iter().any(|scheme| package.starts_with(scheme))
        };
        let compares =
            self.state != State::Absent && (self.requirements.is_some() || packages.iter().any(from_sources));
        let before = if compares { Some(self.listing(call, &pip).await?) } else { None };
        let argv = [pip.clone(), self.arguments(&packages)?].concat();
        let output = self.execute(call, &argv).await?;
        if !output.succeeded() {
            return Ok(failure(argv, &output));
        }
        let stdout = output.stdout_text();
        is_changed |= match before {
            Some(before) => before != self.listing(call, &pip).await?,
            None => stdout.contains("Successfully installed") || stdout.contains("Successfully uninstalled"),
        };
        Ok(Outcome::changed_if(is_changed).with_fields(map! {
            "cmd" => argv, "name" => self.name, "version" => self.version, "state" => self.state.as_str(),
            "requirements" => self.requirements, "virtualenv" => self.virtualenv,
            "stdout" => stdout, "stderr" => output.stderr_text(),
        }))
    }
}
