//! What an unquoted scalar means in YAML 1.1, as PyYAML reads it.

use std::fmt::Write;

use crate::value::Value;

pub enum Plain {
    Text,
    Typed(Value),
    /// Shaped like a date, but not on the calendar.
    ImpossibleDate,
    /// A whole number beyond 128 bits, which is kept as it was written.
    HugeNumber,
}

/// Whether `text` needs quotes to stay text.
pub fn is_typed(text: &str) -> bool {
    !matches!(resolve(text), Plain::Text) || matches!(text, "<<" | "=")
}

pub fn resolve(text: &str) -> Plain {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Typed(Value::Null),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Plain::Typed(true.into()),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Plain::Typed(false.into())
        }
        _ if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => integer(text)
            .or_else(|| float(text).map(|number| Plain::Typed(number.into())))
            .or_else(|| timestamp(text))
            .unwrap_or(Plain::Text),
        _ => Plain::Text,
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|character| character == '_' || character.is_digit(radix))
}

fn is_decimal(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit()) && is_digits(text, 10)
}

/// Reads `1:30:05`, or a plain decimal number.
fn base_sixty(text: &str) -> Option<Option<i128>> {
    let mut parts = text.split(':');
    let first = parts.next().filter(|first| is_decimal(first))?;
    let mut total = first.replace('_', "").parse::<i128>().ok();
    for part in parts {
        let digits = part.len() <= 2 && part.bytes().all(|byte| byte.is_ascii_digit());
        let part = part.parse::<i128>().ok().filter(|part| digits && *part < 60)?;
        total = total.and_then(|total| total.checked_mul(60)?.checked_add(part));
    }
    Some(total)
}

fn integer(text: &str) -> Option<Plain> {
    let (negative, body) = split_sign(text);
    let in_radix = |digits: &str, radix| {
        (!digits.is_empty() && is_digits(digits, radix))
            .then(|| i128::from_str_radix(&format!("0{}", digits.replace('_', "")), radix).ok())
    };
    let magnitude = match (body.strip_prefix("0b"), body.strip_prefix("0x")) {
        (Some(digits), _) => in_radix(digits, 2),
        (_, Some(digits)) => in_radix(digits, 16),
        _ if body.starts_with('0') => in_radix(body, 8),
        _ => base_sixty(body),
    }?;
    Some(magnitude.map_or(Plain::HugeNumber, |number| {
        Plain::Typed(Value::Int(if negative { -number } else { number }))
    }))
}

fn float(text: &str) -> Option<f64> {
    let (negative, body) = split_sign(text);
    let unsigned = body.len() == text.len();
    let magnitude = match body.split_once('.')? {
        ("", "inf" | "Inf" | "INF") => f64::INFINITY,
        ("", "nan" | "NaN" | "NAN") if unsigned => f64::NAN,
        (whole, fraction) if whole.contains(':') && is_digits(fraction, 10) => {
            base_sixty(whole)?? as f64 + format!("0.{}", fraction.replace('_', "")).parse::<f64>().ok()?
        }
        (whole, rest) => {
            let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "+0"));
            let mantissa = match whole {
                "" => unsigned && is_decimal(fraction),
                _ => is_decimal(whole) && is_digits(fraction, 10),
            };
            // YAML 1.1 wants a sign in the exponent: `1.0e3` is text.
            if !mantissa || !exponent.starts_with(['+', '-']) || exponent.contains('_') {
                return None;
            }
            body.replace('_', "").parse().ok()?
        }
    };
    Some(if negative { -magnitude } else { magnitude })
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn skip(&mut self, characters: &[char]) -> bool {
        self.0.strip_prefix(characters).map(|rest| self.0 = rest).is_some()
    }

    fn skip_blanks(&mut self) -> bool {
        let before = self.0.len();
        self.0 = self.0.trim_start_matches([' ', '\t']);
        self.0.len() < before
    }

    fn digits(&mut self) -> &'a str {
        let (digits, rest) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        digits
    }

    fn number(&mut self, shortest: usize, longest: usize) -> Option<i16> {
        Some(self.digits()).filter(|digits| (shortest..=longest).contains(&digits.len()))?.parse().ok()
    }

    fn number_after(&mut self, separator: char, shortest: usize) -> Option<i8> {
        self.skip(&[separator]).then(|| self.number(shortest, 2))??.try_into().ok()
    }
}

fn timestamp(text: &str) -> Option<Plain> {
    let mut cursor = Cursor(text);
    let (year, month, day) =
        (cursor.number(4, 4)?, cursor.number_after('-', 1)?, cursor.number_after('-', 1)?);
    let mut possible = year > 0 && jiff::civil::Date::new(year, month, day).is_ok();
    let mut iso = format!("{year:04}-{month:02}-{day:02}");
    if iso != text {
        (cursor.skip(&['T', 't']) || cursor.skip_blanks()).then_some(())?;
        let (hour, minute, second) =
            (cursor.number(1, 2)?, cursor.number_after(':', 2)?, cursor.number_after(':', 2)?);
        possible &= hour < 24 && minute < 60 && second < 60;
        write!(iso, "T{hour:02}:{minute:02}:{second:02}").ok()?;
        let microseconds = format!("{:0<6.6}", if cursor.skip(&['.']) { cursor.digits() } else { "" });
        if microseconds != "000000" {
            write!(iso, ".{microseconds}").ok()?;
        }
        iso.push_str(&time_zone(cursor)?);
    }
    Some(if possible { Plain::Typed(Value::Date(iso.into())) } else { Plain::ImpossibleDate })
}

fn time_zone(mut cursor: Cursor<'_>) -> Option<String> {
    cursor.skip_blanks();
    match cursor.0 {
        "" => Some(String::new()),
        "Z" => Some("+00:00".to_owned()),
        zone => {
            let sign = if zone.starts_with('-') { '-' } else { '+' };
            let hours = cursor.skip(&['+', '-']).then(|| cursor.number(1, 2))??;
            let minutes = if cursor.0.is_empty() { 0 } else { cursor.number_after(':', 2)? };
            cursor.0.is_empty().then(|| format!("{sign}{hours:02}:{minutes:02}"))
        }
    }
}
