//! Filters that count, cut and merge addresses and networks.

use std::net::Ipv6Addr;
use std::ops::RangeInclusive;

use super::queries::{Subject, ipaddr};
use super::{Block, hardware, integer, out_of_range};
use crate::error::{Error, Result};
use crate::template::call::{Call, Function};
use crate::template::limits;
use crate::template::term::Term;

pub const FILTERS: &[(&str, Function)] = &[
    ("ipaddr", |input, call| {
        let [query, version, _] = call.bind(["query", "version", "alias"])?;
        let bits = version
            .number()?
            .filter(|version| *version != 0)
            .map(|version| if version == 4 { 32 } else { 128 });
        ipaddr(addresses(input)?, &query.nullable().text_or("")?, bits)
    }),
    ("ipv4", |input, call| ipaddr(addresses(input)?, &query_of(call)?, Some(32))),
    ("ipv6", |input, call| ipaddr(addresses(input)?, &query_of(call)?, Some(128))),
    ("ipwrap", wrap),
    ("ipmath", |input, call| {
        let [amount] = call.bind(["amount"])?;
        let moved = Block::required(input)?.moved(amount.number()?.map_or_else(|| amount.int(), Ok)?);
        moved.map(|block| block.ip().into()).ok_or_else(out_of_range)
    }),
    ("ipsubnet", subnet),
    ("nthhost", |input, call| {
        let Some((block, index)) = block_of(input).zip(query_of(call)?.parse().ok()) else {
            return Ok(false.into());
        };
        match block.nth(index) {
            None if index < 0 => Err(Error::failed(format!("{block} has no address number {index}"))),
            host => Ok(host.map_or(false.into(), |host| host.ip().into())),
        }
    }),
    ("next_nth_usable", |input, call| nth_usable(input, call, 1)),
    ("previous_nth_usable", |input, call| nth_usable(input, call, -1)),
    ("network_in_network", |input, call| {
        Ok(covers(&required(input)?.numbers(), &required(&call.only("test")?)?.numbers()).into())
    }),
    ("network_in_usable", |input, call| {
        let (outer, inner) = (required(input)?, required(&call.only("test")?)?);
        let (first, last) = outer.usable().unwrap_or((outer.address, outer.address));
        Ok(covers(&(first..=last), &inner.numbers()).into())
    }),
    ("reduce_on_network", |input, call| {
        let network = required(&call.only("network")?)?.numbers();
        // To Ansible, what is no address is the number 0.
        let is_within = |item: &Term| covers(&network, &block_of(item).map_or(0..=0, Block::numbers));
        let texts =
            input.items()?.iter().map(|item| item.text().map(Term::Str)).collect::<Result<Vec<_>>>()?;
        Ok(texts.into_iter().filter(is_within).collect())
    }),
    ("cidr_merge", merge),
    ("usable_range", |input, call| {
        let block = Block::required(input)?;
        if block.address != block.first() {
            return Err(Error::failed(format!("{block} has host bits set")));
        }
        let count =
            limits::check_items(usize::try_from(block.hostmask()).unwrap_or(usize::MAX).saturating_add(1))?;
        let all = (block.first()..=block.last()).map(|address| block.at(address).ip());
        call.bare(Term::record([("usable_ips", all.collect()), ("number_of_ips", count.into())]))
    }),
    ("ip4_hex", |input, call| {
        let ([delimiter], block) = (call.bind(["delimiter"])?, Block::lone(input)?);
        let address = u32::try_from(block.address)
            .ok()
            .filter(|_| block.is_v4())
            .ok_or_else(|| Error::failed("the address is not IPv4"))?;
        Ok(address.to_be_bytes().map(|byte| format!("{byte:02x}")).join(delimiter.string_or("")?).into())
    }),
    ("ipcut", cut),
    ("ipv6form", |input, call| {
        let ([form], block) = (call.bind(["format"])?, Block::lone(input)?);
        let groups = |width| {
            Ipv6Addr::from_bits(block.address).segments().map(|group| format!("{group:0width$x}")).join(":")
        };
        Ok(Term::from(match form.choice(&["compress", "expand", "x509"])? {
            "expand" if block.is_in("::ffff:0:0/96") => {
                format!("{}ffff:{}", "0000:".repeat(5), std::net::Ipv4Addr::from_bits(block.address as u32))
            }
            "expand" if !block.is_v4() => groups(4),
            "x509" if !block.is_v4() => groups(1),
            _ => block.ip(),
        }))
    }),
    ("hwaddr", hardware::hwaddr),
    ("macaddr", hardware::hwaddr),
    ("slaac", hardware::slaac),
];

fn addresses(input: &Term) -> Result<&Term> {
    match input {
        Term::Str(_) | Term::Int(_) | Term::Bool(_) => Ok(input),
        _ if input.is_plain_list() => Ok(input),
        other => Err(other.mismatch("an address or a list of them")),
    }
}

/// For the filters that turn their input into text first, so that 0 is an address too.
fn block_of(input: &Term) -> Option<Block> {
    Subject::read(&Term::Str(input.text().ok()?), None).map(|subject| subject.block)
}

fn required(input: &Term) -> Result<Block> {
    block_of(input).map_or_else(|| Block::required(input), Ok)
}

fn covers(outer: &RangeInclusive<u128>, inner: &RangeInclusive<u128>) -> bool {
    outer.contains(inner.start()) && outer.contains(inner.end())
}

fn query_of(call: &Call<'_>) -> Result<crate::value::Text> {
    let [query] = call.bind(["query"])?;
    query.nullable().text_or("")
}

/// Puts IPv6 addresses in brackets, and leaves everything else as it is.
fn wrap(input: &Term, call: &Call<'_>) -> Result<Term> {
    let query = query_of(call)?;
    let wrap_one = |item: &Term, is_listed: bool| match ipaddr(item, &query, None)? {
        answer if answer.is_true()? => ipaddr(if is_listed { item } else { &answer }, "wrap", None),
        _ => Ok(item.clone()),
    };
    match addresses(input)? {
        Term::List(_) if input.inspect_deeply().is_err() => Ok(input.clone()),
        Term::List(_) => input.items()?.iter().map(|item| wrap_one(item, true)).collect(),
        Term::Int(_) => Err(input.mismatch("an address as text")),
        single => wrap_one(single, false),
    }
}

fn nth_usable(input: &Term, call: &Call<'_>, direction: i128) -> Result<Term> {
    let [offset] = call.bind(["offset"])?;
    let offset = offset.number()?.map_or_else(|| offset.int(), Ok)?.saturating_mul(direction);
    block_of(input).map_or(Ok(false.into()), |block| Ok(block.usable_at(offset)?.map(Block::ip).into()))
}

/// With a prefix length: counts or picks a network's subnets, or picks among those that hold an
/// address. With a network: says which of its subnets this is, counting from 1.
fn subnet(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [query, index] = call.bind(["query", "index"])?;
    let (query, index) = (query.nullable().text_or("")?, index.number()?);
    let Some(block) = block_of(input).map(Block::network) else { return Ok(false.into()) };
    if query.is_empty() {
        return Ok(block.to_string().into());
    }
    let Ok(prefix) = query.parse::<u32>() else {
        let outer = Block::required(&Term::Str(query))?.network();
        if !outer.contains(block) {
            return Err(Error::failed(format!("{block} is not in {outer}")));
        }
        let before = (block.first() - outer.first()).checked_shr(block.bits - block.prefix).unwrap_or(0);
        return Ok(integer(before.checked_add(1))?.text()?.into());
    };
    let Some(sized) = block.with_prefix(prefix) else { return Ok(false.into()) };
    let picked = if block.is_network() {
        let extra_bits = prefix.checked_sub(block.prefix);
        if let (None, Some(index)) = (extra_bits, index) {
            return Ok(if index == 0 { sized.to_string().into() } else { false.into() });
        }
        let extra_bits =
            extra_bits.ok_or_else(|| Error::failed(format!("a /{prefix} does not fit in {block}")))?;
        let count = integer(1_u128.checked_shl(extra_bits))?;
        let Some(index) = index else { return Ok(count.text()?.into()) };
        let (count, index) = (count.int()?, if index < 0 { index + count.int()? } else { index });
        (0..count)
            .contains(&index)
            .then(|| sized.at(block.first() + (index as u128).checked_shl(block.bits - prefix).unwrap_or(0)))
    } else {
        let larger: Vec<_> = (prefix..block.bits).filter_map(|prefix| block.with_prefix(prefix)).collect();
        let (index, count) = (index.unwrap_or(0), larger.len() as i128);
        // Ansible answers false beyond these bounds, and fails for a missing network within them.
        if !(-count..=i128::from(block.bits / 2)).contains(&index) {
            return Ok(false.into());
        }
        let network = larger.get(if index < 0 { index + count } else { index } as usize);
        Some(
            network.ok_or_else(|| Error::failed(format!("{block} has no network number {index}")))?.network(),
        )
    };
    Ok(picked.map_or(false.into(), |block| block.to_string().into()))
}

fn merge(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [action] = call.bind(["action"])?;
    let mut blocks = input.list()?.items().iter().map(Block::required).collect::<Result<Vec<_>>>()?;
    let parent = |block: Block| block.with_prefix(block.prefix.checked_sub(1)?).map(Block::network);
    if action.choice(&["merge", "span"])? == "span" {
        // As in netaddr, the last network grows until its last address, cut to its length, reaches the first.
        blocks.sort_by_key(|block| block.network());
        let span = blocks.first().zip(blocks.last()).filter(|(low, high)| low.bits == high.bits).and_then(
            |(low, high)| {
                let end = if blocks.len() > 1 { high.at(high.last()) } else { *high };
                std::iter::successors(Some(end), |block| parent(*block))
                    .find(|block| blocks.len() == 1 || block.prefix == 0 || block.address <= low.first())
            },
        );
        if span.is_none() && !blocks.is_empty() {
            return Err(Error::failed("IPv4 and IPv6 addresses have no network in common"));
        }
        return Ok(span.map(|span| if blocks.len() > 1 { span.network() } else { span }.to_string()).into());
    }
    blocks.sort_by_key(|block| block.network());
    let mut merged: Vec<Block> = Vec::new();
    for mut block in blocks {
        // As in netaddr, a network keeps its host bits only while nothing is merged into it.
        if let Some(last) = merged.last_mut().filter(|last| last.contains(block)) {
            *last = last.network();
            continue;
        }
        while let Some(both) =
            parent(block).filter(|both| merged.last().and_then(|last| parent(*last)) == Some(*both))
        {
            merged.pop();
            block = both;
        }
        merged.push(block);
    }
    Ok(merged.iter().map(Block::to_string).collect())
}

/// The first bits of an address or, for a negative amount, the last.
fn cut(input: &Term, call: &Call<'_>) -> Result<Term> {
    let (block, amount) = (Block::lone(input)?, call.only("amount")?.int()?);
    let bits: Vec<u32> = (0..block.bits).rev().map(|place| (block.address >> place) as u32 & 1).collect();
    let count = amount.unsigned_abs().min(block.bits.into()) as usize;
    let kept = if amount < 0 { &bits[bits.len() - count..] } else { &bits[..count] };
    let groups = kept
        .chunks(if block.is_v4() { 8 } else { 16 })
        .map(|group| group.iter().fold(0, |sum, bit| sum * 2 + bit));
    let groups: Vec<_> =
        groups.map(|group| if block.is_v4() { group.to_string() } else { format!("{group:x}") }).collect();
    Ok(groups.join(if block.is_v4() { "." } else { ":" }).into())
}
