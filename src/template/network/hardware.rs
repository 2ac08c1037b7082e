//! MAC addresses.

use super::queries::Subject;
use crate::error::{Error, Result};
use crate::template::call::Call;
use crate::template::term::Term;

/// Six bytes in one, two, three or six groups.
pub(super) fn parse(text: &str) -> Option<u64> {
    let groups: Vec<_> = text.split([':', '-', '.']).collect();
    let width = Some(12 / groups.len()).filter(|_| matches!(groups.len(), 1..=3 | 6))?;
    let shortest = if groups.len() > 2 { 1 } else { width - 1 };
    groups.iter().try_fold(0, |address: u64, group| {
        let is_hex =
            (shortest..=width).contains(&group.len()) && group.bytes().all(|digit| digit.is_ascii_hexdigit());
        Some(address << (4 * width) | u64::from_str_radix(group, 16).ok().filter(|_| is_hex)?)
    })
}

/// The filters also take an address as a decimal number.
fn read(text: &str) -> Option<u64> {
    parse(text).or_else(|| text.parse().ok().filter(|number: &u64| number >> 48 == 0))
}

pub(super) fn hwaddr(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [query, _] = call.bind(["query", "alias"])?;
    let query = query.optional_string()?.unwrap_or("");
    let Some(address) = read(&input.text()?) else {
        return match query {
            "" | "bool" => Ok(Term::None),
            _ => Err(Error::failed("the value is not a hardware address")),
        };
    };
    let digits = format!("{address:012x}");
    let grouped = |width: usize, separator| {
        (0..12).step_by(width).map(|at| &digits[at..at + width]).collect::<Vec<_>>().join(separator)
    };
    Ok(match query {
        "" => input.text()?.into(),
        "bool" => true.into(),
        "int" => Term::Int(address.into()),
        "bare" => digits.to_uppercase().into(),
        "linux" => grouped(2, ":").into(),
        "unix" => address.to_be_bytes()[2..]
            .iter()
            .map(|byte| format!("{byte:x}"))
            .collect::<Vec<_>>()
            .join(":")
            .into(),
        "cisco" => grouped(4, ".").into(),
        "eui48" | "win" => grouped(2, "-").to_uppercase().into(),
        "pgsql" | "postgresql" | "psql" => grouped(6, ":").into(),
        _ => return Err(Error::failed(format!("unknown query '{query}'"))),
    })
}

/// The address that a host with this MAC address gives itself in an IPv6 network.
pub(super) fn slaac(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [mac] = call.bind(["query"])?;
    let address = Subject::read(input, None)
        .filter(|subject| !subject.block.is_v4())
        .zip(read(&mac.text_or("")?))
        .and_then(|(subject, mac)| {
            let interface = ((mac >> 24) << 40 | 0xfffe << 24 | (mac & 0xff_ffff)) ^ (2 << 56);
            subject.block.network().moved(interface.into())
        });
    Ok(address.map_or(false.into(), |address| address.ip().into()))
}
