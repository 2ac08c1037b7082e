//! The `ipaddr` filter. Its answer is `false` for what is no address, and `none` where a query does not apply.

use super::{Block, IPV4_MAPPED, LOOPBACK, MULTICAST, integer};
use crate::error::{Error, Result};
use crate::template::limits;
use crate::template::term::Term;

/// What the filter was given.
pub(super) struct Subject {
    pub block: Block,
    has_prefix: bool,
    /// What a query that only checks the value gives back.
    echo: String,
}

impl Subject {
    /// An address may also be a number, which is IPv4 if it fits and `bits` allows.
    pub fn read(input: &Term, bits: Option<u32>) -> Option<Self> {
        let text = input.text().ok().filter(|_| matches!(input, Term::Str(_) | Term::Int(1..)))?;
        let has_prefix = text.contains('/');
        let subject = Block::parse(&text)
            .map(|block| Self { block, has_prefix, echo: text.to_string() })
            .or_else(|| {
                let (number, prefix) =
                    text.split_once('/').map_or((&*text, None), |(number, prefix)| (number, Some(prefix)));
                let (address, prefix): (u128, _) =
                    (number.parse().ok()?, prefix.map(str::parse::<u32>).transpose().ok()?);
                let fits_v4 =
                    address <= u32::MAX.into() && prefix.map_or(bits != Some(128), |prefix| prefix <= 32);
                let bits = if fits_v4 { 32 } else { 128 };
                let block = Block { bits, address, prefix: bits }.with_prefix(prefix.unwrap_or(bits))?;
                Some(Self { block, has_prefix, echo: block.to_string() })
            });
        subject.filter(|subject| bits.is_none_or(|bits| bits == subject.block.bits))
    }

    fn answer(&self, query: &str) -> Result<Term> {
        let block = self.block;
        let (ip, cidr) = (block.ip(), block.to_string());
        let ip_of = |address| block.at(address).ip();
        let echo_if = |holds: bool| Term::from(holds.then_some(self.echo.as_str()));
        let is_small = block.hostmask() <= 1;
        let is_host = is_small || !block.is_network();
        Ok(match query {
            "" => if self.has_prefix { cidr } else { ip }.into(),
            "bool" => true.into(),
            "address" | "ip" => (is_host || !block.is_v4()).then_some(ip).into(),
            "address/prefix" | "host/prefix" | "hostnet" | "gateway" | "gw" | "router" => {
                if is_small || (is_host && block.address != block.last()) {
                    cidr.into()
                } else {
                    false.into()
                }
            }
            "host" => is_host.then_some(cidr).into(),
            "ip/prefix" => (is_host && block.hostmask() > 0).then_some(cidr).into(),
            "ip_netmask" => {
                (is_host && block.hostmask() > 0).then(|| format!("{ip} {}", ip_of(block.netmask()))).into()
            }
            "cidr" => cidr.into(),
            "net" => block.is_network().then_some(cidr).into(),
            "subnet" | "network/prefix" => block.network().to_string().into(),
            "network" | "network_id" => ip_of(block.first()).into(),
            "broadcast" => (!is_small).then(|| ip_of(block.last())).into(),
            "netmask" => ip_of(block.netmask()).into(),
            "hostmask" | "wildcard" => ip_of(block.hostmask()).into(),
            "network_netmask" => format!("{} {}", ip_of(block.first()), ip_of(block.netmask())).into(),
            "network_wildcard" => format!("{} {}", ip_of(block.first()), ip_of(block.hostmask())).into(),
            "prefix" => block.prefix.into(),
            "size" => integer(block.hostmask().checked_add(1))?,
            "size_usable" => integer(Some(block.usable().map_or(0, |(first, last)| last - first + 1)))?,
            "version" => if block.is_v4() { 4 } else { 6 }.into(),
            "type" => if block.is_network() { "network" } else { "address" }.into(),
            "int" if self.has_prefix => format!("{}/{}", block.address, block.prefix).into(),
            "int" => integer(Some(block.address))?,
            "revdns" => reverse_name(block).into(),
            "wrap" if block.is_v4() => echo_if(true),
            "wrap" if self.has_prefix => format!("[{ip}]/{}", block.prefix).into(),
            "wrap" => format!("[{ip}]").into(),
            "loopback" | "lo" => echo_if(block.is_in(LOOPBACK)),
            "link-local" => echo_if(block.is_in("169.254.0.0/16 fe80::/10")),
            "multicast" => echo_if(block.is_in(MULTICAST)),
            "unicast" => echo_if(!block.is_in(MULTICAST)),
            "private" => echo_if(!block.is_global()),
            "public" => {
                let is_mask = block.netmask_prefix().or(block.hostmask_prefix()).is_some();
                echo_if(block.is_global() && !block.is_in(MULTICAST) && !is_mask)
            }
            "ipv4" | "v4" | "ipv6" | "v6" | "6to4" => self.other_version(query),
            "first_usable" | "last_usable" | "next_usable" | "previous_usable" | "range_usable" | "peer" => {
                self.neighbour(query)?
            }
            _ => self.index_or_membership(query)?,
        })
    }

    fn other_version(&self, query: &str) -> Term {
        let block = self.block;
        let converted = match (query, block.is_v4()) {
            ("ipv4" | "v4", true) | ("ipv6" | "v6", false) => Some(self.echo.clone()),
            ("ipv4" | "v4", false) => {
                block.prefix.checked_sub(96).filter(|_| block.is_in("::/96 ::ffff:0:0/96")).map(|prefix| {
                    Block { bits: 32, address: block.address & !IPV4_MAPPED, prefix }.to_string()
                })
            }
            ("ipv6" | "v6", true) => Some(
                Block { bits: 128, address: block.address | IPV4_MAPPED, prefix: block.prefix + 96 }
                    .to_string(),
            ),
            _ if block.is_network() || block.is_in(MULTICAST) => None,
            (_, true) => {
                Some(format!("2002:{:04x}:{:04x}::1/48", block.address >> 16, block.address & 0xffff))
            }
            (_, false) => block.is_in("2002::/16").then(|| self.echo.clone()),
        };
        converted.map_or(false.into(), Term::from)
    }

    fn neighbour(&self, query: &str) -> Result<Term> {
        let block = self.block;
        if !self.has_prefix {
            return Err(Error::failed(format!("'{query}' needs an address with a prefix length")));
        }
        let usable = block.usable().map(|(first, last)| (block.at(first).ip(), block.at(last).ip()));
        Ok(Term::from(match query {
            "first_usable" => usable.map(|(first, _)| first),
            "last_usable" => usable.map(|(_, last)| last),
            "range_usable" => usable.map(|(first, last)| format!("{first}-{last}")),
            "next_usable" => block.usable_at(1)?.map(Block::ip),
            "previous_usable" => block.usable_at(-1)?.map(Block::ip),
            _ if block.hostmask() <= 3 && block.usable_at(0)?.is_some() => {
                Some(block.at(block.address ^ block.hostmask()).ip())
            }
            _ => return Err(Error::failed("only a host on a point-to-point network has a peer")),
        }))
    }

    fn index_or_membership(&self, query: &str) -> Result<Term> {
        match (query.parse(), Block::parse(query)) {
            (Ok(_), _) if self.block.hostmask() == 0 => self.answer(""),
            (Ok(index), _) => {
                Ok(self.block.nth(index).map_or(false.into(), |block| block.to_string().into()))
            }
            (_, Some(range)) => Ok(range.contains(self.block).then_some(self.echo.as_str()).into()),
            _ => Err(Error::failed(format!("unknown query '{query}'"))),
        }
    }
}

/// A list gives the answers that are true.
pub(super) fn ipaddr(input: &Term, query: &str, bits: Option<u32>) -> Result<Term> {
    let Term::List(_) = input else {
        return Subject::read(input, bits).map_or(Ok(false.into()), |subject| subject.answer(query));
    };
    let (_level, mut answers) = (limits::descend()?, Vec::new());
    for item in input.items()? {
        let answer = ipaddr(&item, query, bits)?;
        if answer.is_true()? {
            answers.push(answer);
        }
    }
    Ok(answers.into())
}

fn reverse_name(block: Block) -> String {
    if block.is_v4() {
        let [a, b, c, d] = (block.address as u32).to_le_bytes();
        return format!("{a}.{b}.{c}.{d}.in-addr.arpa.");
    }
    format!("{:032x}", block.address)
        .chars()
        .rev()
        .flat_map(|digit| [digit, '.'])
        .chain("ip6.arpa.".chars())
        .collect()
}
