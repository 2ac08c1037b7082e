//! The arguments that every Talos module shares: which cluster, and which of its nodes.

use std::path::{Path, PathBuf};

use crate::error::{Context as _, Error, Result};
use crate::modules::arguments::{Coerce, Kind, seconds};
use crate::modules::{Arguments, Context, arguments, choices};
use crate::secrets::masker;
use crate::talos::api::{Address, Identity};
use crate::talos::cluster::{Cluster, KnownNodes, Node, find_node};
use crate::talos::config::{ClientContext, Talosconfig};
use crate::value::{Map, Value};

arguments! {
    pub struct ClusterArguments {
        /// The talosconfig file. The default is talosctl's: TALOSCONFIG, or ~/.talos/config.
        talosconfig: Option<String>,
        /// The context in it, if not its current one.
        talos_context: Option<String>,
        /// Every node of the cluster, as rplay.talos.config returns them. The default is the
        /// talosconfig's nodes and endpoints.
        cluster_nodes: Option<Vec<Entry>>,
        /// Seconds that a node may take to answer at first.
        connect_timeout: u32 = default("60"),
    }
}

arguments! {
    pub struct Selection {
        cluster: ClusterArguments,
        /// The nodes to act on: host names, addresses, or maps like those of cluster_nodes. The default is all.
        nodes: Option<Vec<Entry>>,
    }
}

choices! { enum Role { ControlPlane = "controlplane", Worker = "worker" } }

arguments! {
    pub struct Description {
        hostname: Option<String>,
        /// A name that several machines share, in place of a hostname.
        group: Option<String>,
        address: Option<String> = aliases(&["ip"]),
        role: Option<Role>,
        /// The machine config. A bare file name is one beside the talosconfig.
        config_file: Option<String> = aliases(&["machine"]),
        /// The machine config's text, in place of the file.
        content: Option<String>,
        installer_image: Option<String>,
    }
}

/// What rplay.talos.config also says about a node, and no module here needs.
const UNUSED_KEYS: [&str; 3] = ["addresses", "schematic_id", "iso_url"];

pub enum Entry {
    Name(String),
    Described(Description),
}

impl Coerce for Entry {
    fn kind() -> Kind {
        Value::kind()
    }

    fn coerce(value: Value) -> Result<Self> {
        let Some(mut fields) = value.as_map().cloned() else {
            return String::coerce(value).map(|name| Self::Name(name.trim().to_owned()));
        };
        for key in UNUSED_KEYS {
            fields.remove(key);
        }
        Description::parse(fields, "node").map(Self::Described)
    }
}

/// Makes nodes from entries.
struct Resolver<'a> {
    context: &'a Context,
    talosconfig: PathBuf,
    endpoints: Vec<Address>,
}

impl Resolver<'_> {
    /// A talosconfig's nodes have no ports. One that is also an endpoint listens on the endpoint's.
    fn address(&self, text: &str) -> Result<Address> {
        let endpoint = self.endpoints.iter().find(|endpoint| endpoint.host() == text);
        endpoint.map_or_else(|| Address::parse(text), |endpoint| Ok(endpoint.clone()))
    }

    fn config_path(&self, file: &str) -> PathBuf {
        if file.contains('/') { self.context.local_path(file) } else { self.talosconfig.with_file_name(file) }
    }

    /// An entry takes what it leaves out from the node of `known` that it names.
    fn node(&self, entry: &Entry, known: &[Node]) -> Result<Node> {
        let described = match entry {
            Entry::Name(name) => {
                return find_node(known, name).cloned().or_else(|_| self.address(name).map(Node::at));
            }
            Entry::Described(described) => described,
        };
        let config_file = described.config_file.as_deref().map(|file| self.config_path(file));
        let address = described.address.as_deref().map(|text| self.address(text)).transpose()?;
        let by_name =
            known.iter().find(|node| described.hostname.is_some() && node.hostname == described.hostname);
        let by_file = known.iter().find(|node| config_file.is_some() && node.config_file == config_file);
        let by_address = known.iter().find(|node| Some(&node.address) == address.as_ref());
        // The machines of a group share their file.
        let by_both = by_address.filter(|node| config_file.is_some() && node.config_file == config_file);
        let mut node = match (by_name.or(by_both).or(by_file).or(by_address), address) {
            (Some(base), address) => {
                Node { address: address.unwrap_or(base.address.clone()), ..base.clone() }
            }
            (None, Some(address)) => Node::at(address),
            (None, None) => {
                return Err(Error::failed(
                    "a node needs an address, or the hostname of one of cluster_nodes",
                ));
            }
        };
        if config_file.is_some() && config_file != node.config_file {
            (node.config_file, node.content) = (config_file, None);
        }
        node.hostname = described.hostname.clone().or(node.hostname);
        node.group = described.group.clone().or(node.group);
        node.control_plane = described.role.map(|role| role == Role::ControlPlane).or(node.control_plane);
        node.content = described.content.clone().or(node.content);
        node.installer_image = described.installer_image.clone().or(node.installer_image);
        Ok(node)
    }

    /// The machines of the group that an entry names, by that name or by their file.
    fn group(&self, entry: &Entry, known: &[Node]) -> Vec<Node> {
        let is_named = |node: &&Node| match entry {
            Entry::Name(name) | Entry::Described(Description { hostname: Some(name), address: None, .. }) => {
                node.group.as_ref() == Some(name)
            }
            Entry::Described(Description { config_file: Some(file), address: None, .. }) => {
                node.group.is_some() && node.config_file == Some(self.config_path(file))
            }
            Entry::Described(_) => false,
        };
        known.iter().filter(is_named).cloned().collect()
    }

    fn nodes(&self, entries: &[Entry], known: &[Node], argument: &str) -> Result<Vec<Node>> {
        let mut nodes: Vec<Node> = Vec::new();
        for entry in entries {
            let mut named = self.group(entry, known);
            if named.is_empty() {
                named.push(self.node(entry, known).with_context(|| format!("argument '{argument}'"))?);
            }
            for node in named {
                if nodes.iter().any(|other| other.address == node.address) {
                    return Err(Error::failed(format!("argument '{argument}' has {} twice", node.address)));
                }
                nodes.push(node);
            }
        }
        if nodes.is_empty() {
            return Err(Error::failed(format!("argument '{argument}' is empty"))
                .with_hint("leave it out to mean all"));
        }
        Ok(nodes)
    }
}

impl ClusterArguments {
    pub fn open(&self, context: &Context) -> Result<Cluster> {
        Ok(self.select(context, None, context.check_mode)?.0)
    }

    /// For work on a cluster that must exist, in a dry run too.
    pub fn open_existing(&self, context: &Context) -> Result<Cluster> {
        Ok(self.select(context, None, false)?.0)
    }

    /// The cluster, and the nodes of `chosen`. With `may_be_new`, there need not be a talosconfig.
    fn select(
        &self,
        context: &Context,
        chosen: Option<&[Entry]>,
        may_be_new: bool,
    ) -> Result<(Cluster, Vec<Node>)> {
        let (talosconfig, file) = self.load(context, may_be_new)?;
        let name =
            self.talos_context.clone().or(file.as_ref().map(|file| file.context.clone())).unwrap_or_default();
        let attempt = || talosconfig.display().to_string();
        let client = file.as_ref().map(|file| file.context(Some(&name))).transpose().with_context(attempt)?;
        let identity = client.map(|client| identity(client, &talosconfig)).transpose()?;
        let (endpoints, listed) =
            client.map_or((&[][..], &[][..]), |client| (&client.endpoints, &client.nodes));
        let endpoints =
            endpoints.iter().map(|text| Address::parse(text)).collect::<Result<_>>().with_context(attempt)?;
        let resolver = Resolver { context, talosconfig: talosconfig.clone(), endpoints };

        let mut nodes = match &self.cluster_nodes {
            Some(entries) => resolver.nodes(entries, &[], "cluster_nodes")?,
            None if listed.is_empty() => resolver.endpoints.iter().cloned().map(Node::at).collect(),
            None => listed.iter().map(|text| resolver.address(text).map(Node::at)).collect::<Result<_>>()?,
        };
        let selected = match chosen {
            Some(entries) => {
                // Among named nodes, an unknown name is a slip and not a host to look up.
                for entry in entries {
                    if let (Entry::Name(name), Some(_)) = (entry, &self.cluster_nodes)
                        && resolver.group(entry, &nodes).is_empty()
                    {
                        find_node(&nodes, name)?;
                    }
                }
                resolver.nodes(entries, &nodes, "nodes")?
            }
            None => nodes.clone(),
        };
        if selected.is_empty() && (identity.is_some() || !context.check_mode) {
            return Err(
                Error::failed(format!("{} names no nodes", attempt())).with_hint("give the argument 'nodes'")
            );
        }
        let endpoints = resolver.endpoints.into_iter().filter(|_| self.cluster_nodes.is_none()).map(Node::at);
        for node in endpoints {
            if !nodes.iter().any(|other| other.address == node.address) {
                nodes.push(node);
            }
        }
        for node in &selected {
            let is_same = |other: &&mut Node| other.address == node.address || other.name() == node.name();
            match nodes.iter_mut().find(is_same) {
                Some(same) => *same = node.clone(),
                None => nodes.push(node.clone()),
            }
        }
        let cluster = Cluster {
            identity,
            name,
            nodes,
            known: KnownNodes::beside(&talosconfig),
            connect_timeout: seconds(self.connect_timeout),
            progress: context.progress.clone(),
        };
        Ok((cluster, selected))
    }

    fn load(&self, context: &Context, may_be_new: bool) -> Result<(PathBuf, Option<Talosconfig>)> {
        let from_task =
            context.environment.iter().rev().find(|(name, _)| name == "TALOSCONFIG").map(|(_, path)| path);
        let explicit = self.talosconfig.as_ref().or(from_task).map(|path| context.local_path(path));
        if let Some(path) = &explicit
            && let Some(text) = context.planned_file(path)
        {
            return Ok((path.clone(), Some(Talosconfig::parse(&text, path)?)));
        }
        match Talosconfig::locate(explicit.as_deref()) {
            Ok(path) if may_be_new && !path.exists() => Ok((path, None)),
            Err(_) if may_be_new => Ok((context.local_path("talosconfig"), None)),
            located => {
                let path = crate::files::absolute(&located?);
                let file = Talosconfig::load(&path)?;
                Ok((path, Some(file)))
            }
        }
    }
}

impl Selection {
    /// The cluster, and the nodes to act on.
    pub fn open(&self, context: &Context) -> Result<(Cluster, Vec<Node>)> {
        self.cluster.select(context, self.nodes.as_deref(), context.check_mode)
    }

    /// For work on a cluster that must exist, in a dry run too.
    pub fn open_existing(&self, context: &Context) -> Result<(Cluster, Vec<Node>)> {
        self.cluster.select(context, self.nodes.as_deref(), false)
    }

    /// For looking at machines before there is a talosconfig.
    pub fn open_if_new(&self, context: &Context) -> Result<(Cluster, Vec<Node>)> {
        let may_be_new = context.check_mode || self.cluster.talosconfig.is_none();
        self.cluster.select(context, self.nodes.as_deref(), may_be_new)
    }
}

fn identity(client: &ClientContext, path: &Path) -> Result<Identity> {
    masker().add(&client.key);
    let credentials = client.credentials().context(path.display())?;
    if credentials.not_after < jiff::Timestamp::now() {
        let day = credentials.not_after.strftime("%F");
        return Err(Error::failed(format!("the client certificate in {} expired on {day}", path.display()))
            .with_hint(
                "rplay.talos.config or `rplay talos genconfig` issues a new one from the secrets file",
            ));
    }
    Identity::new(credentials.ca, credentials.certificate, credentials.key).context(path.display())
}

/// Reads an argument that maps node names to values. Gives a value, or None, for each of `selected`.
pub fn per_node<T>(
    argument: &str,
    values: &Map,
    (cluster, selected): (&Cluster, &[Node]),
    parse: impl Fn(&str) -> Result<T>,
) -> Result<Vec<Option<T>>> {
    let read = || {
        for name in values.keys() {
            find_node(&cluster.nodes, &name.to_string())?;
        }
        let value = |node: &Node| values.iter().find(|(name, _)| node.is_called(&name.to_string()));
        selected
            .iter()
            .map(|node| value(node).map(|(_, text)| parse(&text.to_string())).transpose())
            .collect::<Result<_>>()
    };
    read().with_context(|| format!("argument '{argument}'"))
}
