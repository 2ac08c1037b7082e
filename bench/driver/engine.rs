//! The programs that run playbooks, each set up to be as fast as its documentation allows.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Project, tool, tools};

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    Ansible,
    Mitogen,
    Volant,
}

impl Peer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ansible => "Ansible",
            Self::Mitogen => "Mitogen",
            Self::Volant => "volant",
        }
    }

    pub fn program(self) -> Option<PathBuf> {
        match self {
            Self::Ansible | Self::Mitogen => Some(tool("ansible-playbook")),
            Self::Volant => std::env::split_paths(&std::env::var_os("PATH")?)
                .map(|folder| folder.join("volant-playbook"))
                .find(|path| path.is_file()),
        }
    }

    /// The run has its own processes, so that no shared SSH connection outlives it.
    pub fn command(self, project: &Project, program: &Path) -> Command {
        let mut command = tuned(project, Path::new("unshare"));
        command.args(["--pid", "--fork", "--mount-proc"]).arg(program);
        match self {
            Self::Ansible => &mut command,
            Self::Mitogen => command
                .env("PYTHONPATH", tools().join("mitogen"))
                .env("ANSIBLE_STRATEGY", "mitogen_linear")
                .env("ANSIBLE_STRATEGY_PLUGINS", tools().join("mitogen/ansible_mitogen/plugins/strategy")),
            Self::Volant => command
                .env("VOLANT_RUNTIME", "system")
                .env("VOLANT_PYTHON", tools().join("python/bin/python")),
        };
        command
    }
}

/// `program` with the settings that all engines get.
pub fn tuned(project: &Project, program: &Path) -> Command {
    let mut command = project.command(program);
    command.envs([("ANSIBLE_FORKS", "50"), ("ANSIBLE_PIPELINING", "True"), ("ANSIBLE_TIMEOUT", "120")]);
    command.env("ANSIBLE_SSH_CONTROL_PATH_DIR", project.home());
    command
}
