//! Host names as inventories write them: with a port, and with ranges such as `web[01:20]`.

use std::net::Ipv6Addr;

use crate::error::{Error, Result};

const MAX_RANGE_HOSTS: usize = 100_000;
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Whether `text` is one host name or IP address, with or without ranges and a port.
pub fn is_address(text: &str) -> bool {
    port_of(text).is_some() || is_host(text)
}

/// Anything that is not an address is taken whole, as a name.
pub fn split_port(text: &str) -> Result<(&str, Option<u16>)> {
    let Some((host, port)) = port_of(text) else { return Ok((text, None)) };
    Ok((host, Some(port.parse().map_err(|_| Error::parse(format!("{port} is not a valid port")))?)))
}

fn port_of(text: &str) -> Option<(&str, &str)> {
    let (host, port) = text.rsplit_once(':').filter(|(_, port)| is_number(port))?;
    match host.strip_prefix('[').and_then(|inside| inside.strip_suffix(']')) {
        Some(inside) if is_host(inside) => Some((inside, port)),
        _ => (is_host(host) && !without_ranges(host)?.contains(':')).then_some((host, port)),
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_host(text: &str) -> bool {
    let is_label = |label: &str| {
        label.chars().all(|character| character.is_alphanumeric() || "_-".contains(character))
            && label.ends_with(char::is_alphanumeric)
            && !label.starts_with('-')
    };
    without_ranges(text).is_some_and(|text| text.parse::<Ipv6Addr>().is_ok() || text.split('.').all(is_label))
}

/// `text` with a digit in place of each range, or `None` if some bracket holds no range.
fn without_ranges(mut text: &str) -> Option<String> {
    let mut plain = String::new();
    while let Some((head, rest)) = text.split_once('[') {
        let (range, tail) = rest.split_once(']')?;
        let is_bound =
            |bound: &str| !bound.is_empty() && bound.bytes().all(|byte| byte.is_ascii_alphanumeric());
        (range.contains(':') && range.split(':').all(is_bound)).then_some(())?;
        plain = plain + head + "0";
        text = tail;
    }
    Some(plain + text)
}

/// Every name that `pattern` stands for.
pub fn expand(pattern: &str) -> Result<Vec<String>> {
    let mut names = vec![String::new()];
    let mut rest = pattern;
    while let Some((head, after)) = rest.split_once('[') {
        let refuse = |problem: &str| Error::parse(format!("the host range in {pattern} {problem}"));
        let (range, tail) = after.split_once(']').ok_or_else(|| refuse("has no closing bracket"))?;
        let steps: Vec<_> = steps(range).map_err(refuse)?.take(MAX_RANGE_HOSTS + 1).collect();
        if names.len() * steps.len() > MAX_RANGE_HOSTS {
            return Err(refuse(&format!("stands for more than {MAX_RANGE_HOSTS} hosts")));
        }
        names = names
            .iter()
            .flat_map(|name| steps.iter().map(move |step| format!("{name}{head}{step}")))
            .collect();
        rest = tail;
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

fn steps(range: &str) -> Result<Box<dyn Iterator<Item = String>>, &'static str> {
    const SHAPE: &str = "must be [begin:end] or [begin:end:step], with numbers or single letters";
    let (begin, end, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [begin, end] => (begin, end, 1),
        [begin, end, step] => (begin, end, step.parse().ok().filter(|step| *step > 0).ok_or(SHAPE)?),
        _ => return Err(SHAPE),
    };
    let begin = if begin.is_empty() { "0" } else { begin };
    let letter = |bound: &str| LETTERS.find(bound).filter(|_| bound.len() == 1);
    let letters = letter(begin).zip(letter(end));
    let (first, last) = letters.or_else(|| begin.parse().ok().zip(end.parse().ok())).ok_or(SHAPE)?;
    let width = if begin.len() > 1 && begin.starts_with('0') { begin.len() } else { 0 };
    if first > last {
        return Err("ends before it begins");
    }
    if width > 0 && end.len() != width {
        return Err("has leading zeros, so its begin and end must be equally long");
    }
    Ok(Box::new((first..=last).step_by(step).map(move |index| match letters {
        Some(_) => LETTERS[index..=index].to_owned(),
        None => format!("{}{index}", "0".repeat(width.saturating_sub(index.to_string().len()))),
    })))
}
