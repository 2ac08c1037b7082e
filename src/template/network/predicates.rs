//! Tests of addresses. Here a network with host bits set is no network.

use super::{Block, IPV4_MAPPED, LOOPBACK, MULTICAST, hardware};
use crate::error::Result;
use crate::template::call::Call;
use crate::template::predicates::{Predicate, bare};
use crate::template::term::Term;

/// Carrier-grade NAT, which Python calls neither private nor public.
const SHARED: &str = "100.64.0.0/10";
const RESERVED: &str = "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9";

pub const TESTS: &[(&str, Predicate)] = &[
    ("ip", |input, call| bare(call, network(input).is_some())),
    ("ipv4", |input, call| bare(call, network(input).is_some_and(Block::is_v4))),
    ("ipv6", |input, call| bare(call, network(input).is_some_and(|block| !block.is_v4()))),
    ("ip_address", |input, call| address_is(input, call, |_| true)),
    ("ipv4_address", |input, call| address_is(input, call, Block::is_v4)),
    ("ipv6_address", |input, call| address_is(input, call, |block| !block.is_v4())),
    ("ipv4_netmask", |input, call| {
        address_is(input, call, |block| block.is_v4() && block.netmask_prefix().is_some())
    }),
    ("ipv4_hostmask", |input, call| {
        address_is(input, call, |block| block.is_v4() && block.hostmask_prefix().is_some())
    }),
    ("ipv6_ipv4_mapped", |input, call| address_is(input, call, |block| block.is_in("::ffff:0:0/96"))),
    ("ipv6_sixtofour", |input, call| address_is(input, call, |block| block.is_in("2002::/16"))),
    ("ipv6_teredo", |input, call| address_is(input, call, |block| block.is_in("2001::/32"))),
    ("loopback", |input, call| address_is(input, call, |block| unmapped(block).is_in(LOOPBACK))),
    ("multicast", |input, call| address_is(input, call, |block| unmapped(block).is_in(MULTICAST))),
    ("reserved", |input, call| address_is(input, call, |block| unmapped(block).is_in(RESERVED))),
    ("unspecified", |input, call| address_is(input, call, |block| block.address == 0)),
    ("private", |input, call| {
        address_is(input, call, |block| !unmapped(block).is_global() && !unmapped(block).is_in(SHARED))
    }),
    ("public", |input, call| address_is(input, call, |block| unmapped(block).is_global())),
    ("mac", |input, call| {
        let text = input.string()?;
        bare(call, matches!(text.len(), 12 | 14 | 17) && hardware::parse(text).is_some())
    }),
    ("in_network", |input, call| Ok(is_within(input, &call.only("network")?))),
    ("subnet_of", |input, call| Ok(is_within(input, &call.only("network_b")?))),
    ("supernet_of", |input, call| Ok(is_within(&call.only("network_b")?, input))),
    ("in_any_network", |input, call| Ok(count_around(input, call)? > 0)),
    ("in_one_network", |input, call| Ok(count_around(input, call)? == 1)),
];

/// Python classes an IPv4 address in IPv6 form as the IPv4 address.
fn unmapped(block: Block) -> Block {
    match block.is_in("::ffff:0:0/96") {
        true => Block { bits: 32, address: block.address & !IPV4_MAPPED, prefix: 32 },
        false => block,
    }
}

fn network(input: &Term) -> Option<Block> {
    Block::parse(input.as_str()?).filter(|block| block.address == block.first())
}

fn address_is(input: &Term, call: &Call<'_>, holds: fn(Block) -> bool) -> Result<bool> {
    bare(call, input.as_str().and_then(Block::parse_address).is_some_and(holds))
}

fn is_within(inner: &Term, outer: &Term) -> bool {
    network(inner).zip(network(outer)).is_some_and(|(inner, outer)| outer.contains(inner))
}

fn count_around(input: &Term, call: &Call<'_>) -> Result<usize> {
    Ok(call.only("networks")?.list()?.items().iter().filter(|outer| is_within(input, outer)).count())
}
