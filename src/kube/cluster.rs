//! The connection to one API server, shared by every task of a run.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use ::kube::client::Body;
use http::{Method, header};
use tokio::sync::Mutex;

use super::{Access, Json, Query, Resource, outage, proxy, text};
use crate::error::{Context, Error, Result};
use crate::gate;
use crate::waiting::Deadline;

/// Longer than the API server's own limit of a minute, so that its explanation arrives first.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
/// How long a server that has answered before may be away, as during a restart.
const OUTAGE: Duration = Duration::from_secs(120);
const PAGE_SIZE: &str = "500";

type Key = (Access, Vec<Option<Vec<u8>>>);
static CLUSTERS: LazyLock<Mutex<HashMap<Key, Arc<Cluster>>>> = LazyLock::new(Mutex::default);

pub struct Cluster {
    client: ::kube::Client,
    server: String,
    /// For messages: empty, or " through the proxy URL".
    route: String,
    /// The name that the kubeconfig expects in the server's certificate, if not the URL's.
    pub(super) tls_name: Option<String>,
    /// Shared by all clients of this server.
    has_answered: Arc<AtomicBool>,
    /// The kinds of each API version that was asked for.
    pub(super) discovered: Mutex<HashMap<String, Vec<Resource>>>,
}

pub(super) struct Request {
    method: Method,
    path: String,
    accept: &'static str,
    body: Option<(&'static str, Vec<u8>)>,
    changes: bool,
    repeatable: bool,
    patience: Option<Deadline>,
}

impl Request {
    pub fn new(method: Method, path: String, parameters: &[(&str, &str)]) -> Self {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        let path = if query.is_empty() { path } else { format!("{path}?{query}") };
        let changes = method != Method::GET && !parameters.contains(&("dryRun", "All"));
        Self {
            changes,
            method,
            path,
            accept: "application/json",
            body: None,
            repeatable: true,
            patience: None,
        }
    }

    pub fn get(path: String) -> Self {
        Self::new(Method::GET, path, &[])
    }

    pub fn accepting(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    /// Sending an object that has only a `generateName` twice would make two objects.
    pub fn with_body(self, content_type: &'static str, body: &Json) -> Self {
        let repeatable = self.method != Method::POST || !super::name(body).is_empty();
        Self { body: Some((content_type, super::json_as_yaml(body).into_bytes())), repeatable, ..self }
    }

    /// Tries again until `deadline` while an admission webhook cannot be reached.
    pub fn patient_until(self, deadline: Deadline) -> Self {
        Self { patience: Some(deadline), ..self }
    }
}

pub(super) struct Reply {
    pub code: u16,
    pub body: Json,
    pub warnings: Vec<String>,
}

impl Reply {
    pub fn message(&self) -> String {
        match self.body.as_str().unwrap_or_else(|| text(&self.body, "/message")).trim() {
            "" => format!("the API server answered {}", self.code),
            message => message.chars().take(2000).collect(),
        }
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.code)
    }

    pub fn into_body(self) -> Result<Json> {
        match self.code {
            _ if self.is_success() => Ok(self.body),
            401 => Err(Error::failed("the API server does not accept these credentials (401 Unauthorized)")
                .with_hint("check that the kubeconfig belongs to this cluster and has not expired")),
            _ => Err(Error::failed(self.message())),
        }
    }

    pub fn into_optional_body(self) -> Result<Option<Json>> {
        if self.code == 404 { Ok(None) } else { self.into_body().map(Some) }
    }

    fn is_webhook_outage(&self) -> bool {
        self.code == 500 && is_webhook_outage(&self.message())
    }

    /// A 429 with causes is an eviction that a disruption budget forbids, which is the caller's matter.
    fn is_server_outage(&self) -> bool {
        matches!(self.code, 502..=504)
            || (self.code == 429 && super::items(&self.body, "/details/causes").is_empty())
            || (self.code == 500 && self.message().contains("etcdserver:"))
    }
}

pub(super) fn is_webhook_outage(message: &str) -> bool {
    message.contains("failed calling webhook") || message.contains("conversion webhook for")
}

impl Cluster {
    /// The run's client for this access. Nothing is dialled until the first request.
    pub async fn connect(access: &Access) -> Result<Arc<Self>> {
        let key = (access.clone(), access.file_contents());
        let mut clusters = CLUSTERS.lock().await;
        if let Some(cluster) = clusters.get(&key) {
            return Ok(cluster.clone());
        }
        let (config, proxy) = access.client_config()?;
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let sibling = clusters.values().find(|other| other.server == server);
        let cluster = Arc::new(Self {
            has_answered: sibling.map(|other| other.has_answered.clone()).unwrap_or_default(),
            server,
            tls_name: config.tls_server_name.clone(),
            route: proxy.as_ref().map(|it| format!(" through the proxy {}", it.address)).unwrap_or_default(),
            client: proxy::client(config, proxy.as_ref())?,
            discovered: Mutex::default(),
        });
        clusters.insert(key, cluster.clone());
        Ok(cluster)
    }

    pub fn server(&self) -> &str {
        &self.server
    }

    /// Such as `v1.34.3`.
    pub async fn version(&self) -> Result<String> {
        let answer = self.send(&Request::get("/version".to_owned())).await?.into_body()?;
        Ok(text(&answer, "/gitVersion").to_owned())
    }

    /// Asks `/healthz` once.
    pub async fn check_health(&self, timeout: Duration) -> Result<()> {
        let reply = self.send_once(&Request::get("/healthz".to_owned()), timeout).await?;
        if reply.code != 500 {
            return reply.into_body().map(drop);
        }
        let message = reply.message();
        let failing: Vec<&str> = message.lines().filter_map(|line| line.strip_prefix("[-]")).collect();
        Err(Error::failed(format!("{} is not healthy: {}", self.server, failing.join("; "))))
    }

    pub async fn get(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Json>> {
        self.send(&Request::get(resource.object_path(namespace, name)?)).await?.into_optional_body()
    }

    pub async fn list(&self, resource: &Resource, query: &Query) -> Result<Vec<Json>> {
        Ok(self.list_versioned(resource, query).await?.0)
    }

    /// In every namespace. Empty if the cluster lacks the kind.
    pub async fn list_all(&self, api_version: &str, kind: &str) -> Result<Vec<Json>> {
        match self.find_resource(api_version, kind).await? {
            Some(resource) => self.list(&resource, &Query::default()).await,
            None => Ok(Vec::new()),
        }
    }

    /// The objects, and the resource version from which to watch them.
    pub(super) async fn list_versioned(
        &self,
        resource: &Resource,
        query: &Query,
    ) -> Result<(Vec<Json>, String)> {
        let path = resource.collection_path(query.namespace.as_deref())?;
        let (labels, fields) = query.selectors();
        let (mut objects, mut next) = (Vec::new(), String::new());
        loop {
            let parameters = [
                ("labelSelector", &*labels),
                ("fieldSelector", &*fields),
                ("limit", PAGE_SIZE),
                ("continue", &next),
            ];
            let reply = self.send(&Request::new(Method::GET, path.clone(), &parameters)).await?;
            let mut page = reply.into_optional_body()?.unwrap_or_default();
            if let Some(Json::Array(items)) = page.get_mut("items").map(Json::take) {
                objects.extend(items.into_iter().map(|item| resource.stamp(item)));
            }
            next = text(&page, "/metadata/continue").to_owned();
            if next.is_empty() {
                return Ok((objects, text(&page, "/metadata/resourceVersion").to_owned()));
            }
        }
    }

    /// Sends a request, and rides out a restart of a server that has answered before. Patient work
    /// also waits for one that has not.
    pub(super) async fn send(&self, request: &Request) -> Result<Reply> {
        if request.changes {
            gate::pass()?;
        }
        let patience = outage::patience();
        let outage = Deadline::after(patience.as_ref().map_or(OUTAGE, |it| it.length.max(OUTAGE)));
        loop {
            let known = self.has_answered.load(Ordering::Relaxed);
            let outcome = self.send_once(request, REQUEST_TIMEOUT).await;
            let deadline = match &outcome {
                Ok(reply) if reply.is_webhook_outage() => request.patience,
                Ok(reply) if reply.is_server_outage() && request.repeatable => Some(outage),
                Err(_) if known && request.repeatable => Some(outage),
                Err(error) if request.repeatable && outage::is_passing(error.message()) => {
                    patience.as_ref().map(|patience| patience.first_contact)
                }
                _ => None,
            };
            match deadline {
                Some(deadline) if !deadline.has_passed() => {
                    outage::report_retry(&outcome.map_or_else(|error| error.to_string(), |it| it.message()));
                    deadline.pause().await;
                }
                _ => return outcome,
            }
        }
    }

    async fn send_once(&self, request: &Request, timeout: Duration) -> Result<Reply> {
        let exchange = async {
            let (head, body) = self.open(request).await?.into_parts();
            let bytes = body.collect_bytes().await.with_context(|| format!("lost {}", self.server))?;
            let body = serde_json::from_slice(&bytes)
                .unwrap_or_else(|_| Json::String(String::from_utf8_lossy(&bytes).into_owned()));
            let warnings = head.headers.get_all(header::WARNING).iter().filter_map(warning_text).collect();
            self.has_answered.store(true, Ordering::Relaxed);
            Ok(Reply { code: head.status.as_u16(), body, warnings })
        };
        tokio::time::timeout(timeout, exchange).await.unwrap_or_else(|_| {
            Err(Error::failed(format!("{} did not answer within {} s", self.server, timeout.as_secs())))
        })
    }

    pub(super) async fn open(&self, request: &Request) -> Result<http::Response<Body>> {
        let head = http::Request::builder()
            .method(&request.method)
            .uri(&request.path)
            .header(header::ACCEPT, request.accept)
            .header(header::USER_AGENT, concat!("rplay/", env!("CARGO_PKG_VERSION")));
        let built = match &request.body {
            Some((kind, bytes)) => head.header(header::CONTENT_TYPE, *kind).body(Body::from(bytes.clone())),
            None => head.body(Body::empty()),
        };
        self.client.send(built.context("cannot form the request")?).await.map_err(|error| {
            let causes =
                std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
            let cause = causes.last().map(ToString::to_string).unwrap_or_default();
            Error::failed(format!(
                "cannot reach the Kubernetes API at {}{}: {cause}",
                self.server, self.route
            ))
        })
    }
}

/// The text of a header such as `299 - "v1 Endpoints is deprecated"`.
fn warning_text(value: &http::HeaderValue) -> Option<String> {
    let value = String::from_utf8_lossy(value.as_bytes());
    serde_json::from_str(value.splitn(3, ' ').nth(2)?).ok()
}
