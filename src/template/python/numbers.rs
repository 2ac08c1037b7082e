//! Python's `int()`, `float()` and `round()`.

/// Underscores may stand only between digits.
fn without_separators(digits: &str) -> Option<String> {
    let is_digit = |character: char| character.is_ascii_alphanumeric();
    let is_well_placed =
        |(at, _): (usize, &str)| digits[..at].ends_with(is_digit) && digits[at + 1..].starts_with(is_digit);
    digits.match_indices('_').all(is_well_placed).then(|| digits.replace('_', ""))
}

/// A `base` of 0 is taken from the prefix.
pub fn parse_int(text: &str, base: u32) -> Option<i128> {
    let text = without_separators(text.trim())?.to_ascii_lowercase();
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(|(prefix, implied)| {
        unsigned.strip_prefix(prefix).filter(|_| base == implied || base == 0).map(|digits| (digits, implied))
    });
    let (digits, base) = prefixed.unwrap_or((unsigned, if base == 0 { 10 } else { base }));
    if !(2..=36).contains(&base) || digits.starts_with(['+', '-']) {
        return None;
    }
    i128::from_str_radix(&format!("{sign}{digits}"), base).ok()
}

pub fn parse_float(text: &str) -> Option<f64> {
    without_separators(text.trim())?.parse().ok()
}

/// Rounds the exact binary value, with ties to even.
pub fn round_to(number: f64, digits: i32) -> f64 {
    match usize::try_from(digits) {
        Ok(digits) => format!("{number:.*}", digits.min(330)).parse().unwrap_or(number),
        Err(_) => {
            let unit = 10_f64.powi(digits.saturating_neg().min(308));
            (number / unit).round_ties_even() * unit
        }
    }
}
