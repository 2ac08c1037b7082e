//! The nine answers, each checked as it is given, from a file or a terminal alike.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;
use std::path::Path;

use ipnet::Ipv4Net;

use crate::error::{Error, Position, Result, Source, did_you_mean};
use crate::files;
use crate::yaml::{self, Node, NodeKind};

/// In the order of the questions. An answer is checked against those before it.
pub const KEYS: [&str; 9] = [
    "name",
    "network",
    "gateway",
    "free_addresses",
    "control_planes",
    "workers",
    "proxmox_hosts",
    "ssh_public_key",
    "git_url",
];
/// A file must give these, since nobody would see a guess.
const REQUIRED: [&str; 4] = ["name", "network", "gateway", "free_addresses"];
/// The keys that SSH tries by itself, in ~/.ssh.
pub const USUAL_KEYS: [&str; 3] = ["id_ed25519", "id_ecdsa", "id_rsa"];
const EXAMPLES: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(192, 0, 2, 0), 24);

pub struct Answers {
    pub name: String,
    pub network: Ipv4Net,
    pub gateway: Ipv4Addr,
    pub free_addresses: RangeInclusive<Ipv4Addr>,
    pub control_planes: u8,
    pub workers: u8,
    pub proxmox_hosts: Vec<(String, Ipv4Addr)>,
    pub ssh_public_key: String,
    pub git_url: String,
}

impl Answers {
    /// Before the first question. The smallest cluster stands in, so that a range is refused only if none fits.
    pub fn none_yet() -> Self {
        Self {
            name: String::new(),
            network: Ipv4Net::default(),
            gateway: Ipv4Addr::UNSPECIFIED,
            free_addresses: Ipv4Addr::UNSPECIFIED..=Ipv4Addr::UNSPECIFIED,
            control_planes: 1,
            workers: 0,
            proxmox_hosts: Vec::new(),
            ssh_public_key: String::new(),
            git_url: String::new(),
        }
    }

    pub fn from_file(path: &Path) -> Result<Self> {
        let text = files::read_text(path)?;
        // A URL may hold a password, and an error would quote its line.
        let source = if text.lines().any(has_password) {
            Source::secret(path)
        } else {
            Source::new(path, text.as_str())
        };
        let start = Position::new(&source, 1, 1);
        let mut documents = yaml::parse_verbatim(&text, &source)?;
        let document = documents.pop().filter(|it| documents.is_empty() && it.root.as_map().is_some());
        let document = document
            .ok_or_else(|| Error::parse("the answers must be one map of KEY: VALUE lines").at(&start))?;
        if let Some(repeated) = document.warnings.first() {
            return Err(Error::parse("a key appears twice").at(repeated.position()));
        }
        for (key, _) in document.root.as_map().unwrap_or_default() {
            let name = key.as_str().unwrap_or_default();
            if !KEYS.contains(&name) {
                let hint =
                    did_you_mean(name, KEYS).unwrap_or_else(|| format!("the keys are {}", KEYS.join(", ")));
                return Err(Error::parse(format!("'{name}' is no question"))
                    .at(&key.position)
                    .with_hint(hint));
            }
        }
        let mut answers = Self::none_yet();
        for key in KEYS {
            let node = document.root.get(key);
            let given = node.map(as_typed).filter(|text| !text.is_empty());
            if given.is_none() && REQUIRED.contains(&key) {
                return Err(Error::parse(format!("{} gives no {key}", path.display())));
            }
            let text = given.unwrap_or_else(|| answers.default_for(key));
            answers
                .set(key, &text)
                .map_err(|error| error.context(key).at(node.map(|node| &node.position)))?;
        }
        let position = document.root.get("free_addresses").map(|node| &node.position);
        answers.check_range().map_err(|error| error.context("free_addresses").at(position))?;
        Ok(answers)
    }

    pub fn default_for(&self, key: &str) -> String {
        let host = |number: usize| self.network.hosts().nth(number - 1);
        match key {
            "network" => "192.168.1.0/24".to_owned(),
            "gateway" => host(1).map(|address| address.to_string()).unwrap_or_default(),
            "free_addresses" => {
                host(40).zip(host(79)).map(|(first, last)| format!("{first}-{last}")).unwrap_or_default()
            }
            "control_planes" => "3".to_owned(),
            "workers" => "1".to_owned(),
            "ssh_public_key" => {
                let paths = USUAL_KEYS.map(|name| format!("~/.ssh/{name}.pub"));
                paths.iter().find(|path| files::expand_home(path).is_file()).unwrap_or(&paths[0]).clone()
            }
            _ => String::new(),
        }
    }

    pub fn set(&mut self, key: &str, text: &str) -> Result<()> {
        match key {
            "name" => self.name = name(text)?,
            "network" => self.network = network(text)?,
            "gateway" => self.gateway = self.usable(address(text)?)?,
            "free_addresses" => self.free_addresses = self.range(text)?,
            "control_planes" => self.control_planes = count(text, 1..=9)?,
            "workers" => self.workers = count(text, 0..=250)?,
            "proxmox_hosts" => self.proxmox_hosts = self.hosts(text)?,
            "ssh_public_key" => self.ssh_public_key = public_key(text)?,
            _ => self.git_url = git_url(text)?,
        }
        Ok(())
    }

    fn usable(&self, address: Ipv4Addr) -> Result<Ipv4Addr> {
        let network = self.network;
        if !network.contains(&address) {
            return Err(Error::parse(format!("{address} is outside the network {network}")));
        }
        if [network.network(), network.broadcast()].contains(&address) {
            return Err(Error::parse(format!(
                "{address} is the first or last address of the network {network}, which no machine can have"
            )));
        }
        Ok(address)
    }

    fn range(&self, text: &str) -> Result<RangeInclusive<Ipv4Addr>> {
        let (first, last) = match (text.split_once('-'), text.parse::<Ipv4Net>()) {
            (Some((first, last)), _) => (address(first)?, address(last)?),
            (None, Ok(block)) => (block.network(), block.broadcast()),
            _ => {
                return Err(Error::parse(format!("'{text}' is not a range"))
                    .with_hint("write FIRST-LAST, each a whole address"));
            }
        };
        if first > last {
            return Err(Error::parse(format!("the range ends at {last}, before it starts at {first}")));
        }
        Ok(self.usable(first)?..=self.usable(last)?)
    }

    fn hosts(&self, text: &str) -> Result<Vec<(String, Ipv4Addr)>> {
        let mut hosts: Vec<(String, Ipv4Addr)> = Vec::new();
        let mut words = text.split([' ', ',', '=', ':', '{', '}']).filter(|word| !word.is_empty());
        while let Some(name) = words.next() {
            let is_name = is_label(name) && !["all", "localhost", "ungrouped"].contains(&name);
            let Some(given) = words.next().filter(|_| is_name) else {
                return Err(Error::parse(format!("'{name}' is not a host's name with its address"))
                    .with_hint(
                        "write NAME: ADDRESS for each host, with its node name in Proxmox and no domain",
                    ));
            };
            let address = address(given)?;
            if address == self.gateway || self.network.contains(&address) && self.usable(address).is_err() {
                return Err(Error::parse(format!(
                    "{name} cannot have {address}, which is the gateway's or the network's own"
                )));
            }
            if let Some((other, _)) = hosts.iter().find(|host| host.0 == name || host.1 == address) {
                return Err(Error::parse(format!("{name} has the same name or address as {other}")));
            }
            hosts.push((name.to_owned(), address));
        }
        Ok(hosts)
    }
}

/// A file's value, as it would be typed at the question.
fn as_typed(node: &Node) -> String {
    match &node.kind {
        NodeKind::Scalar(_) if node.is_null() || matches!(node.as_str(), Some("~" | "null")) => String::new(),
        NodeKind::Scalar(value) => value.to_string().trim().to_owned(),
        NodeKind::List(items) => items.iter().map(as_typed).collect::<Vec<_>>().join(", "),
        NodeKind::Map(pairs) => pairs
            .iter()
            .map(|(key, value)| format!("{}: {}", as_typed(key), as_typed(value)))
            .collect::<Vec<_>>()
            .join(", "),
    }
}

fn is_label(text: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || letter == '-';
    (1..64).contains(&text.len()) && text.chars().all(is_allowed) && text.trim_matches('-') == text
}

pub fn name(text: &str) -> Result<String> {
    is_label(text).then(|| text.to_owned()).ok_or_else(|| {
        Error::parse(format!("'{text}' cannot name a cluster"))
            .with_hint("use up to 63 letters, digits and inner hyphens")
    })
}

fn address(text: &str) -> Result<Ipv4Addr> {
    let text = text.trim();
    let address = text.parse().map_err(|_| Error::parse(format!("'{text}' is not an IPv4 address")))?;
    if EXAMPLES.contains(&address) { Err(example(text)) } else { Ok(address) }
}

fn example(text: &str) -> Error {
    Error::parse(format!(
        "{text} has addresses of {EXAMPLES}, which the playbooks take for the example and refuse"
    ))
}

fn network(text: &str) -> Result<Ipv4Net> {
    let network = text
        .parse::<Ipv4Net>()
        .ok()
        .filter(|it| (8..=29).contains(&it.prefix_len()) && (1..224).contains(&it.addr().octets()[0]));
    let network = network.ok_or_else(|| {
        Error::parse(format!("'{text}' is not an IPv4 network for machines"))
            .with_hint("write ADDRESS/LENGTH, with a length from 8 to 29")
    })?;
    if network != network.trunc() {
        return Err(Error::parse(format!("{text} is an address, not a network"))
            .with_hint(format!("did you mean {}?", network.trunc())));
    }
    if EXAMPLES.contains(&network) { Err(example(text)) } else { Ok(network) }
}

fn count(text: &str, allowed: RangeInclusive<u8>) -> Result<u8> {
    text.parse().ok().filter(|number| allowed.contains(number)).ok_or_else(|| {
        Error::parse(format!("'{text}' is not a whole number from {} to {}", allowed.start(), allowed.end()))
    })
}

/// A key that is not there yet is only warned of: the site may be written for another machine.
fn public_key(text: &str) -> Result<String> {
    let is_key = |text: &str| {
        ["ssh-", "ecdsa-", "sk-"].iter().any(|kind| text.starts_with(kind)) && text.contains(" AAAA")
    };
    let refusal = |what: &str| {
        Err(Error::parse(what).with_hint("give the path of a .pub file, such as ~/.ssh/id_ed25519.pub"))
    };
    let path = files::expand_home(text);
    if is_key(text) || text.contains(|letter: char| letter == '{' || letter.is_control()) {
        return refusal("this is not a file's path");
    }
    if path.exists() && !files::read_text(&path)?.lines().any(is_key) {
        return refusal(&format!("{text} is not a public key"));
    }
    // The playbooks run in another folder.
    Ok(if text.starts_with('~') {
        text.to_owned()
    } else {
        files::absolute(&path).to_string_lossy().into_owned()
    })
}

fn has_password(text: &str) -> bool {
    let login = text
        .split_once("://")
        .and_then(|(scheme, rest)| Some((scheme, rest.split('/').next()?.rsplit_once('@')?.0)));
    login.is_some_and(|(scheme, login)| login.contains(':') || !scheme.ends_with("ssh"))
}

fn git_url(text: &str) -> Result<String> {
    if has_password(text) {
        return Err(Error::parse("the URL holds a login, which would end up in Git")
            .with_hint("leave it out, and put ARGOCD_REPO_USERNAME and ARGOCD_REPO_PASSWORD in .env"));
    }
    let is_url = match text.split_once("://") {
        Some((scheme, _)) => {
            ["https", "http", "ssh", "git"].contains(&scheme)
                && url::Url::parse(text).is_ok_and(|url| url.has_host())
        }
        None => text
            .split_once(':')
            .is_some_and(|(login, path)| login.contains('@') && !login.starts_with('-') && !path.is_empty()),
    };
    // The README has it in a command.
    let is_plain = text.chars().all(|letter| letter.is_ascii_alphanumeric() || "._~:/@+%-".contains(letter));
    (text.is_empty() || is_url && is_plain).then(|| text.to_owned()).ok_or_else(|| {
        Error::parse(format!("'{text}' is not a Git URL that Argo CD can read"))
            .with_hint("write https://HOST/PATH or git@HOST:PATH")
    })
}
