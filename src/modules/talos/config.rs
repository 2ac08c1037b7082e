//! `rplay.talos.config`: generates the machine configs and the talosconfig that a talconfig describes.

use std::path::PathBuf;

use crate::error::Result;
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments};
use crate::talos::config::{
    self, Bundle, Cluster, Environment, Node, NodeConfig, Output, Registration, TALOSCONFIG,
};
use crate::value::{Map, Value, map};

pub const MODULE: Module = Module::resource::<Config>(
    "rplay.talos.config",
    "Generate Talos machine configs and a talosconfig from talhelper files",
    Place::Controller,
);

arguments! {
    pub(super) struct Files {
        /// The cluster's talconfig.yaml, on the controller.
        talconfig: String,
        /// The secrets bundle. By default, the last of talsecret.yaml, .sops.yaml, .yml and .sops.yml beside the talconfig.
        secrets_file: Option<String>,
        /// Files of variables for `${NAME}`. By default, every talenv file beside the talconfig.
        env_files: Option<Vec<String>>,
        /// The folder of generated files. By default, clusterconfig beside the talconfig.
        output_dir: Option<String>,
    }
}

arguments! {
    struct Config {
        files: Files,
        /// Do not register schematics with the image factory.
        offline: bool = default("false"),
        /// With false, only read the talconfig and return what it describes.
        generate: bool = default("true"),
        /// With false, generate the talosconfig alone.
        machine_configs: bool = default("true"),
    }
}

/// A loaded talconfig, and the paths that go with it.
pub(super) struct Site {
    pub cluster: Cluster,
    pub secrets_file: PathBuf,
    pub output_dir: PathBuf,
}

impl Files {
    pub(super) fn load(&self, context: &Context) -> Result<Site> {
        let site = self.load_any(context)?;
        site.cluster.refuse_example_addresses()?;
        site.cluster.nodes.iter().try_for_each(Node::refuse_shared_hostname)?;
        Ok(site)
    }

    /// Also the shipped example.
    pub(super) fn load_any(&self, context: &Context) -> Result<Site> {
        let cluster = Cluster::load(&self.talconfig(context), self.environment(context)?)?;
        Ok(Site { cluster, secrets_file: self.secrets_file(context), output_dir: self.output_dir(context) })
    }

    pub(super) fn talconfig(&self, context: &Context) -> PathBuf {
        context.local_path(&self.talconfig)
    }

    fn folder(&self, context: &Context) -> PathBuf {
        self.talconfig(context).with_file_name("")
    }

    pub(super) fn environment(&self, context: &Context) -> Result<Environment> {
        let env_files = match &self.env_files {
            Some(names) => names.iter().map(|name| context.local_path(name)).collect(),
            None => Cluster::usual_env_files(&self.folder(context)),
        };
        Environment::load(context.services.loader.clone(), &context.environment, &env_files)
    }

    pub(super) fn secrets_file(&self, context: &Context) -> PathBuf {
        let [first, others @ ..] = Bundle::usual_files(&self.folder(context));
        let usual = || others.into_iter().rfind(|path| path.exists()).unwrap_or(first);
        self.secrets_file.as_ref().map_or_else(usual, |name| context.local_path(name))
    }

    pub(super) fn output_dir(&self, context: &Context) -> PathBuf {
        let usual = || self.folder(context).join("clusterconfig");
        self.output_dir.as_ref().map_or_else(usual, |name| context.local_path(name))
    }
}

struct Observed {
    site: Site,
    generation: Generation,
    check_mode: bool,
}

enum Generation {
    NotAsked,
    /// A dry run, in which the task that would make the secrets has not made them.
    AwaitsSecrets,
    Planned(Output),
}

impl Resource for Config {
    type Observed = Observed;
    type Plan = (Output, Registration);

    async fn observe(&self, context: &Context) -> Result<Observed> {
        let site = self.files.load(context)?;
        let Site { cluster, secrets_file, output_dir } = &site;
        let generation = if !self.generate {
            Generation::NotAsked
        } else if secrets_file.exists() {
            let plan = if self.machine_configs { Output::plan } else { Output::plan_client };
            let output = plan(cluster, &Bundle::load(secrets_file, &cluster.environment)?, output_dir)?;
            output.changes().for_each(|file| context.plan_file(&file.path, file.content.clone()));
            Generation::Planned(output)
        } else if context.check_mode && config::sign_of_cluster(cluster, output_dir).is_none() {
            config::validate_cluster(cluster)?;
            Generation::AwaitsSecrets
        } else {
            return Err(config::missing_secrets(cluster, output_dir, secrets_file));
        };
        Ok(Observed { site, generation, check_mode: context.check_mode })
    }

    fn decide(&self, Observed { site, generation, check_mode }: Observed) -> Result<Decision<Self::Plan>> {
        let configs =
            if let Generation::Planned(output) = &generation { output.configs.as_slice() } else { &[] };
        let nodes = site.cluster.nodes.iter().enumerate();
        let nodes: Value = nodes
            .flat_map(|(place, node)| describe_machines(&site, node, configs.get(place), check_mode))
            .collect();
        let mut outcome = Outcome::ok().with_fields(describe(&site)).with("nodes", nodes);
        for config in configs {
            if let Some([before, after]) = &config.change {
                outcome.diffs.push(Diff::new(config.file.path.to_string_lossy(), before, after));
            }
        }
        Ok(match generation {
            Generation::NotAsked => Decision::keep(outcome),
            Generation::AwaitsSecrets => Decision::keep(Outcome { changed: true, ..outcome }),
            // There is a plan even when no file changes: an earlier run may have been offline.
            Generation::Planned(output) => {
                outcome.changed = output.changes().count() > 0;
                Decision { outcome, plan: Some((output, Registration::of(&site.cluster))) }
            }
        })
    }

    async fn apply(&self, (output, registration): Self::Plan, _: &Call, _: &mut Outcome) -> Result<()> {
        if !self.offline && self.machine_configs {
            registration.send().await?;
        }
        output.write()
    }
}

fn describe(Site { cluster, secrets_file, output_dir }: &Site) -> Map {
    map! {
        "cluster_name" => &cluster.name,
        "endpoint" => &cluster.endpoint,
        "talos_version" => cluster.talos_version.to_string(),
        "kubernetes_version" => cluster.kubernetes_version.to_string(),
        "talosconfig" => output_dir.join(TALOSCONFIG).as_path(),
        "output_dir" => output_dir.as_path(),
        "secrets_file" => secrets_file.exists().then_some(secrets_file.as_path()),
    }
}

fn describe_machines(site: &Site, node: &Node, config: Option<&NodeConfig>, check_mode: bool) -> Vec<Map> {
    let mut fields = map! {
        "hostname" => &node.hostname,
        "address" => node.addresses.first(),
        "addresses" => node.addresses.clone(),
        "role" => node.role.name(),
        "config_file" => site.output_dir.join(&node.file_name).as_path(),
        "installer_image" => config.map_or(&node.image.installer, |config| &config.installer),
        "schematic_id" => &node.image.schematic.id,
        "iso_url" => &node.image.iso_url,
    };
    // The file is not written in a dry run, so a later task needs the text to compare with the node's.
    if let Some(config) = config.filter(|config| check_mode && config.change.is_some()) {
        fields.insert("content", &config.file.content);
    }
    if node.machines().len() == 1 {
        return vec![fields];
    }
    let machine = |address: &String| {
        let mut fields = fields.clone();
        fields.extend(map! {
            "hostname" => Value::Null, "group" => &node.hostname, "address" => address, "addresses" => vec![address],
        });
        fields
    };
    node.machines().iter().map(machine).collect()
}
