//! The lab's own small API client, so that tests do not judge rplay's client by itself.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::Value as Json;

/// `Ok(None)` stands for "not found".
pub type Answer = Result<Option<Json>, String>;

#[derive(Clone)]
pub struct Api {
    client: reqwest::Client,
    server: String,
    token: String,
    /// The service account to act as, if any.
    account: Option<&'static str>,
}

impl Api {
    pub fn new(server: String, ca: &str, token: String) -> Self {
        #[allow(deprecated, reason = "ring needs no build tools")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let ca = reqwest::Certificate::from_pem(ca.as_bytes()).unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([ca]).build().unwrap();
        Self { client, server, token, account: None }
    }

    pub fn acting_as(&self, account: &'static str) -> Self {
        Self { account: Some(account), ..self.clone() }
    }

    pub async fn get(&self, path: &str) -> Answer {
        answer(self.request(Method::GET, path)).await
    }

    pub async fn apply(&self, path: &str, object: &Json) -> Answer {
        self.apply_with(path, object, "fieldManager=lab").await
    }

    pub async fn apply_with(&self, path: &str, object: &Json, query: &str) -> Answer {
        let request = self.request(Method::PATCH, &format!("{path}?{query}&force=true"));
        answer(request.header("content-type", "application/apply-patch+yaml").json(object)).await
    }

    pub async fn patch(&self, path: &str, patch: &Json) -> Answer {
        let request = self.request(Method::PATCH, &format!("{path}?fieldManager=lab"));
        answer(request.header("content-type", "application/merge-patch+json").json(patch)).await
    }

    pub async fn delete(&self, path: &str, options: &Json) -> Answer {
        answer(self.request(Method::DELETE, path).json(options)).await
    }

    /// Gives `react` every object of a collection, and each later version. When `react` fails or the
    /// server goes away, it starts again from the beginning.
    pub async fn follow<F: Future<Output = Answer>>(&self, path: &str, react: impl Fn(Api, Json) -> F) {
        loop {
            self.watch(path, &react).await;
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
    }

    async fn watch<F: Future<Output = Answer>>(
        &self,
        path: &str,
        react: &impl Fn(Api, Json) -> F,
    ) -> Option<()> {
        // Without a version, the server waits for its cache to catch up with etcd, which with etcd 3.4
        // happens only when this collection next changes.
        let path = format!("{path}?watch=true&resourceVersion=0");
        let mut response = self.request(Method::GET, &path).send().await.ok()?;
        let mut pending = Vec::new();
        loop {
            pending.extend(response.chunk().await.ok()??);
            while let Some(end) = pending.iter().position(|byte| *byte == b'\n') {
                let mut event: Json = serde_json::from_slice(pending.drain(..=end).as_slice()).ok()?;
                if event["type"] == "ADDED" || event["type"] == "MODIFIED" {
                    react(self.clone(), event["object"].take()).await.ok()?;
                }
            }
        }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.server)).bearer_auth(&self.token);
        match self.account {
            Some(account) => {
                request.header("Impersonate-User", account).header("Impersonate-Group", "system:masters")
            }
            None => request,
        }
    }
}

async fn answer(request: RequestBuilder) -> Answer {
    let sent = request.timeout(Duration::from_secs(120)).send().await;
    let response = sent.map_err(|error| format!("{error:?}"))?;
    let status = response.status();
    let text = response.text().await.map_err(|error| format!("{error:?}"))?;
    match status {
        StatusCode::NOT_FOUND => Ok(None),
        _ if status.is_success() => Ok(Some(serde_json::from_str(&text).unwrap_or(Json::String(text)))),
        _ => Err(format!("{status}: {text}")),
    }
}
