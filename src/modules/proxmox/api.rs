//! The `api` argument, which every Proxmox module takes.

use crate::error::{Error, Result};
use crate::modules::arguments::seconds;
use crate::modules::{Context, arguments};
use crate::proxmox::{Client, Login, Trust};

arguments! {
    pub struct Api {
        /// Any node of the cluster, as `https://HOST:8006`.
        url: String,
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
        Client::connect(&self.url, &trust, &login, seconds(self.task_timeout)).await
    }
}
