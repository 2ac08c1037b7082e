//! Python's `int()`, `float()` and `round()`.

use super::unicode;
use crate::error::{Error, Result};

/// Underscores may stand only between digits.
fn without_separators(digits: &str) -> Option<String> {
    let is_digit = |character: char| character.is_ascii_alphanumeric();
    let is_well_placed =
        |(at, _): (usize, &str)| digits[..at].ends_with(is_digit) && digits[at + 1..].starts_with(is_digit);
    let plain = digits.chars().filter(|character| *character != '_').map(unicode::ascii_digit);
    digits.match_indices('_').all(is_well_placed).then(|| plain.collect())
}

/// A `base` of 0 is taken from the prefix.
pub fn parse_int(text: &str, base: u32) -> Option<i128> {
    let text = without_separators(text.trim_matches(unicode::is_space))?.to_ascii_lowercase();
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(|(prefix, implied)| {
        unsigned.strip_prefix(prefix).filter(|_| base == implied || base == 0).map(|digits| (digits, implied))
    });
    if base == 0 && prefixed.is_none() && unsigned.starts_with('0') && !unsigned.trim_matches('0').is_empty()
    {
        return None;
    }
    let (digits, base) = prefixed.unwrap_or((unsigned, if base == 0 { 10 } else { base }));
    if !(2..=36).contains(&base) || digits.starts_with(['+', '-']) {
        return None;
    }
    i128::from_str_radix(&format!("{sign}{digits}"), base).ok()
}

pub fn parse_float(text: &str) -> Option<f64> {
    without_separators(text.trim_matches(unicode::is_space))?.parse().ok()
}

/// Rounds the exact binary value, with ties to even.
pub fn round_to(number: f64, digits: i32) -> f64 {
    match usize::try_from(digits) {
        Ok(digits) => format!("{number:.*}", digits.min(330)).parse().unwrap_or(number),
        Err(_) => {
            let unit = 10_f64.powi(digits.saturating_neg().min(308));
            // From 2^53 up, every float is whole, and scaling one down and up again would change it.
            let scaled = format!("{}e{}", (number / unit).round_ties_even(), digits.saturating_neg());
            if (number / unit).abs() < 2_f64.powi(53) { scaled.parse().unwrap_or(number) } else { number }
        }
    }
}

/// The nearest integer to the quotient, with ties to even.
pub fn divide_to_even(dividend: i128, divisor: i128) -> Option<i128> {
    let (dividend, divisor) = (dividend.checked_mul(divisor.signum())?, divisor.checked_abs()?);
    let (floor, rest) = (dividend.checked_div_euclid(divisor)?, dividend.rem_euclid(divisor));
    Some(floor + i128::from(rest > divisor - rest || (rest == divisor - rest && floor % 2 != 0)))
}

/// Python's `hash()` of a fraction whose denominator is a power of two.
pub fn hash_number((numerator, denominator): (i128, i128)) -> i64 {
    const BITS: u32 = 61;
    const MODULUS: u128 = (1 << BITS) - 1;
    let size =
        ((numerator.unsigned_abs() % MODULUS) << (BITS - denominator.trailing_zeros() % BITS)) % MODULUS;
    match size as i64 * numerator.signum() as i64 {
        -1 => -2,
        hash => hash,
    }
}

/// `int()` of a float.
pub fn truncate(number: f64) -> Result<i128> {
    match number.abs() < i128::MAX as f64 {
        true => Ok(number as i128),
        false => Err(Error::failed("the number does not fit a 128-bit integer")),
    }
}
