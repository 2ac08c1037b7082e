//! A node's images at the image factory, and the schematics that name them.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::try_join_all;
use sha2::{Digest, Sha256};

use super::dialect::{self, Fields};
use super::environment::Environment;
use super::talconfig::Cluster;
use super::{schema, template};
use crate::error::{Context, Error, Result};
use crate::talos::version::Version;
use crate::value::{Map, Value, map};

const DEADLINE: Duration = Duration::from_secs(30);
const PUBLIC_FACTORY: &str = "factory.talos.dev";

pub struct Image {
    /// With its tag.
    pub installer: String,
    pub iso_url: String,
    pub schematic: Schematic,
    /// The schematics that the factory must know for `installer` and `iso_url` to exist.
    needed: Vec<Schematic>,
}

#[derive(Clone)]
pub struct Schematic {
    pub id: String,
    canonical: String,
}

impl Schematic {
    fn new(fields: &Value) -> Self {
        let encoded = schema::encode(fields.as_map().unwrap_or(&Map::new()), schema::record("Schematic"));
        let canonical = dialect::emit(&encoded.into(), 4);
        Self { id: hex::encode(Sha256::digest(&canonical)), canonical }
    }
}

fn setting<'a>(settings: &'a Value, path: &str, default: &'a str) -> &'a str {
    Some(settings.text(path)).filter(|text| !text.is_empty()).unwrap_or(default)
}

impl Image {
    pub(super) fn new(
        node: &Value,
        factory: &Value,
        version: &Version,
        environment: &Environment,
    ) -> Result<Self> {
        let schematic = Schematic::new(node.at("schematic"));
        let media = node.get("imageSchematic").map_or_else(|| schematic.clone(), Schematic::new);
        let (protocol, registry) =
            (setting(factory, "protocol", "https"), setting(factory, "registryURL", PUBLIC_FACTORY));
        let (mode, arch) =
            (setting(node, "machineSpec.mode", "metal"), setting(node, "machineSpec.arch", "amd64"));
        let (secure, uki) = (node.flag("machineSpec.secureboot"), node.flag("machineSpec.useUKI"));
        let suffix = format!(".{}", setting(node, "machineSpec.imageSuffix", "iso"));
        let address = |field: &str, id: &str, usual: String| {
            let data = map! {
                "Protocol" => protocol, "RegistryURL" => registry, "ID" => id, "Version" => version.to_string(),
                "Mode" => mode, "Arch" => arch, "Secureboot" => secure, "UseUKI" => uki, "Suffix" => &suffix,
                "BootMethod" => setting(node, "machineSpec.bootMethod", "iso"),
            };
            match factory.text(field) {
                "" => Ok(usual),
                text => template::render(text, &data.into(), environment)
                    .map_err(|error| error.at(factory.at(field).position())),
            }
        };
        let variant = if secure { "-secureboot" } else { "" };
        let ending = if secure && uki { "-uki.efi" } else { &suffix };
        let usual_iso =
            format!("{protocol}://{registry}/image/{}/{version}/{mode}-{arch}{variant}{ending}", media.id);
        let iso_url = address("ISOURLTmpl", &media.id, usual_iso)?;
        let mut needed = Vec::from_iter(node.get("imageSchematic").map(|_| media));
        let installer = match node.text("talosImageURL") {
            "" => {
                needed.push(schematic.clone());
                let usual = format!("{registry}/{mode}-installer{variant}/{}:{version}", schematic.id);
                address("installerURLTmpl", &schematic.id, usual)?
            }
            untagged => format!("{untagged}:{version}"),
        };
        Ok(Self { installer, iso_url, schematic, needed })
    }
}

/// The schematics of a cluster, and where to send them. The factory serves no image for one it was never sent.
pub struct Registration {
    url: String,
    schematics: BTreeMap<String, String>,
}

impl Registration {
    pub fn of(cluster: &Cluster) -> Self {
        let factory = cluster.settings.at("imageFactory");
        let url = format!(
            "{}://{}/{}",
            setting(factory, "protocol", "https"),
            setting(factory, "registryURL", PUBLIC_FACTORY).trim_end_matches('/'),
            setting(factory, "schematicEndpoint", "schematics").trim_start_matches('/'),
        );
        let needed = cluster.nodes.iter().flat_map(|node| node.image.needed.clone());
        Self { url, schematics: needed.map(|schematic| (schematic.id, schematic.canonical)).collect() }
    }

    pub async fn send(&self) -> Result<()> {
        if self.schematics.is_empty() {
            return Ok(());
        }
        let client = reqwest::Client::builder().timeout(DEADLINE);
        // Loading the system's roots is slow, and fails where there are none.
        let client = if self.url.starts_with("http:") { client.tls_certs_only([]) } else { client };
        let client = client.build().context("cannot set up HTTPS")?;
        let sent =
            try_join_all(self.schematics.iter().map(|(id, text)| self.send_one(&client, id, text))).await;
        sent.map(drop).map_err(|error| {
            error.context(format!("cannot register a schematic at {}", self.url)).with_hint(
                "if the factory already knows it, use offline mode (--offline-mode, or offline: true)",
            )
        })
    }

    async fn send_one(&self, client: &reqwest::Client, id: &str, canonical: &str) -> Result<()> {
        let request =
            client.post(&self.url).header("content-type", "application/yaml").body(canonical.to_owned());
        let reply = request.send().await.map_err(reqwest::Error::without_url).context("no answer")?;
        let status = reply.status();
        let body = reply.text().await.context("no answer")?;
        if !status.is_success() {
            let reason: String = body.lines().next().unwrap_or_default().chars().take(200).collect();
            return Err(Error::failed(format!("it answered {status}: {reason}")));
        }
        match serde_json::from_str::<Value>(&body).unwrap_or_default().text("id") {
            "" => Err(Error::failed("its answer has no id")),
            theirs if theirs == id => Ok(()),
            theirs => Err(Error::failed(format!("it gave the id {theirs}, but rplay computed {id}"))
                .with_hint("set the node's talosImageURL to the factory's installer for that id")),
        }
    }
}
