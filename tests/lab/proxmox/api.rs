//! The simulated REST API, which `api.py` serves over real TLS.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{PASSWORD, script, visit_state};
use crate::support::tool;

pub const TOKEN_SECRET: &str = "planted-token-5f0c9e";

pub struct ProxmoxApi {
    pub url: String,
    pub fingerprint: String,
    folder: tempfile::TempDir,
    server: Child,
}

impl ProxmoxApi {
    pub fn start() -> Self {
        let folder = tempfile::Builder::new().prefix("rplay-proxmox-api-").tempdir().unwrap();
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let state = json!({
            "password": PASSWORD, "token": format!("root@pam!rplay={TOKEN_SECRET}"),
            "guests": {}, "isos": [], "dhcp": {}, "failing": {}, "events": [],
        });
        fs::write(folder.path().join("state.json"), state.to_string()).unwrap();
        fs::write(folder.path().join("certificate.pem"), identity.cert.pem()).unwrap();
        fs::write(folder.path().join("key.pem"), identity.signing_key.serialize_pem()).unwrap();
        // It ends when its input closes, however this process ends.
        let mut server = Command::new(tool("python3"))
            .arg(script("api.py"))
            .current_dir(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut port = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut port).unwrap();
        let url = format!("https://127.0.0.1:{}", port.trim().parse::<u16>().expect("api.py did not start"));
        Self { url, fingerprint: hex::encode(Sha256::digest(identity.cert.der())), folder, server }
    }

    /// A value for `proxmox_api`, with a token and a CA file.
    pub fn access(&self) -> Value {
        json!({
            "url": self.url, "token_id": "root@pam!rplay", "token_secret": TOKEN_SECRET,
            "ca_file": self.folder.path().join("certificate.pem"),
        })
    }

    /// Reads or alters the state that `api.py` describes.
    pub fn state<T>(&self, visit: impl FnOnce(&mut Value) -> T) -> T {
        visit_state(&self.folder.path().join("state.json"), visit)
    }

    /// The changes since the last call, such as `create 100` and `start 100`.
    pub fn take_events(&self) -> Vec<String> {
        self.state(super::take_events)
    }

    pub fn is_running(&self, name: &str) -> bool {
        self.state(|state| {
            let mut guests = state["guests"].as_object().unwrap().values();
            guests.any(|guest| guest["config"]["name"] == name && guest["status"] == "running")
        })
    }
}

impl Drop for ProxmoxApi {
    fn drop(&mut self) {
        let _ = self.server.wait();
    }
}
