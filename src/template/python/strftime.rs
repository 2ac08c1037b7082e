//! `strftime` as the GNU C library does it in the C locale.

use jiff::Zoned;
use jiff::fmt::strtime;

use super::format::{take_number, take_one_of};

/// `own` gives the fields that Python fills in first, and the C library knows less of.
pub fn strftime(format: &str, time: &Zoned, own: &dyn Fn(char) -> Option<String>) -> String {
    let (mut out, mut rest) = (String::new(), format);
    while let Some(at) = rest.find('%') {
        out.push_str(&rest[..at]);
        let start = &rest[at..];
        rest = &start[1..];
        let flag = std::iter::from_fn(|| take_one_of(&mut rest, "-_0^#")).last();
        let width = take_number(&mut rest).map(|width| width.min(1024));
        let letters = match take_one_of(&mut rest, "EO") {
            None => "aAbBcCdDefFgGhHIjklmMnpPrRsStTuUVwWxXyYzZ%",
            Some('E') => "cCxXyY",
            Some(_) => "bBCdegGhHIjklmMSuUVwWy",
        };
        let filled = take_one_of(&mut rest, letters).and_then(|letter| {
            let is_bare = flag.is_none() && width.is_none();
            own(letter).filter(|_| is_bare).or_else(|| field(letter, flag, width, time))
        });
        out.push_str(filled.as_deref().unwrap_or(&start[..start.len() - rest.len()]));
    }
    out + rest
}

fn field(letter: char, flag: Option<char>, width: Option<usize>, time: &Zoned) -> Option<String> {
    let equivalent = match letter {
        'f' => return None,
        'Z' if time.time_zone().to_fixed_offset().is_ok() && time.offset().is_zero() => "UTC",
        'c' => "%a %b %e %H:%M:%S %-Y",
        'x' => "%m/%d/%y",
        'X' => "%H:%M:%S",
        'r' => "%I:%M:%S %p",
        'F' => "%-Y-%m-%d",
        'Y' | 'G' | 'C' => &format!("%-{letter}"),
        _ => &format!("%{letter}"),
    };
    let text = strtime::format(equivalent, time).ok()?;
    let is_number = "CdegGHIjklmMsSuUVwWyY".contains(letter);
    let bare = if is_number { text.trim_start().parse::<i64>().ok()?.to_string() } else { text.clone() };
    let width = width.unwrap_or(0).max(if flag == Some('-') { 0 } else { text.len() });
    let has_zeros =
        flag == Some('0') || (is_number && !"ekls".contains(letter) && !matches!(flag, Some('_' | '-')));
    let padded = if has_zeros { format!("{bare:0>width$}") } else { format!("{bare:>width$}") };
    Some(match (flag, letter) {
        (Some('#'), 'p' | 'Z') => padded.to_lowercase(),
        (Some('#'), 'a' | 'A' | 'b' | 'B' | 'h') => padded.to_uppercase(),
        (Some('^'), _) if letter != 'P' => padded.to_uppercase(),
        _ => padded,
    })
}
