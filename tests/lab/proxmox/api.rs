//! The simulated REST API, which `simulator/api.py` serves over real TLS.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{first_state, script, visit_state};
use crate::support::tool;

pub const TOKEN_SECRET: &str = "planted-token-5f0c9e";

pub struct ProxmoxApi {
    pub url: String,
    pub fingerprint: String,
    pub(super) state_file: PathBuf,
    folder: tempfile::TempDir,
    server: Child,
}

impl ProxmoxApi {
    /// For a cluster of three nodes that have no SSH.
    pub fn start() -> Self {
        let api = Self::serving(Path::new("state.json"));
        let (mut state, node) = (first_state(9), json!({"home": "pve1", "online": true}));
        state["nodes"] = json!({"pve1": node, "pve2": node, "pve3": node});
        fs::write(&api.state_file, state.to_string()).unwrap();
        api
    }

    pub(super) fn serving(state_file: &Path) -> Self {
        let folder = tempfile::Builder::new().prefix("rplay-proxmox-api-").tempdir().unwrap();
        let state_file = folder.path().join(state_file);
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        fs::write(folder.path().join("certificate.pem"), identity.cert.pem()).unwrap();
        fs::write(folder.path().join("key.pem"), identity.signing_key.serialize_pem()).unwrap();
        // It ends when its input closes, however this process ends.
        let mut server = Command::new(tool("python3"))
            .args([&script("simulator/api.py"), &state_file])
            .current_dir(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut port = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut port).unwrap();
        let url = format!("https://127.0.0.1:{}", port.trim().parse::<u16>().expect("api.py did not start"));
        Self {
            url,
            fingerprint: hex::encode(Sha256::digest(identity.cert.der())),
            state_file,
            folder,
            server,
        }
    }

    pub fn authority(&self) -> PathBuf {
        self.folder.path().join("certificate.pem")
    }

    /// A value for `proxmox_api`, with a token and a CA file.
    pub fn access(&self) -> Value {
        json!({
            "url": self.url, "token_id": "root@pam!rplay", "token_secret": TOKEN_SECRET,
            "ca_file": self.authority(),
        })
    }

    /// Reads or alters the state that `simulator/world.py` describes.
    pub fn state<T>(&self, visit: impl FnOnce(&mut Value) -> T) -> T {
        visit_state(&self.state_file, visit)
    }

    /// The changes since the last call, such as `create 100` and `start 100`.
    pub fn take_events(&self) -> Vec<String> {
        self.state(super::take_events)
    }
}

impl Drop for ProxmoxApi {
    fn drop(&mut self) {
        let _ = self.server.wait();
    }
}
