//! A machine config, as a node reads it.

use std::collections::HashMap;
use std::io::Write;
use std::net::IpAddr;
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::pki::Pair;
use crate::support::{run, tool};

/// The parts of `machine` that change without a reboot.
const LIVE_FIELDS: &str = "ca acceptedCAs time certSANs install network sysfs sysctls logging controlPlane \
                           kubelet kernel registries pods seccompProfiles nodeAnnotations nodeLabels nodeTaints";
const LIVE_FEATURES: &str = "kubernetesTalosAPIAccess kubePrism hostDNS imageCache nodeAddressSortAlgorithm";

#[derive(Clone)]
pub struct Config {
    pub text: String,
    pub documents: Vec<Value>,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, String> {
        let documents: Result<Vec<_>, _> =
            serde_yaml::Deserializer::from_str(text).map(Value::deserialize).collect();
        Ok(Self { text: text.to_owned(), documents: documents.map_err(|error| error.to_string())? })
    }

    /// Just enough for a control plane of a cluster whose secrets nobody has.
    pub fn of_another_cluster() -> Self {
        let authority = Pair::new_authority();
        let [crt, key] = [authority.certificate, authority.key].map(|pem| BASE64_STANDARD.encode(pem));
        Self::parse(&json!({"machine": {"type": "controlplane", "ca": {"crt": crt, "key": key}}}).to_string())
            .unwrap()
    }

    pub fn main(&self) -> Option<&Value> {
        self.documents.iter().find(|document| document.get("machine").is_some())
    }

    /// The string at a JSON pointer into the main document, or "".
    pub fn text_at(&self, pointer: &str) -> &str {
        self.main().and_then(|main| main.pointer(pointer)?.as_str()).unwrap_or_default()
    }

    pub fn pem_at(&self, pointer: &str) -> String {
        String::from_utf8(BASE64_STANDARD.decode(self.text_at(pointer)).unwrap()).unwrap()
    }

    pub fn pair_at(&self, pointer: &str) -> Pair {
        Pair {
            certificate: self.pem_at(&format!("{pointer}/crt")),
            key: self.pem_at(&format!("{pointer}/key")),
        }
    }

    pub fn is_control_plane(&self) -> bool {
        self.text_at("/machine/type") == "controlplane"
    }

    pub fn is_in_cluster_of(&self, other: &Self) -> bool {
        self.text_at("/machine/ca/crt") == other.text_at("/machine/ca/crt")
    }

    pub fn hostname(&self) -> Option<&str> {
        let from_document = self.of_kind("HostnameConfig").find_map(|document| document["hostname"].as_str());
        from_document.or(Some(self.text_at("/machine/network/hostname")).filter(|name| !name.is_empty()))
    }

    pub fn static_address(&self) -> Option<IpAddr> {
        let from_document =
            self.of_kind("LinkConfig").find_map(|link| link["addresses"][0]["address"].as_str());
        let network = from_document.unwrap_or(self.text_at("/machine/network/interfaces/0/addresses/0"));
        network.split('/').next()?.parse().ok()
    }

    pub fn kubernetes_version(&self) -> &str {
        tag(self.text_at("/machine/kubelet/image"))
    }

    pub fn needs_reboot_to_become(&self, next: &Self) -> bool {
        let fixed_part = |config: &Self| {
            let mut machine = config.main().unwrap()["machine"].as_object().unwrap().clone();
            machine.retain(|key, _| !LIVE_FIELDS.split_whitespace().any(|live| live == key));
            if let Some(features) = machine.get_mut("features").and_then(Value::as_object_mut) {
                features.retain(|key, _| !LIVE_FEATURES.split_whitespace().any(|live| live == key));
            }
            machine
        };
        fixed_part(self) != fixed_part(next)
    }

    fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.documents.iter().filter(move |document| document["kind"] == kind)
    }
}

pub fn tag(image: &str) -> &str {
    image.rsplit(':').next().unwrap()
}

/// The `12` of `v1.12.6`.
pub fn minor(version: &str) -> u32 {
    version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or(0)
}

/// The verdict of the real `talosctl validate --strict`. A text is judged once.
pub fn validate(text: &str) -> Result<(), String> {
    static VERDICTS: LazyLock<Mutex<HashMap<String, Result<(), String>>>> = LazyLock::new(Mutex::default);
    if let Some(verdict) = VERDICTS.lock().unwrap().get(text) {
        return verdict.clone();
    }
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    let arguments = ["validate", "--mode", "metal", "--strict", "--config"];
    let result = run(Command::new(tool("talosctl")).args(arguments).arg(file.path()));
    let verdict = if result.code == Some(0) { Ok(()) } else { Err(result.output().trim().to_owned()) };
    VERDICTS.lock().unwrap().insert(text.to_owned(), verdict.clone());
    verdict
}
