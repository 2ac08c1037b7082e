//! The scalar types of the schema: how each is read, and the spelling that Talos writes back.

use std::net::{IpAddr, SocketAddr};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ipnet::IpNet;

use crate::talos::config::dialect::integer;
use crate::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Text,
    Flag,
    Integer {
        least: i128,
        most: i128,
    },
    Address,
    Prefix,
    Socket,
    Url,
    Base64,
    Duration,
    Ports,
    /// A volume's size, which keeps its spelling.
    Size,
    /// A size after an optional comparison.
    SizeCondition,
    /// A partition's size, which Talos respells.
    DiskSize,
}

impl Scalar {
    pub(super) fn named(word: &str) -> Option<Self> {
        let unsigned = |bits: u32| Self::Integer { least: 0, most: (1 << bits) - 1 };
        Some(match word {
            "text" => Self::Text,
            "flag" => Self::Flag,
            "int" => Self::Integer { least: i64::MIN.into(), most: i64::MAX.into() },
            "u8" => unsigned(8),
            "u16" => unsigned(16),
            "u32" => unsigned(32),
            "u64" => unsigned(64),
            "address" => Self::Address,
            "prefix" => Self::Prefix,
            "socket" => Self::Socket,
            "url" => Self::Url,
            "base64" => Self::Base64,
            "duration" => Self::Duration,
            "ports" => Self::Ports,
            "size" => Self::Size,
            "size_condition" => Self::SizeCondition,
            "disk_size" => Self::DiskSize,
            _ => return None,
        })
    }

    pub(super) fn read(self, text: &str) -> Option<Value> {
        let kept = |valid: bool| valid.then(|| Value::from(text));
        match self {
            Self::Text => kept(true),
            Self::Flag => match text.to_ascii_lowercase().as_str() {
                "true" | "yes" | "y" | "on" => Some(true.into()),
                "false" | "no" | "n" | "off" => Some(false.into()),
                _ => None,
            },
            Self::Integer { least, most } => {
                integer(text).filter(|number| (least..=most).contains(number)).map(Value::Int)
            }
            _ if text.is_empty() => kept(true),
            Self::Address => Some(text.parse::<IpAddr>().ok()?.to_string().into()),
            Self::Prefix => Some(text.parse::<IpNet>().ok()?.to_string().into()),
            Self::Socket => Some(text.parse::<SocketAddr>().ok()?.to_string().into()),
            Self::Url => kept(text.contains("://") && !text.contains(char::is_whitespace)),
            Self::Base64 => {
                let joined = text.replace(['\r', '\n'], "");
                BASE64_STANDARD.decode(&joined).is_ok().then(|| joined.into())
            }
            Self::Duration => Some(spell_duration(nanoseconds(text)?).into()),
            Self::Ports => {
                let (low, high) = text.split_once('-').unwrap_or((text, text));
                let (low, high) = (low.parse::<u16>().ok()?, high.parse::<u16>().ok()?);
                (low <= high).then(|| if low == high { low.into() } else { format!("{low}-{high}").into() })
            }
            Self::Size => {
                let size = text.strip_prefix('-').unwrap_or(text);
                let share = size.strip_suffix('%').and_then(|share| share.parse::<f64>().ok());
                kept(share.is_some_and(|share| (0.0..=100.0).contains(&share)) || bytes(size).is_some())
            }
            Self::SizeCondition => {
                bytes(text.trim().trim_start_matches(['<', '>', '='])).map(|_| text.trim().into())
            }
            Self::DiskSize => bytes(text).map(spell_disk_size),
        }
    }

    pub(super) fn description(self) -> String {
        match self {
            Self::Integer { least: 0, most } => return format!("a whole number from 0 to {most}"),
            Self::Integer { .. } => "a whole number",
            Self::Text => "text",
            Self::Flag => "true or false",
            Self::Address => "an IP address",
            Self::Prefix => "an address with a prefix length, such as 10.0.0.0/24",
            Self::Socket => "an IP address and a port, such as 10.0.0.1:51820",
            Self::Url => "a URL",
            Self::Base64 => "base64",
            Self::Duration => "a duration, such as 90s or 1h30m",
            Self::Ports => "a port or a range, such as 8000-8080",
            Self::Size => "a size, such as 50GiB or 80%",
            Self::SizeCondition => "a size with an optional comparison, such as '>= 100GB'",
            Self::DiskSize => "a size, such as 100GB",
        }
        .to_owned()
    }
}

fn split_number(text: &str) -> Option<(f64, &str)> {
    let end = text.find(|letter: char| !letter.is_ascii_digit() && letter != '.').unwrap_or(text.len());
    let (number, rest) = text.split_at(end);
    Some((number.parse().ok()?, rest))
}

fn bytes(text: &str) -> Option<u64> {
    let (number, unit) = split_number(text.trim())?;
    let unit = unit.trim().to_ascii_lowercase();
    let unit = unit.strip_suffix('b').unwrap_or(&unit);
    let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000_f64), |prefix| (prefix, 1024.0));
    let power = (0..).zip(["", "k", "m", "g", "t", "p", "e"]).find(|(_, known)| *known == prefix)?.0;
    Some((number * base.powi(power)) as u64)
}

/// The operator and the bytes of a condition such as `>= 100GB`.
pub fn split_size_condition(condition: &str) -> Option<(&str, u64)> {
    let limit = condition.trim_start_matches([' ', '<', '>', '=']);
    let operator = match condition.strip_suffix(limit)?.trim() {
        "" | "=" | "==" => "==",
        operator @ ("<" | "<=" | ">" | ">=") => operator,
        _ => return None,
    };
    Some((operator, bytes(limit)?))
}

pub fn size_meets(size: u64, condition: &str) -> bool {
    split_size_condition(condition).is_some_and(|(operator, limit)| {
        operator.contains(match size.cmp(&limit) {
            std::cmp::Ordering::Less => '<',
            std::cmp::Ordering::Equal => '=',
            std::cmp::Ordering::Greater => '>',
        })
    })
}

/// With a unit when that loses nothing, and otherwise as a number.
fn spell_disk_size(size: u64) -> Value {
    let power = size.max(1).ilog10() / 3;
    let scaled = size as f64 / 1000_f64.powi(power as i32);
    let unit = ["B", "kB", "MB", "GB", "TB", "PB", "EB"].get(power as usize).unwrap_or(&"B");
    let spelt = format!("{scaled:.decimals$} {unit}", decimals = usize::from(scaled < 10.0));
    if size > 0 && size.is_multiple_of(1000) && bytes(&spelt) == Some(size) {
        spelt.into()
    } else {
        size.into()
    }
}

const SECOND: u64 = 1_000_000_000;
const UNITS: [(&str, u64); 7] = [
    ("ms", 1_000_000),
    ("µs", 1000),
    ("us", 1000),
    ("ns", 1),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("h", 3600 * SECOND),
];

fn nanoseconds(mut text: &str) -> Option<u64> {
    let mut total = 0.0;
    while !text.is_empty() && text != "0" {
        let (number, rest) = split_number(text)?;
        let (rest, scale) =
            UNITS.iter().find_map(|(unit, scale)| Some((rest.strip_prefix(unit)?, *scale)))?;
        total += number * scale as f64;
        text = rest;
    }
    Some(total.round() as u64)
}

/// As Go prints a duration. Zero is empty, since Talos leaves it out.
fn spell_duration(nanoseconds: u64) -> String {
    let minutes = nanoseconds / (60 * SECOND);
    let seconds = (nanoseconds % (60 * SECOND)) as f64 / SECOND as f64;
    match minutes {
        60.. => format!("{}h{}m{seconds}s", minutes / 60, minutes % 60),
        1.. => format!("{minutes}m{seconds}s"),
        0 if nanoseconds >= SECOND => format!("{seconds}s"),
        0 => UNITS
            .iter()
            .find(|(_, scale)| nanoseconds >= *scale)
            .map(|(unit, scale)| format!("{}{unit}", nanoseconds as f64 / *scale as f64))
            .unwrap_or_default(),
    }
}
