//! The variables of the connections that enter a container, and the command line that each makes of them.

use super::Sources;
use crate::error::{Error, Result};
use crate::files;
use crate::inputs::unnoted;
use crate::python::shlex;
use crate::secrets::masker;
use crate::target::{Container, Password};
use crate::value::{Map, Value};

/// Drops the first word, which is the way to become root, for a user who is root.
const AS_ROOT: &str = r#"[ "$(id -u)" != 0 ] || shift; exec "$@""#;

/// Each of kubectl's flags, with the ends of its variables' names and its environment variables, strongest first.
const KUBECTL_FLAGS: [(&str, &str, &str); 8] = [
    ("--namespace", "namespace", "NAMESPACE"),
    ("--kubeconfig", "config kubeconfig", "KUBECONFIG"),
    ("--context", "context", "CONTEXT"),
    ("--server", "server host", "SERVER HOST"),
    ("--username", "user username", "USERNAME"),
    ("--client-certificate", "client_cert cert_file", "CERT_FILE"),
    ("--client-key", "client_key key_file", "KEY_FILE"),
    ("--certificate-authority", "ca_cert ssl_ca_cert", "SSL_CA_CERT"),
];

pub fn docker(sources: &Sources<'_>, host: &str) -> Result<Container> {
    let (config, variables) = (&sources.shared.services.config, sources.variables);
    let mut container = named("docker", sources.text(&["ansible_docker_host", "ansible_host"], host)?)?;
    container.user = sources.container_user(&["ansible_docker_user", "ansible_user"])?;
    let entry = &mut container.entry;
    entry.push("docker".to_owned());
    entry.extend(shlex::split(&sources.text(&["ansible_docker_extra_args"], &config.docker_extra_args)?)?);
    entry.extend(["exec".to_owned(), "-i".to_owned()]);
    entry.extend(container.user.iter().flat_map(|user| ["-u".to_owned(), user.clone()]));
    for (name, value) in variables.variable::<Map>(&["ansible_docker_extra_env"])?.unwrap_or_default() {
        let (name, value) = (name.to_string(), value.to_string());
        if masker().mask(&value) == value {
            entry.extend(["-e".to_owned(), format!("{name}={value}")]);
        } else {
            entry.extend(["-e".to_owned(), name.clone()]);
            container.environment.push((name, Password(value)));
        }
    }
    let folder = variables.variable(&["ansible_docker_working_dir"])?.or(config.docker_working_dir.clone());
    entry.extend(folder.into_iter().flat_map(|folder| ["-w".to_owned(), folder]));
    let is_privileged =
        variables.variable(&["ansible_docker_privileged"])?.unwrap_or(config.docker_privileged);
    entry.extend(is_privileged.then(|| "--privileged".to_owned()));
    entry.push(container.name.clone());
    Ok(container)
}

pub fn podman(sources: &Sources<'_>, host: &str) -> Result<Container> {
    let config = &sources.shared.services.config;
    let mut container = named("podman", sources.text(&["ansible_podman_host", "ansible_host"], host)?)?;
    container.user = sources.container_user(&["ansible_user"])?;
    let entry = &mut container.entry;
    entry.push(sources.text(&["ansible_podman_executable"], &config.podman_executable)?);
    entry.extend(shlex::split(&sources.text(&["ansible_podman_extra_args"], &config.podman_extra_args)?)?);
    entry.extend(["exec".to_owned(), "-i".to_owned()]);
    entry.extend(container.user.iter().flat_map(|user| ["--user".to_owned(), user.clone()]));
    entry.push(container.name.clone());
    Ok(container)
}

pub fn chroot(sources: &Sources<'_>, host: &str) -> Result<Container> {
    let mut container = named("chroot", sources.text(&["ansible_host"], host)?)?;
    let program = sources.text(&["ansible_chroot_exe"], &sources.shared.services.config.chroot_executable)?;
    container.name = files::absolute(container.name.as_ref()).to_string_lossy().into_owned();
    container.entry = vec![program, container.name.clone()];
    container.user = rustix::process::geteuid().is_root().then(|| "root".to_owned());
    Ok(container)
}

pub fn kubectl(sources: &Sources<'_>, host: &str) -> Result<Container> {
    let option = |ends: &str, settings: &str| {
        let names: Vec<_> = ends.split_whitespace().map(|end| format!("ansible_kubectl_{end}")).collect();
        let given = sources.variables.variable::<Value>(&Vec::from_iter(names.iter().map(String::as_str)))?;
        let set =
            || settings.split_whitespace().find_map(|name| std::env::var(format!("K8S_AUTH_{name}")).ok());
        Result::<_>::Ok(given.or_else(|| set().map(Value::from)).filter(|value| value.as_str() != Some("")))
    };
    let secret = unnoted(|| option("api_key token password", "API_KEY TOKEN PASSWORD"))?;
    if secret.is_some() || option("config kubeconfig", "")?.is_some_and(|it| it.as_map().is_some()) {
        return Err(Error::failed("the kubectl connection takes its credentials only from files")
            .with_hint("put them in a kubeconfig, and name it in ansible_kubectl_kubeconfig"));
    }
    let pod = option("pod", "POD")?.map(|pod| pod.to_string());
    let mut container = named("kubectl", pod.map_or_else(|| sources.text(&["ansible_host"], host), Ok)?)?;
    let entry = &mut container.entry;
    entry.push("kubectl".to_owned());
    for (flag, ends, settings) in KUBECTL_FLAGS {
        entry.extend(option(ends, settings)?.map(|value| format!("{flag}={value}")));
    }
    if option("validate_certs verify_ssl", "VERIFY_SSL")?.is_some_and(|it| it.to_flag() == Some(false)) {
        entry.push("--insecure-skip-tls-verify=true".to_owned());
    }
    let extra = option("extra_args", "EXTRA_ARGS")?.map(|line| line.to_string());
    entry.extend(shlex::split(&extra.unwrap_or_default())?);
    entry.extend(["exec".to_owned(), "-i".to_owned(), container.name.clone()]);
    entry.extend(option("container", "CONTAINER")?.map(|name| format!("--container={name}")));
    // Pods of one name are told apart by their cluster, namespace and container.
    container.name = entry[1..].join(" ");
    entry.push("--".to_owned());
    Ok(container)
}

/// The host's SSH variables lead to the Proxmox host.
pub fn pct(sources: &Sources<'_>, host: &str) -> Result<Container> {
    let vmid = sources.variables.variable::<u32>(&["proxmox_vmid"])?.ok_or_else(|| {
        Error::failed("the pct connection needs the container's id")
            .with_hint(format!("set proxmox_vmid for {host}"))
    })?;
    let ssh = sources.ssh(host)?;
    let method = sources.text(&["proxmox_become_method"], "sudo")?;
    let entry = ["/bin/sh", "-c", AS_ROOT, "sh", &method, "/usr/sbin/pct", "exec", &vmid.to_string(), "--"];
    let entry = entry.map(str::to_owned).to_vec();
    let container = named("pct", format!("{}/{vmid}", ssh.host))?;
    Ok(Container { entry, user: Some("root".to_owned()), host: Some(ssh), ..container })
}

fn named(kind: &'static str, name: String) -> Result<Container> {
    if name.is_empty() || name.starts_with('-') {
        return Err(Error::failed(format!("the {kind} connection cannot enter '{name}'"))
            .with_hint("check ansible_host"));
    }
    Ok(Container { kind, name, entry: Vec::new(), environment: Vec::new(), user: None, host: None })
}

impl Sources<'_> {
    fn text(&self, variables: &[&str], otherwise: &str) -> Result<String> {
        Ok(self.variables.variable(variables)?.unwrap_or_else(|| otherwise.to_owned()))
    }

    fn container_user(&self, variables: &[&str]) -> Result<Option<String>> {
        let user = self.either(variables, "remote_user")?.or(self.shared.services.config.remote_user.clone());
        Ok(user.filter(|user: &String| !user.is_empty()))
    }
}
