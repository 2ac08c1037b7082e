//! How to reach a cluster and log in: a kubeconfig, and the settings that override it.

use std::path::PathBuf;
use std::time::Duration;

use ::kube::config as file;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::proxy::{Proxy, ProxyVariables};
use crate::error::{Context, Error, Result};
use crate::files;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Kubeconfig {
    /// Merged as kubectl merges the entries of `KUBECONFIG`.
    Paths(Vec<PathBuf>),
    Text(String),
}

/// A context of a kubeconfig, and the CA certificates that it trusts, in DER.
pub struct TrustingContext {
    pub name: String,
    pub is_current: bool,
    pub authorities: Vec<Vec<u8>>,
}

impl Kubeconfig {
    /// The service account of the pod that rplay runs in, if it does.
    pub fn of_this_pod(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let setting = |name| variable(name).filter(|value| !value.is_empty());
        let (host, port) = (setting("KUBERNETES_SERVICE_HOST")?, setting("KUBERNETES_SERVICE_PORT")?);
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        // The token is named and not copied, because the kubelet renews it.
        let token = format!("{SERVICE_ACCOUNT}/token");
        let cluster = serde_json::json!({
            "server": format!("https://{host}:{port}"),
            "certificate-authority": format!("{SERVICE_ACCOUNT}/ca.crt"),
        });
        let config = serde_json::json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "in-cluster",
            "clusters": [{"name": "in-cluster", "cluster": cluster}],
            "users": [{"name": "pod", "user": {"tokenFile": token}}],
            "contexts": [{"name": "in-cluster", "context": {"cluster": "in-cluster", "user": "pod"}}],
        });
        std::path::Path::new(&token).exists().then(|| Self::Text(config.to_string()))
    }

    pub fn exists(&self) -> bool {
        !matches!(self, Self::Paths(paths) if !paths.iter().any(|path| path.exists()))
    }

    /// Logs in to nothing, and runs no credential plugin.
    pub fn contexts(&self) -> Result<Vec<TrustingContext>> {
        let file = read(self)?;
        let authorities = |context: &file::NamedContext| {
            let name = &context.context.as_ref()?.cluster;
            let cluster = file.clusters.iter().find(|cluster| cluster.name == *name)?.cluster.as_ref()?;
            match &cluster.certificate_authority_data {
                Some(data) => BASE64_STANDARD.decode(data).ok(),
                None => std::fs::read(cluster.certificate_authority.as_ref()?).ok(),
            }
        };
        let contexts = file.contexts.iter().map(|context| TrustingContext {
            name: context.name.clone(),
            is_current: file.current_context.as_ref() == Some(&context.name),
            authorities: authorities(context).map(certificates).unwrap_or_default(),
        });
        Ok(contexts.collect())
    }
}

/// The DER of each block of a PEM text.
pub fn certificates(text: impl AsRef<[u8]>) -> Vec<Vec<u8>> {
    pem::parse_many(text).unwrap_or_default().into_iter().map(pem::Pem::into_contents).collect()
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// Without one, `server` and the credentials below stand alone.
    pub kubeconfig: Option<Kubeconfig>,
    pub context: Option<String>,
    pub server: Option<String>,
    pub token: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub ca_cert: Option<PathBuf>,
    pub client_cert: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    pub validate_certs: Option<bool>,
    /// CA certificates, in DER. If there are any, the server must be theirs, whatever else is set.
    pub authorities: Vec<Vec<u8>>,
    pub impersonate_user: Option<String>,
    pub impersonate_groups: Vec<String>,
    /// They count unless the kubeconfig has a `proxy-url`.
    pub proxies: ProxyVariables,
}

impl Access {
    /// The kubeconfig's path, if no such file exists.
    pub fn missing_kubeconfig(&self) -> Option<&PathBuf> {
        match &self.kubeconfig {
            Some(kubeconfig @ Kubeconfig::Paths(paths)) if !kubeconfig.exists() => paths.first(),
            _ => None,
        }
    }

    /// The content of the kubeconfig files, which a play may rewrite while it runs.
    pub(super) fn file_contents(&self) -> Vec<Option<Vec<u8>>> {
        match &self.kubeconfig {
            Some(Kubeconfig::Paths(paths)) => paths.iter().map(|path| std::fs::read(path).ok()).collect(),
            _ => Vec::new(),
        }
    }

    /// The context that is used, also if none is named.
    pub(super) fn context_name(&self) -> Option<String> {
        self.context.clone().or_else(|| read(self.kubeconfig.as_ref()?).ok()?.current_context)
    }

    pub(super) fn client_config(&self) -> Result<(::kube::Config, Option<Proxy>)> {
        let (mut config, proxy_url) = match (&self.kubeconfig, &self.server) {
            (Some(kubeconfig), _) => self.select_context(read(kubeconfig)?)?,
            (None, Some(server)) => (::kube::Config::new(parse_server(server)?), None),
            (None, None) => return Err(Error::failed("neither a kubeconfig nor an API server is given")),
        };
        if let Some(server) = &self.server {
            config.cluster_url = parse_server(server)?;
        }
        if let Some(path) = &self.ca_cert {
            let blocks = certificates(files::read_text(path)?);
            if blocks.is_empty() {
                return Err(Error::failed(format!("{} holds no PEM certificate", path.display())));
            }
            config.root_cert = Some(blocks);
        }
        if let Some(validate) = self.validate_certs {
            config.accept_invalid_certs = !validate;
        }
        if !self.authorities.is_empty() {
            if config.cluster_url.scheme_str() != Some("https") {
                return Err(Error::failed(format!(
                    "{} has no certificate to show whose it is",
                    config.cluster_url
                )));
            }
            (config.root_cert, config.accept_invalid_certs) = (Some(self.authorities.clone()), false);
        }
        self.override_login(&mut config.auth_info);
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        // `Cluster` retries, within its caller's deadline.
        config.default_retry = false;
        config.proxy_url = None;
        let proxy = proxy_url.as_deref().or(self.proxies.proxy_for(&config.cluster_url));
        let proxy = proxy.map(Proxy::parse).transpose()?;
        Ok((config, proxy))
    }

    /// Also gives the cluster's `proxy-url`.
    fn select_context(&self, mut kubeconfig: file::Kubeconfig) -> Result<(::kube::Config, Option<String>)> {
        let names: Vec<&str> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
        let known = format!("its contexts are: {}", names.join(", "));
        let wanted = self.context.clone().or(kubeconfig.current_context.take()).unwrap_or_default();
        let Some(context) = kubeconfig.contexts.iter().find(|context| context.name == wanted) else {
            return Err(Error::failed(match wanted.as_str() {
                _ if names.is_empty() => "the kubeconfig has no contexts".to_owned(),
                "" => format!("the kubeconfig has no current context; {known}"),
                _ => format!("the kubeconfig has no context '{wanted}'; {known}"),
            }));
        };
        let cluster = context.context.as_ref().map(|context| &context.cluster);
        let entry = kubeconfig.clusters.iter_mut().find(|entry| Some(&entry.name) == cluster);
        let proxy_url = entry.and_then(|entry| entry.cluster.as_mut()?.proxy_url.take());
        kubeconfig.current_context = Some(wanted);
        let config = ::kube::Config::try_from(kubeconfig).context("cannot use the kubeconfig")?;
        Ok((config, proxy_url.filter(|url| !url.is_empty())))
    }

    /// Credentials given by name replace the kubeconfig's: a left-over certificate would outrank a token.
    fn override_login(&self, login: &mut file::AuthInfo) {
        let text = |path: &Option<PathBuf>| path.as_ref().map(|path| path.to_string_lossy().into_owned());
        if self.token.is_some() || self.username.is_some() || self.client_cert.is_some() {
            *login = file::AuthInfo {
                token: self.token.clone().map(Into::into),
                username: self.username.clone(),
                password: self.password.clone().map(Into::into),
                client_certificate: text(&self.client_cert),
                client_key: text(&self.client_key),
                ..Default::default()
            };
        }
        if self.impersonate_user.is_some() {
            login.impersonate = self.impersonate_user.clone();
        }
        if !self.impersonate_groups.is_empty() {
            login.impersonate_groups = Some(self.impersonate_groups.clone());
        }
    }
}

fn read(kubeconfig: &Kubeconfig) -> Result<file::Kubeconfig> {
    // The parser's own message quotes the text, and with it keys and tokens.
    let explain = |what: String, file: String| {
        move |error| match error {
            file::KubeconfigError::ReadConfig(cause, _) => {
                Error::failed(format!("cannot read {what}: {cause}"))
            }
            _ => Error::failed(format!("{what} is malformed"))
                .with_hint(format!("`kubectl config view --kubeconfig {file}` says where")),
        }
    };
    let paths = match kubeconfig {
        Kubeconfig::Text(text) => {
            return file::Kubeconfig::from_yaml(text)
                .map_err(explain("the kubeconfig".to_owned(), "FILE".to_owned()));
        }
        Kubeconfig::Paths(paths) => paths,
    };
    // Like kubectl, pass over missing entries of a list, unless all are missing.
    let any_exists = paths.iter().any(|path| path.exists());
    paths.iter().filter(|path| !any_exists || path.exists()).try_fold(
        file::Kubeconfig::default(),
        |merged, path| {
            file::Kubeconfig::read_from(path)
                .and_then(|next| merged.merge(next))
                .map_err(explain(format!("the kubeconfig {}", path.display()), path.display().to_string()))
        },
    )
}

fn parse_server(server: &str) -> Result<http::Uri> {
    server
        .parse::<http::Uri>()
        .ok()
        .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some())
        .ok_or_else(|| {
            Error::failed(format!("'{server}' is not an API server URL")).with_hint("write https://HOST:PORT")
        })
}
