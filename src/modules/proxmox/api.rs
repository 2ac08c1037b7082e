//! The `api` argument, which every Proxmox module takes.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::sleep;

use crate::error::{Error, Result};
use crate::modules::arguments::seconds;
use crate::modules::{Context, arguments};
use crate::proxmox::{Client, Login, Trust};

/// What each node has over the next. One that is switched off does not refuse: it says nothing.
const HEAD_START: Duration = Duration::from_secs(1);

arguments! {
    pub struct Api {
        /// Any node of the cluster, as `https://HOST:8006`.
        url: String,
        /// Other nodes of the cluster, for when that one does not answer.
        fallback_urls: Vec<String> = default(""),
        /// An API token's id, as `USER@REALM!NAME`.
        token_id: Option<String>,
        /// That token's secret.
        token_secret: Option<String> = secret(),
        /// Who logs in with `password`.
        user: String = default("root@pam"),
        /// A password, in place of a token.
        password: Option<String> = secret(),
        /// A copy of /etc/pve/pve-root-ca.pem. With neither this nor `fingerprint`, the system's authorities count.
        ca_file: Option<String>,
        /// The SHA-256 fingerprint of the node's certificate.
        fingerprint: Option<String>,
        /// Seconds to wait for each task, such as a download.
        task_timeout: u32 = default("900"),
    }
}

impl Api {
    pub(super) async fn connect(&self, context: &Context) -> Result<Client> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let login = match (given(&self.token_id), given(&self.token_secret), given(&self.password)) {
            (Some(id), Some(secret), None) => Login::Token { id, secret },
            (None, None, Some(password)) => Login::Password { user: self.user.clone(), password },
            _ => return Err(Error::failed("the API needs either token_id and token_secret, or password")),
        };
        let trust = match (given(&self.ca_file), given(&self.fingerprint)) {
            (None, None) => Trust::System,
            (Some(path), None) => Trust::CaFile(context.local_path(&path)),
            (None, Some(fingerprint)) => Trust::Fingerprint(fingerprint),
            (Some(_), Some(_)) => return Err(Error::failed("give the API ca_file or fingerprint, not both")),
        };
        let (trust, login, limit) = (&trust, &login, seconds(self.task_timeout));
        if self.fallback_urls.is_empty() {
            return Client::connect(&self.url, trust, login, limit).await;
        }
        let urls = [&self.url].into_iter().chain(&self.fallback_urls);
        let attempt = |(place, url): (u32, &'_ String)| {
            let url = url.clone();
            async move {
                sleep(HEAD_START * place).await;
                let client = Client::connect(&url, trust, login, limit).await?;
                client.list("/nodes").await.map(|_| client)
            }
        };
        let mut attempts: FuturesUnordered<_> = (0..).zip(urls).map(attempt).collect();
        let mut first_error = None;
        while let Some(attempt) = attempts.next().await {
            match attempt {
                Ok(client) => return Ok(client),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| Error::failed("no node answers")))
    }
}
