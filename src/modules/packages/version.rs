//! The order of Debian's version numbers, as deb-version(7) gives it.

use std::cmp::Ordering;

pub fn compare(left: &str, right: &str) -> Ordering {
    parts(left)
        .into_iter()
        .zip(parts(right))
        .map(compare_part)
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

/// The epoch, the upstream version and the revision.
fn parts(version: &str) -> [&str; 3] {
    let (epoch, rest) = version.split_once(':').unwrap_or(("", version));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, revision]
}

/// Takes the leading run of digits, or of anything else.
fn take<'a>(text: &mut &'a str, digits: bool) -> &'a str {
    let (run, rest) = text.split_at(text.find(|c: char| c.is_ascii_digit() != digits).unwrap_or(text.len()));
    *text = rest;
    run
}

/// A tilde comes before even the end of the text, and letters before signs.
fn weights(text: &str) -> impl Iterator<Item = i32> {
    let weight = |byte: u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i32::from(byte),
        _ => i32::from(byte) + 256,
    };
    text.bytes().map(weight).chain([0])
}

fn compare_part((mut left, mut right): (&str, &str)) -> Ordering {
    while !left.is_empty() || !right.is_empty() {
        let words = weights(take(&mut left, false)).cmp(weights(take(&mut right, false)));
        let [a, b] = [&mut left, &mut right].map(|text| take(text, true).trim_start_matches('0'));
        let order = words.then((a.len(), a).cmp(&(b.len(), b)));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_as_dpkg_does() {
        let rising = [
            "1.0~~",
            "1.0~rc1",
            "1.0",
            "1.0-1~bpo",
            "1.0-1",
            "1.0a",
            "1.0+b1",
            "1.0.1",
            "1.9",
            "1.10",
            "1:0.1",
        ];
        for (index, low) in rising.iter().enumerate() {
            for high in &rising[index + 1..] {
                assert!(compare(low, high).is_lt() && compare(high, low).is_gt(), "{low} < {high}");
            }
        }
        assert!(compare("0:1.01-0", "1.1").is_eq());
    }
}
