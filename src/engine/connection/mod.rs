//! How to reach a host and who to be on it: variables win over keywords, and keywords over settings.
//!
//! Which machine and which account a task reaches are among its inputs. How it logs in may be mended before a resume.

mod containers;

use std::path::Path;
use std::time::Duration;

use super::Shared;
use super::task::Settings;
use crate::error::{Error, Result};
use crate::files;
use crate::inputs::unnoted;
use crate::modules::arguments::Coerce;
use crate::python::shlex;
use crate::secrets::masker;
use crate::target::{Address, Become, BecomeMethod, Container, Password, SshAddress, Transport, Workplace};

pub struct Sources<'a> {
    /// Templated for the task's own host.
    pub keywords: &'a Settings<'a>,
    /// The variables of the host that is reached, which may be a delegate.
    pub variables: &'a Settings<'a>,
    pub shared: &'a Shared,
}

impl Sources<'_> {
    /// Local tasks run in `playbook_folder`.
    pub fn address(&self, name: &str, playbook_folder: &Path) -> Result<Address> {
        let config = &self.shared.services.config;
        let connection: Option<String> = self.either(&["ansible_connection"], "connection")?;
        let connection = connection.as_deref().unwrap_or(&config.transport);
        let transport = match Kind::parse(connection)? {
            Kind::Local => Transport::Local { folder: Some(playbook_folder.to_owned()) },
            Kind::Ssh => Transport::Ssh(Box::new(self.ssh(name)?)),
            Kind::Container(read) => Transport::Container(Box::new(read(self, name)?)),
        };
        let python = unnoted(|| self.variables.variable(&["ansible_python_interpreter"]))?
            .unwrap_or_else(|| config.interpreter_python.clone());
        Ok(Address {
            name: name.to_owned(),
            workplace: self.workplace(matches!(transport, Transport::Ssh(_)))?,
            transport,
            python: Some(python).filter(|python| !python.starts_with("auto")),
        })
    }

    fn workplace(&self, is_ssh: bool) -> Result<Workplace> {
        let (config, variables) = (&self.shared.services.config, self.variables);
        let text = |name, setting: &String| {
            Result::<_>::Ok(variables.variable(&[name])?.unwrap_or_else(|| setting.clone()))
        };
        if let Some(kind) = variables.variable::<String>(&["ansible_shell_type"])?
            && matches!(kind.rsplit('.').next(), Some("powershell" | "cmd"))
        {
            return Err(
                Error::failed(format!("rplay has no shell type '{kind}'")).with_hint("a host needs /bin/sh")
            );
        }
        if variables.variable::<u64>(&["ansible_python_module_rlimit_nofile"])?.is_some_and(|limit| limit > 0)
        {
            return Err(Error::failed("rplay does not support ansible_python_module_rlimit_nofile")
                .with_hint("raise the limit in /etc/security/limits.conf, or with ulimit in the command"));
        }
        let shell =
            Some(text("ansible_shell_executable", &config.executable)?).filter(|shell| shell != "/bin/sh");
        let shell = shlex::split(&shell.unwrap_or_default()).map_err(|error| error.context("executable"))?;
        unnoted(|| {
            Ok(Workplace {
                shell,
                has_terminal: is_ssh
                    && variables.variable(&["ansible_ssh_use_tty"])?.unwrap_or(config.use_tty),
                // The default means the home, where rplay need leave no folder behind.
                remote_tmp: Some(text("ansible_remote_tmp", &config.remote_tmp)?)
                    .filter(|folder| folder != "~/.ansible/tmp"),
                system_tmpdirs: variables
                    .variable(&["ansible_system_tmpdirs"])?
                    .unwrap_or_else(|| config.system_tmpdirs.clone()),
                async_dir: Some(text("ansible_async_dir", &config.async_dir)?),
            })
        })
    }

    fn ssh(&self, name: &str) -> Result<SshAddress> {
        let host = self.variables.variable(&["ansible_ssh_host", "ansible_host"])?;
        unnoted(|| self.login(host.unwrap_or_else(|| name.to_owned())))
    }

    fn login(&self, host: String) -> Result<SshAddress> {
        let (config, variables) = (&self.shared.services.config, self.variables);
        let text = |names: &[&str]| variables.variable::<String>(names);
        let mut arguments = Vec::new();
        for (variable, setting) in [
            ("ansible_ssh_args", &config.ssh_args),
            ("ansible_ssh_common_args", &config.ssh_common_args),
            ("ansible_ssh_extra_args", &config.ssh_extra_args),
        ] {
            let line = text(&[variable])?;
            arguments.extend(
                shlex::split(line.as_ref().unwrap_or(setting)).map_err(|error| error.context(variable))?,
            );
        }
        if let Some(provider) = text(&["ansible_ssh_pkcs11_provider"])?
            .or_else(|| config.pkcs11_provider.clone())
            .filter(|provider| !provider.is_empty())
        {
            arguments.extend(["-I".to_owned(), provider]);
        }
        if self.password(&["ansible_ssh_private_key", "ansible_private_key"])?.is_some() {
            return Err(Error::failed("rplay does not take a key from ansible_private_key")
                .with_hint("add the key to an agent, or name its file in ansible_ssh_private_key_file"));
        }
        let key_file = text(&["ansible_ssh_private_key_file", "ansible_private_key_file"])?;
        let checking = variables.variable(&["ansible_ssh_host_key_checking", "ansible_host_key_checking"])?;
        Ok(SshAddress {
            host,
            port: self.either(&["ansible_ssh_port", "ansible_port"], "port")?.or(config.remote_port),
            user: self
                .either(&["ansible_ssh_user", "ansible_user"], "remote_user")?
                .or_else(|| config.remote_user.clone()),
            key_file: key_file
                .map(|path| files::expand_home(&path))
                .or_else(|| config.private_key_file.clone()),
            password: self
                .password(&["ansible_ssh_password", "ansible_ssh_pass", "ansible_password"])?
                .or_else(|| self.shared.options.connection_password.clone()),
            arguments,
            program: text(&["ansible_ssh_executable"])?
                .or_else(|| config.ssh_executable.clone().filter(|program| program != "ssh")),
            host_key_checking: checking.unwrap_or(config.host_key_checking),
            timeout: Duration::from_secs(
                variables.variable(&["ansible_ssh_timeout", "ansible_timeout"])?.unwrap_or(config.timeout),
            ),
        })
    }

    pub fn privileges(&self) -> Result<Option<Become>> {
        let config = &self.shared.services.config;
        if !self.either(&["ansible_become"], "become")?.unwrap_or(config.r#become) {
            return Ok(None);
        }
        let method: Option<String> = self.either(&["ansible_become_method"], "become_method")?;
        let method = BecomeMethod::parse(method.as_ref().unwrap_or(&config.become_method))?;
        let setting = |option| config.become_methods.get(method.name(), option);
        let option = |suffix| {
            let (own, general) =
                (format!("ansible_{}_{suffix}", method.name()), format!("ansible_become_{suffix}"));
            let given = self.either::<String>(&[&own, &general], &format!("become_{suffix}"))?;
            Result::<_>::Ok(given.or_else(|| setting(suffix)))
        };
        let own_password = format!("ansible_{}_pass", method.name());
        Ok(Some(Become {
            method,
            user: Some(option("user")?.unwrap_or_else(|| config.become_user.clone()))
                .filter(|user| !user.is_empty())
                .unwrap_or_else(|| "root".to_owned()),
            password: self
                .password(&[&own_password, "ansible_become_pass", "ansible_become_password"])?
                .or_else(|| self.shared.options.become_password.clone())
                .or_else(|| setting("pass").and_then(secret)),
            flags: option("flags")?
                .as_ref()
                .or(config.become_flags.as_ref())
                .map(|flags| shlex::split(flags))
                .transpose()?,
            exe: option("exe")?.or_else(|| config.become_exe.clone()),
            folder: match method {
                BecomeMethod::Sudo => self
                    .variables
                    .variable(&["ansible_sudo_chdir"])?
                    .or_else(|| setting("chdir"))
                    .filter(|folder| !folder.is_empty()),
                _ => None,
            },
            allows_same_user: config.become_allow_same_user,
        }))
    }

    fn either<T: Coerce>(&self, variables: &[&str], keyword: &str) -> Result<Option<T>> {
        self.variables
            .variable(variables)?
            .map_or_else(|| self.keywords.get(keyword), |value| Ok(Some(value)))
    }

    fn password(&self, names: &[&str]) -> Result<Option<Password>> {
        Ok(unnoted(|| self.variables.variable::<String>(names))?.and_then(secret))
    }
}

fn secret(password: String) -> Option<Password> {
    Some(password)
        .filter(|password| !password.is_empty())
        .inspect(|password| masker().add(password))
        .map(Password)
}

pub enum Kind {
    Local,
    Ssh,
    /// With the way to read its variables, given the host's name.
    Container(fn(&Sources<'_>, &str) -> Result<Container>),
}

impl Kind {
    pub fn parse(connection: &str) -> Result<Self> {
        Ok(match connection.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.") {
            "local" => Self::Local,
            "ssh" | "smart" | "paramiko" | "paramiko_ssh" => Self::Ssh,
            "docker" | "community.docker.docker" => Self::Container(containers::docker),
            "podman" | "containers.podman.podman" => Self::Container(containers::podman),
            "chroot" | "community.general.chroot" => Self::Container(containers::chroot),
            "kubectl" | "kubernetes.core.kubectl" => Self::Container(containers::kubectl),
            "pct"
            | "proxmox_pct_remote"
            | "community.proxmox.proxmox_pct_remote"
            | "community.general.proxmox_pct_remote" => Self::Container(containers::pct),
            _ => {
                return Err(Error::failed(format!("rplay has no connection '{connection}'"))
                    .with_hint("use ssh, local, docker, podman, chroot, kubectl or pct"));
            }
        })
    }
}

/// A delegate as results show it: `name`, or `name(address)`.
pub fn describe(name: &str, address: &Address) -> String {
    match &address.transport {
        Transport::Ssh(ssh) if ssh.host != name => format!("{name}({})", ssh.host),
        _ => name.to_owned(),
    }
}
