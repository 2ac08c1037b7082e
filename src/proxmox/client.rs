//! Requests, logins and the tasks that slow calls start.

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode, redirect};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};
use url::Url;

use super::Trust;
use crate::error::{Context, Error, Result};

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
const REQUEST_DEADLINE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub enum Login {
    /// `id` is `USER@REALM!NAME`.
    Token {
        id: String,
        secret: String,
    },
    Password {
        user: String,
        password: String,
    },
}

pub struct Client {
    http: reqwest::Client,
    origin: String,
    credentials: HeaderMap,
    pub(super) task_timeout: Duration,
    distrust_hint: &'static str,
}

/// Makes `text` one part of a path.
pub fn segment(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Client {
    pub async fn connect(url: &str, trust: &Trust, login: &Login, task_timeout: Duration) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| url.scheme() == "https" && url.username().is_empty());
        let url = url.ok_or_else(|| Error::failed("the API's url must look like https://HOST:8006"))?;
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            // pveproxy drops idle connections within seconds, and a write cannot be sent twice.
            .pool_max_idle_per_host(0)
            .connect_timeout(CONNECT_DEADLINE)
            .timeout(REQUEST_DEADLINE);
        let http = trust.configure(http)?.build().context("cannot set up HTTPS")?;
        let origin = url.origin().ascii_serialization();
        let distrust_hint = trust.hint();
        let mut client = Self { http, origin, credentials: HeaderMap::new(), task_timeout, distrust_hint };
        match login {
            Login::Token { id, secret } => {
                client.present(AUTHORIZATION, &format!("PVEAPIToken={id}={secret}"))?;
            }
            Login::Password { user, password } => {
                let form = [("username", user.as_str()), ("password", password.as_str())];
                let session = client.send(Method::POST, "/access/ticket", &form).await?;
                if !session["NeedTFA"].is_null() {
                    return Err(Error::failed(format!("{user} needs a second factor; use an API token")));
                }
                let field = |name: &str| session[name].as_str().unwrap_or_default();
                client.present(COOKIE, &format!("PVEAuthCookie={}", field("ticket")))?;
                client
                    .present(HeaderName::from_static("csrfpreventiontoken"), field("CSRFPreventionToken"))?;
            }
        }
        Ok(client)
    }

    fn present(&mut self, header: HeaderName, secret: &str) -> Result<()> {
        let mut value = HeaderValue::from_str(secret)
            .map_err(|_| Error::failed("the API's credentials hold a line break or a control character"))?;
        value.set_sensitive(true);
        self.credentials.insert(header, value);
        Ok(())
    }

    pub async fn get(&self, path: &str) -> Result<Json> {
        self.send(Method::GET, path, &[]).await
    }

    pub async fn list(&self, path: &str) -> Result<Vec<Json>> {
        match self.get(path).await? {
            Json::Array(items) => Ok(items),
            _ => Err(Error::failed(format!("the answer to GET {path} is not a list"))),
        }
    }

    /// Makes a change, and waits for the task if it starts one.
    pub async fn change(&self, method: Method, path: &str, form: &[(&str, &str)]) -> Result<()> {
        self.change_with_warnings(method, path, form).await.map(drop)
    }

    /// If the task ends with warnings, this says how to read them.
    pub(super) async fn change_with_warnings(
        &self,
        method: Method,
        path: &str,
        form: &[(&str, &str)],
    ) -> Result<Option<String>> {
        crate::gate::pass()?;
        match self.send(method, path, form).await?.as_str().filter(|answer| answer.starts_with("UPID:")) {
            Some(task) => self.finish(task).await,
            None => Ok(None),
        }
    }

    async fn finish(&self, task: &str) -> Result<Option<String>> {
        let node = task.split(':').nth(1).unwrap_or_default();
        let path = format!("/nodes/{}/tasks/{}/status", segment(node), segment(task));
        let (deadline, mut pause) = (Instant::now() + self.task_timeout, Duration::from_millis(50));
        loop {
            // The task goes on whether or not one look at it succeeds.
            let last = match self.get(&path).await {
                Ok(status) if status["status"] == "stopped" => {
                    let log = format!("`pvenode task log '{task}'` on {node} shows its log");
                    return match status["exitstatus"].as_str().unwrap_or("no reason given") {
                        "OK" => Ok(None),
                        exit if exit.starts_with("WARNINGS:") => Ok(Some(log)),
                        reason => Err(Error::failed(format!("the task failed: {reason}")).with_hint(log)),
                    };
                }
                Ok(_) => "it is still running".to_owned(),
                Err(error) => error.message().to_owned(),
            };
            if Instant::now() >= deadline {
                let waited = self.task_timeout.as_secs();
                return Err(Error::failed(format!("gave up on the task {task} after {waited} s: {last}")));
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn send(&self, method: Method, path: &str, form: &[(&str, &str)]) -> Result<Json> {
        let attempt = format!("{method} {}/api2/json{path}", self.origin);
        let url = format!("{}/api2/json{path}", self.origin);
        let mut request = self.http.request(method.clone(), url).headers(self.credentials.clone());
        // pveproxy refuses a body with these.
        if ![Method::GET, Method::DELETE].contains(&method) {
            request = request.form(form);
        }
        let response =
            request.send().await.map_err(|error| self.explain(unanswered(&error)).context(&attempt))?;
        answer(response).await.map_err(|error| error.context(&attempt))
    }

    fn explain(&self, error: Error) -> Error {
        let hint = match error.message() {
            text if text.contains("not valid for name") => {
                "the certificate is trusted, but for other names; put one of those in the API's url"
            }
            text if text.contains("expired") => "renew the node's certificate, or check this machine's clock",
            text if text.contains("certificate") => self.distrust_hint,
            _ => "check the API's url, and that pveproxy runs there",
        };
        error.with_hint(hint)
    }
}

fn unanswered(error: &reqwest::Error) -> Error {
    let mut cause: &dyn std::error::Error = error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    Error::failed(cause.to_string())
}

async fn answer(response: Response) -> Result<Json> {
    let status = response.status();
    // Older releases give the reason only in the status line.
    let phrase = response.extensions().get::<hyper::ext::ReasonPhrase>();
    let phrase = phrase.map(|phrase| String::from_utf8_lossy(phrase.as_bytes()).into_owned());
    let body = response.bytes().await.map_err(|error| unanswered(&error))?;
    let mut body: Json = serde_json::from_slice(&body).unwrap_or_default();
    if status.is_success() {
        let data = body.get_mut("data").map(Json::take);
        return data.ok_or_else(|| Error::failed("the answer is not from a Proxmox VE API"));
    }
    let reason = body["message"].as_str().or(phrase.as_deref()).or(status.canonical_reason());
    let mut text = format!("{} {}", status.as_u16(), reason.unwrap_or_default().trim());
    for (parameter, complaint) in body["errors"].as_object().into_iter().flatten() {
        text += &format!(" {parameter}: {}", complaint.as_str().unwrap_or_default().trim());
    }
    Err(Error::failed(text).with_hint(match status {
        StatusCode::UNAUTHORIZED => Some(
            "check the token, or the user and password; playbooks/proxmox_token.yml renews the site's token",
        ),
        StatusCode::FORBIDDEN => {
            Some("playbooks/proxmox_token.yml grants the site's token what the declared VMs need")
        }
        _ => None,
    }))
}
