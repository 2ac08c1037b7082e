//! `strftime` as the GNU C library does it in the C locale.

use jiff::Zoned;
use jiff::fmt::strtime;

use super::format::{take_number, take_one_of};

/// `has_zone` is false for Python's naive times, whose `%z` and `%Z` are empty.
pub fn strftime(format: &str, time: &Zoned, has_zone: bool) -> String {
    let (mut out, mut rest) = (String::new(), format);
    while let Some(at) = rest.find('%') {
        out.push_str(&rest[..at]);
        let start = &rest[at..];
        rest = &start[1..];
        take_one_of(&mut rest, "-_0^#");
        take_number(&mut rest);
        let letter = take_one_of(&mut rest, "aAbBcCdDefFgGhHIjklmMnpPrRsStTuUVwWxXyYzZ%");
        let field = &start[..start.len() - rest.len()];
        let equivalent = match letter {
            None => None,
            Some('z' | 'Z') if !has_zone => Some(""),
            Some('Z') if time.time_zone().to_fixed_offset().is_ok() && time.offset().is_zero() => Some("UTC"),
            Some('f') => Some("%6f"),
            Some('c') => Some("%a %b %e %H:%M:%S %Y"),
            Some('x') => Some("%m/%d/%y"),
            Some('X') => Some("%H:%M:%S"),
            Some('r') => Some("%I:%M:%S %p"),
            Some(_) => Some(field),
        };
        out.push_str(
            equivalent.and_then(|field| strtime::format(field, time).ok()).as_deref().unwrap_or(field),
        );
    }
    out + rest
}
