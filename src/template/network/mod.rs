//! The address filters and tests of ansible.utils.

mod filters;
mod hardware;
mod predicates;
mod queries;

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;

pub use filters::FILTERS;
pub use predicates::TESTS;

use super::term::Term;
use crate::error::{Error, Result};

/// The collection, and the one that these plugins moved from.
pub const COLLECTION: &[&str] = &["ansible.utils", "ansible.netcommon", "ansible.builtin"];

/// IANA's special-purpose ranges that are not reachable from everywhere, and the exceptions within them.
const NOT_GLOBAL: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
    ::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
const GLOBAL_AFTER_ALL: &str =
    "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28";
const LOOPBACK: &str = "127.0.0.0/8 ::1";
const MULTICAST: &str = "224.0.0.0/4 ff00::/8";
const IPV4_MAPPED: u128 = 0xffff << 32;

/// An address with a prefix length. The address need not be the network's first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Block {
    /// 32 or 128.
    bits: u32,
    address: u128,
    prefix: u32,
}

impl Block {
    /// `address`, `address/prefix`, `address/netmask` or `address/hostmask`.
    fn parse(text: &str) -> Option<Self> {
        let Some((address, mask)) = text.split_once('/') else { return Self::parse_address(text) };
        let block = Self::parse_address(address)?;
        let from_mask = || {
            let mask = Self::parse_address(mask).filter(|mask| mask.bits == block.bits)?;
            mask.netmask_prefix().or_else(|| mask.hostmask_prefix())
        };
        block.with_prefix(mask.parse().ok().or_else(from_mask)?)
    }

    fn parse_address(text: &str) -> Option<Self> {
        Some(match text.parse().ok()? {
            IpAddr::V4(address) => Self { bits: 32, address: address.to_bits().into(), prefix: 32 },
            IpAddr::V6(address) => Self { bits: 128, address: address.to_bits(), prefix: 128 },
        })
    }

    fn required(term: &Term) -> Result<Self> {
        let text = term.text()?;
        Self::parse(&text).ok_or_else(|| Error::failed(format!("'{text}' is not an IP address or network")))
    }

    /// An address without a prefix length.
    fn lone(term: &Term) -> Result<Self> {
        let text = term.text()?;
        Self::parse_address(&text).ok_or_else(|| Error::failed(format!("'{text}' is not an IP address")))
    }

    fn with_prefix(self, prefix: u32) -> Option<Self> {
        (prefix <= self.bits).then_some(Self { prefix, ..self })
    }

    fn at(self, address: u128) -> Self {
        Self { address, ..self }
    }

    /// The address `offset` places on, if there is one of this version.
    fn moved(self, offset: i128) -> Option<Self> {
        self.address
            .checked_add_signed(offset)
            .filter(|address| *address <= self.all_ones())
            .map(|address| self.at(address))
    }

    /// The network's address number `index`, counting from the end if that is negative.
    fn nth(self, index: i128) -> Option<Self> {
        let moved =
            if index < 0 { self.at(self.last()).moved(index + 1) } else { self.network().moved(index) };
        moved.filter(|moved| moved.first() == self.first())
    }

    fn is_v4(self) -> bool {
        self.bits == 32
    }

    fn all_ones(self) -> u128 {
        u128::MAX >> (128 - self.bits)
    }

    /// Also the number of addresses, less one.
    fn hostmask(self) -> u128 {
        self.all_ones().checked_shr(self.prefix).unwrap_or(0)
    }

    fn netmask(self) -> u128 {
        self.all_ones() ^ self.hostmask()
    }

    fn hostmask_prefix(self) -> Option<u32> {
        (self.address.trailing_ones() == self.address.count_ones())
            .then(|| self.bits - self.address.count_ones())
    }

    fn netmask_prefix(self) -> Option<u32> {
        self.at(self.address ^ self.all_ones()).hostmask_prefix()
    }

    fn first(self) -> u128 {
        self.address & self.netmask()
    }

    fn last(self) -> u128 {
        self.address | self.hostmask()
    }

    fn network(self) -> Self {
        self.at(self.first())
    }

    fn host(self) -> Self {
        Self { prefix: self.bits, ..self }
    }

    /// Whether this names a network, rather than one address in it.
    fn is_network(self) -> bool {
        self.hostmask() > 0 && self.address == self.first()
    }

    /// The first and last addresses that a host may take. A single address has none.
    fn usable(self) -> Option<(u128, u128)> {
        match self.hostmask() {
            0 => None,
            1 => Some((self.first(), self.last())),
            _ => Some((self.first() + 1, self.last() - 1)),
        }
    }

    /// The address `offset` places on, if a host in this network may take it.
    fn usable_at(self, offset: i128) -> Result<Option<Self>> {
        let Some((first, last)) = self.usable() else { return Ok(None) };
        let address = self.address.checked_add_signed(offset).ok_or_else(out_of_range)?;
        Ok((first..=last).contains(&address).then(|| self.at(address)))
    }

    /// The addresses as bare numbers, which is how Ansible's filters compare networks, even of different
    /// versions. They take a network of two addresses for its first.
    fn numbers(self) -> RangeInclusive<u128> {
        self.first()..=if self.hostmask() > 1 { self.last() } else { self.first() }
    }

    fn contains(self, other: Self) -> bool {
        self.bits == other.bits && self.first() <= other.first() && other.last() <= self.last()
    }

    fn is_in(self, ranges: &str) -> bool {
        ranges.split_whitespace().filter_map(Self::parse).any(|range| range.contains(self.host()))
    }

    fn is_global(self) -> bool {
        !self.is_in(NOT_GLOBAL) || self.is_in(GLOBAL_AFTER_ALL)
    }

    /// The address alone.
    fn ip(self) -> String {
        match u32::try_from(self.address).map(Ipv4Addr::from_bits) {
            Ok(address) if self.is_v4() => address.to_string(),
            Ok(embedded) if self.address > 0xffff => format!("::{embedded}"),
            _ => Ipv6Addr::from_bits(self.address).to_string(),
        }
    }
}

impl fmt::Display for Block {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.ip(), self.prefix)
    }
}

fn out_of_range() -> Error {
    Error::failed("the result is outside the address space")
}

fn integer(number: Option<u128>) -> Result<Term> {
    let number = number.and_then(|number| i128::try_from(number).ok());
    number.map(Term::Int).ok_or_else(|| Error::failed("the result does not fit a 128-bit integer"))
}
