//! talconfig.yaml: the cluster and its nodes, as a talhelper user describes them.

mod check;

use std::path::{Path, PathBuf};

use super::addresses::{Network, is_example};
use super::dialect::{self, Fields};
use super::environment::Environment;
use super::image::Image;
use super::schema::{self, Decoder, Shape, Unknown};
use super::template;
use crate::error::{Error, Position, Result};
use crate::talos::version::{CONTRACTS, Version};
use crate::value::{Value, map};
use crate::warnings::warn;

pub struct Cluster {
    pub path: PathBuf,
    pub name: String,
    pub endpoint: String,
    pub talos_version: Version,
    pub kubernetes_version: Version,
    pub nodes: Vec<Node>,
    pub environment: Environment,
    /// The Talos minor version whose defaults and layout the configs follow.
    pub(super) contract: u32,
    pub(super) endpoint_host: String,
    /// Every field of the file, decoded.
    pub(super) settings: Value,
}

pub struct Node {
    pub hostname: String,
    /// Never empty.
    pub addresses: Vec<String>,
    pub role: Role,
    pub file_name: String,
    pub image: Image,
    /// The node's fields over its role's.
    pub(super) settings: Value,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    ControlPlane,
    Worker,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::ControlPlane => "controlplane",
            Self::Worker => "worker",
        }
    }
}

impl Node {
    /// The address of each machine that this entry stands for. Several are one machine's only if the entry
    /// gives it a host name and a static address, which machines cannot share.
    pub fn machines(&self) -> &[String] {
        let mut network = Network::default();
        network.add_devices(self.settings.items("networkInterfaces"));
        let is_one = !self.settings.flag("ignoreHostname") && !network.statics.is_empty();
        &self.addresses[..if is_one { 1 } else { self.addresses.len() }]
    }

    /// Fails if several machines would get one host name, of which Kubernetes and etcd can have only one.
    pub fn refuse_shared_hostname(&self) -> Result<()> {
        if self.machines().len() == 1 || self.settings.flag("ignoreHostname") {
            return Ok(());
        }
        Err(Error::parse(format!(
            "each address of {0} is a machine, and all would be called {0}",
            self.hostname
        ))
        .at(self.settings.at("ipAddress").position())
        .with_hint("for several machines, add ignoreHostname: true; for one, keep one address"))
    }
}

impl Cluster {
    /// talhelper's talenv files, of which all that exist are loaded.
    pub fn usual_env_files(folder: &Path) -> Vec<PathBuf> {
        let names = ["talenv.yaml", "talenv.sops.yaml", "talenv.yml", "talenv.sops.yml"];
        names.iter().map(|name| folder.join(name)).filter(|path| path.exists()).collect()
    }

    /// Reads and checks the file alone: no secrets, no patch files, no network. Warnings go to the loader.
    pub fn load(path: &Path, environment: Environment) -> Result<Self> {
        let file = environment.read(path)?;
        let start = Position::new(&file.source, 1, 1);
        let Ok([mut raw]) = <[_; 1]>::try_from(dialect::parse(&file.text, &file.source)?) else {
            return Err(Error::parse(format!("{} must hold exactly one YAML document", path.display())));
        };
        environment.substitute_yaml(&mut raw)?;
        let mut decoder = Decoder::new(u32::MAX, Unknown::Warn);
        let settings = Value::from(decoder.record(&raw, schema::record("Talconfig"), "")?);
        decoder.warnings.into_iter().for_each(warn);
        Self::new(path, settings, environment).map_err(|error| error.at(&start))
    }

    fn new(path: &Path, settings: Value, environment: Environment) -> Result<Self> {
        check::required(&settings, &["clusterName", "endpoint", "kubernetesVersion", "nodes"], "talconfig")?;
        let talos_version = match settings.flag("talosVersion") {
            true => check::version(&settings, "talosVersion")?,
            false => {
                let assumed = Version::default_talos();
                warn(Error::parse(format!(
                    "{} has no talosVersion, so {assumed} is assumed",
                    path.display()
                )));
                assumed
            }
        };
        let mut cluster = Self {
            path: path.to_owned(),
            name: settings.text("clusterName").to_owned(),
            endpoint: settings.text("endpoint").to_owned(),
            endpoint_host: check::endpoint_host(settings.at("endpoint"))?,
            kubernetes_version: check::kubernetes_version(&settings, &talos_version)?,
            contract: check::contract(&settings, &talos_version)?,
            talos_version,
            nodes: Vec::new(),
            environment,
            settings,
        };
        cluster.nodes =
            cluster.settings.items("nodes").iter().map(|own| cluster.node(own)).collect::<Result<_>>()?;
        check::cluster(&cluster)?;
        Ok(cluster)
    }

    fn node(&self, own: &Value) -> Result<Node> {
        check::required(own, &["hostname", "ipAddress"], "a node")
            .map_err(|error| error.at(own.position()))?;
        let (role, section) = match own.flag("controlPlane") {
            true => (Role::ControlPlane, "controlPlane"),
            false => (Role::Worker, "worker"),
        };
        let settings = inherit(own, self.settings.at(section));
        let hostname = settings.text("hostname").to_owned();
        let names = map! {
            "ClusterName" => &self.name, "Hostname" => &hostname,
            "IPAddress" => settings.text("ipAddress"), "Role" => role.name(),
        };
        let file_name = match settings.text("filenameTmpl") {
            "" => format!("{}-{hostname}.yaml", self.name),
            text => template::render(text, &names.into(), &self.environment)
                .map_err(|error| error.at(settings.at("filenameTmpl").position()))?,
        };
        Ok(Node {
            addresses: settings
                .text("ipAddress")
                .split(',')
                .map(|address| address.trim().to_owned())
                .collect(),
            image: Image::new(
                &settings,
                self.settings.at("imageFactory"),
                &self.talos_version,
                &self.environment,
            )?,
            hostname,
            role,
            file_name,
            settings,
        })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// Fails if rplay cannot generate configs for this version. Configs rendered elsewhere need no contract.
    pub fn check_contract(&self) -> Result<()> {
        let (oldest, newest) = (CONTRACTS.start(), CONTRACTS.end());
        if CONTRACTS.contains(&self.contract) {
            return Ok(());
        }
        let pin = if self.contract > *newest {
            format!("add `configContract: v1.{newest}` to talconfig, or ")
        } else {
            String::new()
        };
        let field = self.settings.get("configContract").unwrap_or(self.settings.at("talosVersion"));
        Err(Error::parse(format!(
            "rplay generates configs for Talos 1.{oldest} to 1.{newest}, not 1.{}",
            self.contract
        ))
        .at(field.position())
        .with_hint(format!(
            "{pin}render the configs with another tool and run rplay.talos.config with the argument generate=false"
        )))
    }

    /// Fails on an address from 192.0.2.0/24, which is reserved for examples.
    pub fn refuse_example_addresses(&self) -> Result<()> {
        let nodes = self
            .nodes
            .iter()
            .flat_map(|node| node.addresses.iter().map(|address| (address, node.settings.at("ipAddress"))));
        let mut addresses = [(&self.endpoint_host, self.settings.at("endpoint"))].into_iter().chain(nodes);
        addresses.find(|(address, _)| is_example(address)).map_or(Ok(()), |(address, field)| {
            Err(Error::failed(format!("{} still has the example address {address}", self.path.display()))
                .at(field.position())
                .with_hint("fill in that file with your own nodes, then run again"))
        })
    }
}

/// A field that the node sets replaces the role's whole value, but for three lists, which join.
fn inherit(own: &Value, role: &Value) -> Value {
    let mut settings = own.clone();
    for field in &schema::record("Role").fields {
        let is_set = own.get(field.name).is_some_and(|value| match field.shape {
            Shape::List(_) | Shape::Map(_) => true,
            _ => field.optional || !schema::is_empty(value, &field.shape),
        });
        if let Some(default) = role.get(field.name).filter(|_| !is_set) {
            settings.set(field.name, default);
        }
    }
    for (list, switch, order) in [
        ("patches", "overridePatches", [role, own]),
        ("extraManifests", "overrideExtraManifests", [own, role]),
        ("certSANs", "overrideMachineCertSANs", [own, role]),
    ] {
        if !own.flag(switch) {
            settings.set(list, order.map(|source| source.items(list)).concat());
        }
    }
    settings
}
