//! Renders one node's config, in talhelper's order: the base, the node's fields, the documents made
//! from them, role and node patches, global patches, extra manifests.

use std::path::PathBuf;

use super::{Document, MAIN_RECORD, MachineConfig, base, document, network, split};
use crate::error::{Context, Position, Result, Source};
use crate::talos::config::bundle::Bundle;
use crate::talos::config::dialect::{self, Fields, Raw};
use crate::talos::config::schema::{Decoder, Shape, Unknown, template_view};
use crate::talos::config::talconfig::{Cluster, Node};
use crate::talos::config::{patch, setting, template};
use crate::talos::version::{KUBERNETES_DOCUMENTS, NETWORK_DOCUMENTS};
use crate::value::{Map, Value, map};

/// Node fields that go into the main document as they are.
const COPIED: [(&str, &str); 7] = [
    ("installDisk", "machine.install.disk"),
    ("installDiskSelector", "machine.install.diskSelector"),
    ("machineDisks", "machine.disks"),
    ("kernelModules", "machine.kernel.modules"),
    ("nodeLabels", "machine.nodeLabels"),
    ("nodeAnnotations", "machine.nodeAnnotations"),
    ("nodeTaints", "machine.nodeTaints"),
];

pub fn render(cluster: &Cluster, node: &Node, bundle: &Bundle) -> Result<MachineConfig> {
    cluster.check_contract()?;
    Renderer { cluster, node }.render(bundle).map_err(|error| {
        error.context(format!("node {}", node.hostname)).at(node.settings.at("hostname").position())
    })
}

struct Renderer<'a> {
    cluster: &'a Cluster,
    node: &'a Node,
}

impl Renderer<'_> {
    fn render(&self, bundle: &Bundle) -> Result<MachineConfig> {
        let minor = self.cluster.talos_version.minor;
        let mut decoder = Decoder::new(minor, Unknown::Refuse);
        let (mut main, companions) = base::documents(self.cluster, self.node.role, bundle);
        self.set_node_fields(&mut main)?;
        let documents = match self.cluster.contract >= KUBERNETES_DOCUMENTS {
            true => split::documents(&main, companions)?,
            false => [vec![main], companions].concat(),
        };
        let documents: Vec<_> = documents.iter().map(Raw::from).collect();
        let mut config = MachineConfig::decode(&documents, &mut decoder)?;
        patch::apply(&mut config, self.generated_documents()?.iter().map(Raw::from).collect(), minor)?;

        for patches in [self.node.settings.items("patches"), self.cluster.settings.items("patches")] {
            let data = self.patch_data(&config);
            for patch in patches {
                let applied =
                    self.read_patch(patch, &data).and_then(|read| patch::apply(&mut config, read, minor));
                applied.map_err(|error| error.at(patch.position()))?;
            }
        }
        let data = self.patch_data(&config);
        for name in self.node.settings.items("extraManifests") {
            let text = name.as_str().unwrap_or_default();
            let documents = self.read_template(text.strip_prefix('@').unwrap_or(text), &data);
            for raw in documents.map_err(|error| error.at(name.position()))? {
                config.documents.push(Document::decode(&raw, &mut decoder)?);
            }
        }
        config.validate(minor)?;
        Ok(config)
    }

    /// Templates see one main document in every layout.
    fn patch_data(&self, config: &MachineConfig) -> Value {
        if self.cluster.contract < KUBERNETES_DOCUMENTS {
            return template_data(config.main());
        }
        let mut whole = setting::gathered(&config.encode());
        if !whole.flag("machine.install.disk") {
            whole.set("machine.install.disk", self.node.settings.text("installDisk"));
        }
        template_data(&whole)
    }

    fn set_node_fields(&self, main: &mut Value) -> Result<()> {
        let (settings, contract) = (&self.node.settings, self.cluster.contract);
        for (field, path) in COPIED {
            // An empty map of labels is how a control plane loses its default label.
            if let Some(value) =
                settings.get(field).filter(|value| value.is_truthy() || value.as_map().is_some())
            {
                main.set(path, value);
            }
        }
        main.set("machine.install.image", &self.node.image.installer);
        main.set("machine.certSANs", [main.items("machine.certSANs"), settings.items("certSANs")].concat());
        main.set("machine.files", self.embed(settings.items("machineFiles"), "content")?);
        if contract < 12 && !settings.flag("machineSpec.useUKI") {
            main.set(
                "machine.install.extraKernelArgs",
                settings.at("schematic.customization.extraKernelArgs"),
            );
        }
        if contract < NETWORK_DOCUMENTS {
            let hostname = (!settings.flag("ignoreHostname")).then(|| settings.at("hostname"));
            main.set("machine.network.hostname", hostname);
            main.set("machine.network.interfaces", settings.at("networkInterfaces"));
            main.set("machine.network.nameservers", settings.at("nameservers"));
            main.set(
                "machine.network.disableSearchDomain",
                settings.flag("disableSearchDomain").then_some(true),
            );
        }
        let data = template_data(main);
        for field in ["nodeLabels", "nodeAnnotations"] {
            let Some(given) = settings.at(field).as_map() else { continue };
            let rendered = given.iter().map(|(key, value)| {
                let text =
                    template::render(value.as_str().unwrap_or_default(), &data, &self.cluster.environment);
                Ok((key, Raw::from(value).located(&text.map_err(|error| error.at(value.position()))?)))
            });
            main.set(&format!("machine.{field}"), rendered.collect::<Result<Map>>()?);
        }
        main.set(
            "cluster.inlineManifests",
            self.embed(self.cluster.settings.items("inlineManifests"), "contents")?,
        );
        Ok(())
    }

    /// `items`, with each `@file` under `key` replaced by that file's content.
    fn embed(&self, items: &[Value], key: &str) -> Result<Vec<Value>> {
        let environment = &self.cluster.environment;
        let embed_one = |item: &Value| {
            let mut fields = item.as_map().cloned().unwrap_or_default();
            let is_verbatim = fields.remove("skipEnvsubst").is_some_and(|skip| skip.is_truthy());
            if let Some(name) = item.text(key).strip_prefix('@') {
                let text = environment.read(&self.path(name)).and_then(|file| match is_verbatim {
                    true => Ok(file.text),
                    false => environment.substitute_lines(&file.text).context(name),
                });
                fields.insert(key, text.map_err(|error| error.at(item.at(key).position()))?);
            }
            Ok(fields.into())
        };
        items.iter().map(embed_one).collect()
    }

    fn generated_documents(&self) -> Result<Vec<Value>> {
        let settings = &self.node.settings;
        let mut documents = Vec::new();
        if let Some(firewall) = settings.get("ingressFirewall") {
            documents.push(document(
                "NetworkDefaultActionConfig",
                map! { "ingress" => firewall.at("defaultAction") },
            ));
        }
        for (field, kind) in [
            ("ingressFirewall.rules", "NetworkRuleConfig"),
            ("extensionServices", "ExtensionServiceConfig"),
            ("volumes", "VolumeConfig"),
            ("userVolumes", "UserVolumeConfig"),
        ] {
            documents.extend(settings.items(field).iter().map(|fields| document(kind, fields)));
        }
        if self.cluster.contract >= NETWORK_DOCUMENTS {
            documents.splice(0..0, network::name_documents(settings));
            documents.extend(network::link_documents(settings)?);
        }
        Ok(documents)
    }

    fn read_patch(&self, patch: &Value, data: &Value) -> Result<Vec<Raw>> {
        let (text, environment) = (patch.as_str().unwrap_or_default(), &self.cluster.environment);
        if let Some(name) = text.strip_prefix('@') {
            let mut documents = self.read_template(name, data)?;
            documents.iter_mut().try_for_each(|document| environment.substitute_yaml(document))?;
            return Ok(documents);
        }
        // talhelper hands a bare name to Talos, which reads the file without templates or variables.
        if !text.is_empty() && !text.contains([' ', '\n']) && !text.starts_with(['[', '{']) {
            let file = environment.read(&self.path(text))?;
            return dialect::parse(&file.text, &file.source);
        }
        let rendered = template::render(text, data, environment)?;
        let (start, source) = (patch.position(), Source::secret(&self.cluster.path));
        dialect::parse_located(&rendered, &source, &|inner| {
            start.map(|start| {
                within_block(start, inner).filter(|_| rendered == text).unwrap_or_else(|| start.clone())
            })
        })
    }

    fn read_template(&self, name: &str, data: &Value) -> Result<Vec<Raw>> {
        let path = self.path(name);
        let file = self.cluster.environment.read(&path)?;
        let rendered =
            template::render(&file.text, data, &self.cluster.environment).context(path.display())?;
        dialect::parse(&rendered, &if rendered == file.text { file.source } else { Source::secret(path) })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.cluster.folder().join(name.trim()).components().collect()
    }
}

fn template_data(main: &Value) -> Value {
    template_view(main, &Shape::Record(MAIN_RECORD))
}

/// Where `inner`, a position in the text of the `|` block at `start`, lies in the file.
fn within_block(start: &Position, inner: &Position) -> Option<Position> {
    start.source_line()?.chars().nth((start.column as usize).checked_sub(1)?).filter(|mark| *mark == '|')?;
    let first = Position { line: start.line + 1, ..start.clone() };
    let indent = first.source_line()?.find(|letter| letter != ' ')?;
    Some(Position::new(&start.source, start.line + inner.line, inner.column + indent as u32))
}
