//! Where everything goes: which address each thing gets, and which host each node.

use std::net::Ipv4Addr;
use std::path::Path;

use minijinja::{Value, context};

use super::answers::{Answers, USUAL_KEYS};
use crate::error::{Error, Result};
use crate::files;

/// Talos's and the load balancer's, for the Kubernetes API.
const SHARED_ADDRESSES: u32 = 2;
/// One for the ingress, and one for a Service beside it.
const FEWEST_SERVICES: u32 = 2;

impl Answers {
    fn node_count(&self) -> u32 {
        u32::from(self.control_planes) + u32::from(self.workers)
    }

    fn range_size(&self) -> u32 {
        self.free_addresses.end().to_bits() - self.free_addresses.start().to_bits() + 1
    }

    pub fn check_range(&self) -> Result<()> {
        let (range, nodes, size) = (&self.free_addresses, self.node_count(), self.range_size());
        let shown = format!("{}-{}", range.start(), range.end());
        let hosts = self.proxmox_hosts.iter().map(|(name, address)| (format!("the host {name}"), *address));
        let mut taken = [("the gateway".to_owned(), self.gateway)].into_iter().chain(hosts);
        if let Some((owner, address)) = taken.find(|(_, address)| range.contains(address)) {
            return Err(Error::parse(format!("the range {shown} covers {owner}, at {address}"))
                .with_hint("choose addresses that nothing has"));
        }
        let needed = SHARED_ADDRESSES + nodes + FEWEST_SERVICES;
        if size < needed {
            return Err(Error::parse(format!("the range {shown} is too small: it has {size} of the {needed} addresses that are needed"))
                .with_hint(format!("the nodes take {nodes}, the Kubernetes API {SHARED_ADDRESSES}, and Services at least {FEWEST_SERVICES}")));
        }
        Ok(())
    }
}

struct Node<'a> {
    name: String,
    address: Ipv4Addr,
    is_control_plane: bool,
    host: Option<&'a str>,
}

/// The range holds, in order: the shared addresses, the nodes, room for more nodes, and the Services.
pub struct Layout<'a> {
    answers: &'a Answers,
    nodes: Vec<Node<'a>>,
}

impl<'a> Layout<'a> {
    pub fn of(answers: &'a Answers) -> Result<Self> {
        answers.check_range()?;
        let control_planes = (1..=answers.control_planes).map(|number| (format!("cp-{number}"), true));
        let workers = (1..=answers.workers).map(|number| (format!("worker-{number}"), false));
        let mut hosts = answers.proxmox_hosts.iter().map(|(name, _)| name.as_str()).cycle();
        let mut layout = Self { answers, nodes: Vec::new() };
        for ((name, is_control_plane), place) in control_planes.chain(workers).zip(SHARED_ADDRESSES..) {
            layout.nodes.push(Node {
                name,
                address: layout.address(place),
                is_control_plane,
                host: hosts.next(),
            });
        }
        Ok(layout)
    }

    fn address(&self, place: u32) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.answers.free_addresses.start().to_bits() + place)
    }

    /// For the templates.
    pub fn variables(&self) -> Value {
        let answers = self.answers;
        let (used, size) = (SHARED_ADDRESSES + answers.node_count(), answers.range_size());
        let first_service = used + ((size - used) / 3).min(size - used - FEWEST_SERVICES);
        let span =
            |first, end| (first < end).then(|| format!("{}-{}", self.address(first), self.address(end - 1)));
        let node = |node: &Node| {
            context! { name => node.name.as_str(), address => node.address.to_string(), is_control_plane => node.is_control_plane, host => node.host }
        };
        let host = |(name, address): &(String, Ipv4Addr)| context! { name => name.as_str(), address => address.to_string() };
        context! {
            name => answers.name.as_str(),
            network => answers.network.to_string(),
            prefix_length => answers.network.prefix_len(),
            gateway => answers.gateway.to_string(),
            endpoint => self.address(0).to_string(),
            second_endpoint => self.address(1).to_string(),
            nodes => self.nodes.iter().map(node).collect::<Value>(),
            spare => span(used, first_service),
            services => span(first_service, size),
            hosts => answers.proxmox_hosts.iter().map(host).collect::<Value>(),
            ssh_public_key => answers.ssh_public_key.as_str(),
            ssh_private_key => self.private_key(),
            git_url => answers.git_url.as_str(),
        }
    }

    /// The public key's twin, if SSH would not try it by itself.
    fn private_key(&self) -> Option<&str> {
        let path = self.answers.ssh_public_key.strip_suffix(".pub")?;
        let is_usual =
            |path: &Path| USUAL_KEYS.iter().any(|name| files::expand_home("~/.ssh").join(name) == path);
        Some(files::expand_home(path)).filter(|path| path.is_file() && !is_usual(path)).map(|_| path)
    }

    pub fn warnings(&self) -> Vec<Error> {
        let Answers { control_planes, proxmox_hosts: hosts, ssh_public_key: key, .. } = self.answers;
        let mut warnings = Vec::new();
        if control_planes % 2 == 0 {
            let fewer = control_planes - 1;
            warnings.push(format!("{control_planes} control planes survive no more failures than {fewer}, since etcd needs a majority"));
        }
        let is_on_first =
            |node: &&Node| node.is_control_plane && node.host == hosts.first().map(|host| host.0.as_str());
        let on_first = self.nodes.iter().filter(is_on_first).count();
        if hosts.len() > 1 && on_first > 1 && on_first * 2 >= usize::from(*control_planes) {
            warnings.push(format!("{} carries {on_first} of the {control_planes} control planes, so the cluster stops when it does", hosts[0].0));
        }
        if !hosts.is_empty() && !files::expand_home(key).exists() {
            warnings.push(format!(
                "there is no {key} yet; make the key with ssh-keygen before you prepare the hosts"
            ));
        }
        warnings.into_iter().map(Error::failed).collect()
    }
}
