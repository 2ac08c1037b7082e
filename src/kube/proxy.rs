//! Reaching an API server through a proxy. It is chosen by Go's rules, so that Helm takes the same way.

use std::net::IpAddr;

use ::kube::client::{Body, ConfigExt};
use ::kube::{Client, Config};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::rt::TokioExecutor;
use ipnet::IpNet;
use tower::{BoxError, Service, ServiceBuilder};
use url::Url;

use crate::error::{Context, Error, Result};
use crate::secrets::masker;

const ATTEMPT: &str = "cannot set up the Kubernetes client";

/// `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct ProxyVariables {
    https: Option<String>,
    http: Option<String>,
    exempt: String,
}

impl ProxyVariables {
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let either = |name: &str| {
            [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|value| !value.is_empty())
        };
        let exempt = either("NO_PROXY").unwrap_or_default().to_lowercase();
        Self { https: either("HTTPS_PROXY"), http: either("HTTP_PROXY"), exempt }
    }

    pub(super) fn proxy_for(&self, server: &Uri) -> Option<&str> {
        let (proxy, usual_port) =
            if server.scheme_str() == Some("https") { (&self.https, 443) } else { (&self.http, 80) };
        let host = server.host()?.trim_matches(['[', ']']).to_lowercase();
        let port = server.port_u16().unwrap_or(usual_port);
        let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback());
        let is_exempt = self.exempt.split(',').any(|entry| exempts(entry.trim(), &host, port));
        proxy.as_deref().filter(|_| !is_local && !is_exempt)
    }
}

fn exempts(entry: &str, host: &str, port: u16) -> bool {
    let address = host.parse::<IpAddr>().ok();
    if let Ok(network) = entry.parse::<IpNet>().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from)) {
        return address.is_some_and(|address| network.contains(&address));
    }
    let name = entry.strip_suffix(&format!(":{port}")).unwrap_or(entry).trim_matches(['[', ']']);
    match (address, name.strip_prefix("*.").or(name.strip_prefix('.'))) {
        _ if entry == "*" => true,
        (Some(address), _) => name.parse() == Ok(address),
        (None, Some(domain)) => host.ends_with(&format!(".{domain}")),
        (None, None) => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
    }
}

pub(super) struct Proxy {
    /// Without the login.
    pub address: Uri,
    login: Option<(String, String)>,
}

impl Proxy {
    /// Errors do not quote the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let malformed = || {
            Error::failed("the proxy for the Kubernetes API is not an http, https or socks5 URL")
                .with_hint("check the kubeconfig's proxy-url, and HTTPS_PROXY")
        };
        let text = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
        let url = Url::parse(&text).map_err(|_| malformed())?;
        if !matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h") {
            return Err(malformed());
        }
        let decode = |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
        let login = (decode(url.username()), decode(url.password().unwrap_or_default()));
        masker().add(&login.1);
        let (host, port) = (url.host_str().ok_or_else(malformed)?, url.port_or_known_default());
        let address = format!("{}://{host}:{}", url.scheme(), port.unwrap_or(1080));
        let address = address.parse().map_err(|_| malformed())?;
        Ok(Self { address, login: Some(login).filter(|(user, _)| !user.is_empty()) })
    }
}

/// The `kube` crate's own support is not used: it applies `NO_PROXY` to a kubeconfig's `proxy-url`, and
/// refuses lists that kubectl takes.
pub(super) fn client(config: Config, proxy: Option<&Proxy>) -> Result<Client> {
    let Some(Proxy { address, login }) = proxy else { return Client::try_from(config).context(ATTEMPT) };
    let mut direct = HttpConnector::new();
    direct.enforce_http(false);
    direct.set_connect_timeout(config.connect_timeout);
    if address.scheme_str().is_some_and(|scheme| scheme.starts_with("socks")) {
        let socks = SocksV5::new(address.clone(), direct);
        return match login.clone() {
            Some((user, password)) => client_over(socks.with_auth(user, password), config),
            None => client_over(socks, config),
        };
    }
    // As in kubectl, a proxy that speaks TLS must have a certificate that the kubeconfig trusts.
    let mut to_proxy = config.clone();
    to_proxy.tls_server_name = None;
    let to_proxy = to_proxy.rustls_https_connector_with_connector(direct).context(ATTEMPT)?;
    let mut tunnel = Tunnel::new(address.clone(), to_proxy);
    if let Some((user, password)) = login {
        let header = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
        tunnel = tunnel.with_auth(header.parse().context(ATTEMPT)?);
    }
    client_over(tunnel, config)
}

fn client_over<C>(connector: C, config: Config) -> Result<Client>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let connector = config.rustls_https_connector_with_connector(connector).context(ATTEMPT)?;
    let http = hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build::<_, Body>(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer().context(ATTEMPT)?)
        .layer(config.extra_headers_layer().context(ATTEMPT)?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, config.default_namespace))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (exempt, server, is_direct) in [
            ("", "https://api.lan:6443", false),
            ("", "https://127.0.0.9:6443", true),
            ("", "https://localhost", true),
            ("", "http://api.lan", true),
            ("*", "https://10.0.0.1", true),
            ("other, LAN,", "https://api.lan:6443", true),
            ("an,", "https://api.lan", false),
            (".api.lan", "https://api.lan", false),
            ("*.lan", "https://api.lan", true),
            ("api.lan:6443", "https://api.lan:6443", true),
            ("api.lan:6443", "https://api.lan", false),
            ("<local>,10.0.0.0/8", "https://10.1.2.3:6443", true),
            ("10.1.2.3:443", "https://10.1.2.3", true),
            ("2.3", "https://10.1.2.3", false),
            ("[fd00::1]:6443", "https://[fd00::1]:6443", true),
        ] {
            let variables = ProxyVariables::read(|name| match name {
                "https_proxy" => Some("proxy:3128".to_owned()),
                "NO_PROXY" => Some(exempt.to_owned()),
                _ => None,
            });
            assert_eq!(
                variables.proxy_for(&server.parse().unwrap()).is_none(),
                is_direct,
                "{exempt} {server}"
            );
        }
    }
}
