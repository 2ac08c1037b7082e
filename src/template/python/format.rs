//! `str.format`, and the number layout that `%` shares with it.

use crate::error::{Error, Result};
use crate::template::call::Call;
use crate::template::term::{Fault, Term, markup};
use crate::template::{limits, methods};
use crate::value::{Text, float_repr};

const MAX_PRECISION: usize = 1000;

/// `[[fill]align][sign][#][0][width][grouping][.precision][kind]`
#[derive(Default)]
pub struct Spec {
    pub fill: Option<char>,
    pub align: Option<char>,
    pub sign: Option<char>,
    /// `z`: what rounds to zero has no minus sign.
    pub plain_zero: bool,
    pub alternate: bool,
    pub zero: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub kind: Option<char>,
}

/// Removes one of `choices` from the front of `rest`.
pub fn take_one_of(rest: &mut &str, choices: &str) -> Option<char> {
    let first = rest.chars().next().filter(|first| choices.contains(*first))?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

pub fn take_number(rest: &mut &str) -> Option<usize> {
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

impl Spec {
    fn parse(text: &str) -> Result<Self> {
        let mut characters = text.chars();
        let fill = characters.next().filter(|_| characters.as_str().starts_with(['<', '>', '^', '=']));
        let rest = &mut if fill.is_some() { characters.as_str() } else { text };
        let spec = Self {
            fill,
            align: take_one_of(rest, "<>^="),
            sign: take_one_of(rest, "+- "),
            plain_zero: take_one_of(rest, "z").is_some(),
            alternate: take_one_of(rest, "#").is_some(),
            zero: take_one_of(rest, "0").is_some(),
            width: take_number(rest).unwrap_or(0),
            grouping: take_one_of(rest, ",_"),
            precision: take_one_of(rest, ".").and_then(|_| take_number(rest)),
            kind: take_one_of(rest, "bcdeEfFgGnosxX%"),
        };
        if rest.is_empty() { Ok(spec) } else { Err(Error::failed(format!("'{text}' is not a valid format"))) }
    }

    fn apply(&self, value: &Term) -> Result<String> {
        match (value, self.kind) {
            (Term::Str(text), None | Some('s')) if !self.is_for_numbers() => self.text(text, '<'),
            (Term::Int(_) | Term::Bool(_), Some('c')) => self.text(&character(value)?.to_string(), '>'),
            (Term::Int(_) | Term::Bool(_), None | Some('d' | 'n' | 'b' | 'o' | 'x' | 'X'))
                if self.precision.is_none() && !self.plain_zero =>
            {
                self.integer(value.int()?)
            }
            (Term::Float(number), None | Some('n')) => self.float(*number),
            (_, Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%')) => self.float(value.float()?),
            _ => Err(Error::failed(format!("the format does not suit {}", value.check()?.type_name()))),
        }
    }

    fn is_for_numbers(&self) -> bool {
        self.sign.or(self.grouping).is_some() || self.alternate || self.plain_zero || self.align == Some('=')
    }

    pub fn text(&self, text: &str, align: char) -> Result<String> {
        self.pad("", &text.chars().take(self.precision.unwrap_or(usize::MAX)).collect::<String>(), align)
    }

    pub fn integer(&self, number: i128) -> Result<String> {
        let size = number.unsigned_abs();
        let (prefix, digits) = match self.kind {
            Some('b') => ("0b", format!("{size:b}")),
            Some('o') => ("0o", format!("{size:o}")),
            Some('x') => ("0x", format!("{size:x}")),
            Some('X') => ("0X", format!("{size:X}")),
            _ => ("", size.to_string()),
        };
        let digits = format!("{digits:0>least$}", least = self.precision.unwrap_or(0).min(MAX_PRECISION));
        let group_size = if prefix.is_empty() { 3 } else { 4 };
        self.number(number < 0, if self.alternate { prefix } else { "" }, (&digits, group_size), "")
    }

    pub fn float(&self, number: f64) -> Result<String> {
        let (size, precision) = (number.abs(), self.precision.unwrap_or(6).min(MAX_PRECISION));
        let digits = match self.kind.map(|kind| kind.to_ascii_lowercase()) {
            Some('%') if !(size * 100.0).is_finite() => float_repr(size * 100.0) + "%",
            _ if !size.is_finite() => float_repr(size),
            Some('f') => format!("{size:.precision$}"),
            Some('%') => format!("{:.precision$}%", size * 100.0),
            Some('e') => {
                let (digits, exponent) = scientific(size, precision);
                format!("{digits}e{exponent:+03}")
            }
            None if self.precision.is_none() => float_repr(size),
            _ => self.general(size, precision.max(1)),
        };
        let digits = if self.kind.is_some_and(|kind| kind.is_ascii_uppercase()) {
            digits.to_uppercase()
        } else {
            digits
        };
        let (whole, rest) = digits.split_at(digits.bytes().take_while(u8::is_ascii_digit).count());
        let point = if self.alternate && size.is_finite() && !rest.starts_with('.') { "." } else { "" };
        let is_zero = size.is_finite() && !digits.contains(|digit| ('1'..='9').contains(&digit));
        let is_negative = number.is_sign_negative() && !number.is_nan() && !(self.plain_zero && is_zero);
        self.number(is_negative, "", (whole, 3), &[point, rest].concat())
    }

    fn general(&self, size: f64, precision: usize) -> String {
        let trim = |digits: String| match digits.contains('.') && !self.alternate {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => digits,
        };
        let (digits, exponent) = scientific(size, precision - 1);
        let decimals = precision as i32 - 1 - exponent;
        if exponent < -4 || decimals < i32::from(self.kind.is_none()) {
            return format!("{}e{exponent:+03}", trim(digits));
        }
        let fixed = trim(format!("{size:.*}", decimals as usize));
        if self.kind.is_none() && !fixed.contains('.') { fixed + ".0" } else { fixed }
    }

    fn group(&self, digits: &str, size: usize) -> String {
        let mut out = String::new();
        for (index, digit) in digits.char_indices() {
            out.extend(self.grouping.filter(|_| index > 0 && (digits.len() - index).is_multiple_of(size)));
            out.push(digit);
        }
        out
    }

    fn number(
        &self,
        is_negative: bool,
        prefix: &str,
        (whole, group_size): (&str, usize),
        rest: &str,
    ) -> Result<String> {
        let sign = if is_negative { Some('-') } else { self.sign.filter(|sign| *sign != '-') };
        let prefix: String = sign.into_iter().chain(prefix.chars()).collect();
        let mut digits = whole.len();
        // Leading zeros are grouped too.
        if self.zero && self.fill.or(self.align).is_none() && self.grouping.is_some() && digits > 0 {
            let room = limits::check_text(self.width)?.saturating_sub(prefix.len() + rest.len());
            digits = digits.max(room - room.saturating_sub(1) / (group_size + 1));
        }
        let whole = "0".repeat(digits - whole.len()) + whole;
        self.pad(&prefix, &(self.group(&whole, group_size) + rest), if self.zero { '=' } else { '>' })
    }

    fn pad(&self, prefix: &str, body: &str, align: char) -> Result<String> {
        let gap = limits::check_text(self.width)?.saturating_sub(prefix.len() + body.chars().count());
        let fill = |count| self.fill.unwrap_or(if self.zero { '0' } else { ' ' }).to_string().repeat(count);
        Ok(match self.align.unwrap_or(align) {
            '<' => format!("{prefix}{body}{}", fill(gap)),
            '^' => format!("{}{prefix}{body}{}", fill(gap / 2), fill(gap - gap / 2)),
            '=' => format!("{prefix}{}{body}", fill(gap)),
            _ => format!("{}{prefix}{body}", fill(gap)),
        })
    }
}

fn scientific(size: f64, precision: usize) -> (String, i32) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

pub fn character(code: &Term) -> Result<char> {
    u32::try_from(code.int()?)
        .ok()
        .and_then(char::from_u32)
        .ok_or_else(|| Error::failed("no character has that code"))
}

/// `str.format`.
pub fn format_fields(template: &Term, call: &Call<'_>) -> Result<String> {
    expand(
        template.string()?,
        call,
        &mut Formatting { escapes: template.is_markup(), ..Formatting::default() },
    )
}

#[derive(Default)]
struct Formatting {
    next_index: usize,
    has_numbered_field: bool,
    escapes: bool,
}

fn expand(template: &str, call: &Call<'_>, state: &mut Formatting) -> Result<String> {
    let _level = limits::descend()?;
    let (mut out, mut rest) = (String::new(), template);
    while let Some(at) = rest.find(['{', '}']) {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            out.push_str(&rest[..1]);
            rest = &rest[2..];
            continue;
        }
        let mut depth = 0;
        let end = rest.bytes().position(|byte| {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            depth <= 0
        });
        let end = end.filter(|end| *end > 0).ok_or_else(|| Error::failed("the format has a lone brace"))?;
        out.push_str(&field(&rest[1..end], call, state)?);
        limits::check_text(out.len())?;
        rest = &rest[end + 1..];
    }
    Ok(out + rest)
}

fn field(text: &str, call: &Call<'_>, state: &mut Formatting) -> Result<String> {
    let (head, spec) = text.split_once(':').unwrap_or((text, ""));
    let (path, conversion) = head.split_once('!').unwrap_or((head, ""));
    let (name, mut steps) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
    let index = if name.is_empty() {
        state.next_index += 1;
        Some(state.next_index - 1)
    } else {
        name.parse().ok()
    };
    state.has_numbered_field |= !name.is_empty() && index.is_some();
    if state.has_numbered_field && state.next_index > 0 {
        return Err(Error::failed("the format numbers only some of its fields"));
    }
    let argument = match index {
        Some(index) => call.positional.get(index),
        None => call.named.iter().find(|(given, _)| given == name).map(|(_, value)| value),
    };
    let mut value = argument.cloned().ok_or_else(|| Error::failed(format!("no argument fits {{{name}}}")))?;
    while let Some(opening) = take_one_of(&mut steps, ".[") {
        let ends: &[char] = if opening == '[' { &[']'] } else { &['.', '['] };
        let (key, after) = steps.split_at(steps.find(ends).unwrap_or(steps.len()));
        value = match value
            .check()?
            .item(&key.parse::<u32>().map_or_else(|_| key.into(), Term::from), &Text::default())
        {
            Term::Fault(fault) if matches!(*fault, Fault::Member { .. }) => {
                return Err(Error::failed(format!("the value for {{{path}}} has no '{key}'")));
            }
            member => member,
        };
        steps = after.strip_prefix(']').unwrap_or(after);
    }
    let value = match conversion {
        "" => value,
        "s" => value.text()?.into(),
        "r" => value.repr()?.into(),
        "a" => value.ascii()?.into(),
        _ => return Err(Error::failed(format!("unknown conversion !{conversion}"))),
    };
    let text = match (expand(spec, call, state)?.as_str(), &value) {
        ("", _) => value.text()?.to_string(),
        (spec, Term::Moment(moment)) => methods::format_moment(moment, spec)?,
        (spec, _) => Spec::parse(spec)?.apply(&value)?,
    };
    Ok(if state.escapes && !value.is_markup() { markup::escape(&text) } else { text })
}
