//! The arguments that say which cluster a task is about, and their `K8S_AUTH_*` variables.

use super::definitions::to_json;
use crate::error::{Error, Result};
use crate::kube::helm::Helm;
use crate::kube::{self, Access, Kubeconfig, ProxyVariables};
use crate::modules::{Context, Outcome, arguments};
use crate::secrets::masker;
use crate::value::Value;

arguments! {
    pub struct Connection {
        /// A path, several separated by colons, or the configuration itself. The default is
        /// `KUBECONFIG`, then `~/.kube/config`.
        kubeconfig: Option<Value> = aliases(&["kubeconfig_path"]),
        /// The kubeconfig's context.
        context: Option<String> = aliases(&["kube_context"]),
        /// The API server's URL, in place of the kubeconfig's.
        host: Option<String>,
        /// A bearer token.
        api_key: Option<String> = secret(),
        /// The file of the CA that signed the API server's certificate.
        ca_cert: Option<String> = aliases(&["ssl_ca_cert"]),
        /// Whether to check the API server's certificate.
        validate_certs: Option<bool> = aliases(&["verify_ssl"]),
    }
}

arguments! {
    pub struct ApiConnection {
        common: Connection,
        /// For basic authentication.
        username: Option<String>,
        /// For basic authentication.
        password: Option<String> = secret(),
        /// A client certificate's file.
        client_cert: Option<String> = aliases(&["cert_file"]),
        /// The file of its key.
        client_key: Option<String> = aliases(&["key_file"]),
        /// Act as this user.
        impersonate_user: Option<String>,
        /// Act as a member of these groups.
        impersonate_groups: Option<Vec<String>>,
    }
}

arguments! {
    pub struct HelmConnection {
        common: Connection,
        /// The `helm` program, if it is not on the PATH.
        binary_path: Option<String>,
    }
}

/// On another host the task would mean that host's kubeconfig, files and network, which may well
/// lead to a different cluster than the controller's.
fn require_controller(call: &Context) -> Result<()> {
    if call.is_local {
        return Ok(());
    }
    Err(Error::failed(format!(
        "Kubernetes and Helm modules run only on the controller, and this task for {} would run on a remote host",
        call.host
    ))
    .with_hint("add `delegate_to: localhost`, and name a kubeconfig that is on the controller"))
}

/// The argument, or else the first of its variables that is set. An empty one counts as not set.
fn setting(call: &Context, argument: &Option<String>, variables: &[&str]) -> Option<String> {
    let from_environment =
        variables.iter().filter_map(|name| call.environment_variable(&format!("K8S_AUTH_{name}")));
    argument.iter().cloned().chain(from_environment).find(|value| !value.is_empty())
}

impl Connection {
    /// `login` holds the credentials that only some modules take.
    fn access(&self, call: &Context, login: Access) -> Result<Access> {
        require_controller(call)?;
        let from_environment = setting(call, &None, &["VERIFY_SSL", "VALIDATE_CERTS"]).map(|text| {
            Value::from(text)
                .to_flag()
                .ok_or_else(|| Error::failed("K8S_AUTH_VERIFY_SSL is neither true nor false"))
        });
        let mut access = Access {
            context: setting(call, &self.context, &["CONTEXT"]),
            server: setting(call, &self.host, &["HOST"]),
            token: setting(call, &self.api_key, &["API_KEY"]),
            ca_cert: setting(call, &self.ca_cert, &["SSL_CA_CERT", "CA_CERT"])
                .map(|path| call.local_path(&path)),
            validate_certs: self.validate_certs.map(Ok).or(from_environment).transpose()?,
            proxies: ProxyVariables::read(|name| call.environment_variable(name)),
            ..login
        };
        access.token.iter().chain(&access.password).for_each(|secret| masker().add(secret));
        let has_login = access.token.is_some() || access.username.is_some() || access.client_cert.is_some();
        let paths = |list: &str| kubeconfig_at(call, list);
        let named = self.kubeconfig.as_ref().and_then(Value::as_str).map(str::to_owned);
        access.kubeconfig = match (&self.kubeconfig, setting(call, &named, &["KUBECONFIG"])) {
            (Some(inline @ Value::Map(_)), _) => {
                let users = inline.get("users").and_then(Value::as_list).unwrap_or_default();
                users.iter().filter_map(|entry| entry.get("user")).for_each(|user| masker().add_value(user));
                Some(Kubeconfig::Text(to_json(inline)?.to_string()))
            }
            // Text with a line break is a kubeconfig's content, and must not be shown as a path.
            (None | Some(Value::Str(_)), Some(text)) if text.contains(['\n', '{']) => {
                Some(Kubeconfig::Text(text))
            }
            (None | Some(Value::Str(_)), Some(list)) => Some(paths(&list)),
            (None, None) if has_login && access.server.is_some() => None,
            (None, None) => {
                let list = call.environment_variable("KUBECONFIG").filter(|list| !list.is_empty());
                let usual = paths(list.as_deref().unwrap_or("~/.kube/config"));
                // A task that names a cluster in any way does not mean the pod's own.
                let names_none = list.is_none() && access.server.is_none() && access.context.is_none();
                let in_pod = Kubeconfig::of_this_pod(|name| call.environment_variable(name));
                Some(in_pod.filter(|_| names_none && !usual.exists()).unwrap_or(usual))
            }
            // Falling back to the default here could send the task to the wrong cluster.
            (Some(_), _) => return Err(Error::failed("kubeconfig must be a path or a dict, and not empty")),
        };
        Ok(access)
    }
}

/// `list` holds paths with colons between. In a dry run, an earlier task may have planned the file.
pub fn kubeconfig_at(call: &Context, list: &str) -> Kubeconfig {
    let paths: Vec<_> = list.split(':').filter(|it| !it.is_empty()).map(|it| call.local_path(it)).collect();
    let planned = if let [path] = paths.as_slice() { call.planned_file(path) } else { None };
    planned.map_or(Kubeconfig::Paths(paths), Kubeconfig::Text)
}

/// Reads the argument `authority`. Empty text gives none.
pub fn authorities(text: &Option<String>) -> Result<Vec<Vec<u8>>> {
    let text = text.as_deref().unwrap_or_default();
    let certificates = kube::certificates(text);
    if certificates.is_empty() && !text.is_empty() {
        return Err(Error::failed("argument 'authority' holds no PEM certificate"));
    }
    Ok(certificates)
}

impl ApiConnection {
    pub fn access(&self, call: &Context) -> Result<Access> {
        let path =
            |argument, variables| setting(call, argument, variables).map(|path| call.local_path(&path));
        let groups = setting(call, &None, &["IMPERSONATE_GROUPS"]);
        let groups = groups.map(|list| list.split(',').map(str::to_owned).collect());
        let login = Access {
            username: setting(call, &self.username, &["USERNAME"]),
            password: setting(call, &self.password, &["PASSWORD"]),
            client_cert: path(&self.client_cert, &["CERT_FILE", "CLIENT_CERT"]),
            client_key: path(&self.client_key, &["KEY_FILE", "CLIENT_KEY"]),
            impersonate_user: setting(call, &self.impersonate_user, &["IMPERSONATE_USER"]),
            impersonate_groups: self.impersonate_groups.clone().or(groups).unwrap_or_default(),
            ..Access::default()
        };
        self.common.access(call, login)
    }
}

impl HelmConnection {
    pub fn helm(&self, call: &Context) -> Result<Helm> {
        locate_helm(call, self.binary_path.as_deref())
    }

    pub fn access(&self, call: &Context) -> Result<Access> {
        self.common.access(call, Access::default())
    }
}

/// The answer of a dry run whose earlier tasks would have made the cluster and its kubeconfig.
pub fn not_yet(call: &Context, access: &Access) -> Option<Outcome> {
    let path = access.missing_kubeconfig().filter(|_| call.check_mode)?;
    Some(Outcome::unknown(format!("there is no kubeconfig at {} yet", path.display())))
}

pub fn locate_helm(call: &Context, binary_path: Option<&str>) -> Result<Helm> {
    require_controller(call)?;
    let program = match binary_path {
        Some(path) if path.contains('/') => call.local_path(path),
        name => name.unwrap_or("helm").into(),
    };
    Helm::locate(&program, call.environment.clone())
}
