//! Rewrites a Python pattern in fancy-regex's dialect.

use std::fmt::Write;

use super::Flags;

/// Python's `$` outside multiline mode.
pub(super) const END: &str = r"(?=\n?\z)";

type Outcome<T = ()> = Result<T, String>;

/// The flags that change how the pattern is read, which a group may set for its own extent.
#[derive(Clone, Copy, Default)]
struct Mode {
    multiline: bool,
    verbose: bool,
    ascii: bool,
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    mode: Mode,
    outer_modes: Vec<Mode>,
}

pub(super) fn translate(pattern: &str, flags: Flags) -> Outcome<String> {
    let mode = Mode { multiline: flags.multiline, ..Mode::default() };
    let mut translator = Translator { rest: pattern, out: String::new(), mode, outer_modes: Vec::new() };
    for (wanted, flag) in [(flags.ignore_case, "(?i)"), (flags.multiline, "(?m)"), (flags.dot_all, "(?s)")] {
        if wanted {
            translator.out.push_str(flag);
        }
    }
    translator.run()?;
    Ok(translator.out)
}

/// The character and length of the octal escape that `digits` starts with: a zero, or three octal digits.
pub(super) fn octal_escape(digits: &str) -> Option<(char, usize)> {
    let length = digits.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
    let code = u8::from_str_radix(&digits[..length], 8).ok()?;
    (length == 3 || digits.starts_with('0')).then_some((char::from(code), length))
}

impl Translator<'_> {
    fn run(&mut self) -> Outcome {
        let mut can_repeat = false;
        while let Some(character) = self.next() {
            match character {
                '#' if self.mode.verbose => {
                    self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
                    continue;
                }
                _ if self.mode.verbose && character.is_ascii_whitespace() => continue,
                '\\' => self.escape(false)?,
                '[' => self.class()?,
                '(' => self.open_group()?,
                ')' => {
                    self.mode = self.outer_modes.pop().ok_or("unbalanced parenthesis")?;
                    self.out.push(')');
                }
                '{' => self.repetition(),
                '$' if !self.mode.multiline => self.out.push_str(END),
                '*' | '+' | '?' if !can_repeat => return Err("nothing to repeat".to_owned()),
                '.' | '^' | '$' | '*' | '+' | '?' | '|' => self.out.push(character),
                _ => self.literal(character),
            }
            can_repeat = !matches!(character, '(' | '|' | '^') || self.out.ends_with(')');
        }
        if self.outer_modes.is_empty() { Ok(()) } else { Err("a parenthesis is never closed".to_owned()) }
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn literal(&mut self, character: char) {
        if character.is_ascii_alphanumeric() || !character.is_ascii() {
            self.out.push(character);
        } else {
            let _ = write!(self.out, r"\x{:02x}", u32::from(character));
        }
    }

    /// A brace that starts no repetition is an ordinary character.
    fn repetition(&mut self) {
        let is_count = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let Some((inside, rest)) = self.rest.split_once('}') else { return self.literal('{') };
        let (least, most) = inside.split_once(',').unwrap_or((inside, inside));
        if inside.is_empty() || !is_count(least) || !is_count(most) {
            return self.literal('{');
        }
        let _ = write!(self.out, "{{{},{most}}}", if least.is_empty() { "0" } else { least });
        self.rest = rest;
    }

    fn open_group(&mut self) -> Outcome {
        if !self.eat("?") {
            self.outer_modes.push(self.mode);
            self.out.push('(');
            return Ok(());
        }
        let end = match self.rest.as_bytes() {
            [b'#', ..] => {
                self.rest = self.rest.split_once(')').ok_or("a comment is never closed")?.1;
                return Ok(());
            }
            [b':' | b'=' | b'!' | b'>', ..] => Some(0),
            [b'<', b'=' | b'!', ..] => Some(1),
            [b'P', b'<', ..] => self.rest.find('>'),
            [b'P', b'=', ..] | [b'(', ..] => self.rest.find(')'),
            _ => return self.flag_group(),
        };
        let (head, rest) = self.rest.split_at(end.ok_or("a group's name is never closed")? + 1);
        if !head.starts_with("P=") {
            self.outer_modes.push(self.mode);
        }
        let _ = write!(self.out, "(?{head}");
        self.rest = rest;
        Ok(())
    }

    fn flag_group(&mut self) -> Outcome {
        let outer = self.mode;
        let (mut on, mut off) = (String::new(), String::new());
        let mut enable = true;
        let is_scoped = loop {
            match self.next() {
                Some('-') => enable = false,
                Some('x') => self.mode.verbose = enable,
                Some(flag @ ('a' | 'u')) => self.mode.ascii = flag == 'a',
                Some(flag @ ('i' | 's' | 'm')) => {
                    self.mode.multiline = if flag == 'm' { enable } else { self.mode.multiline };
                    if enable { on.push(flag) } else { off.push(flag) }
                }
                Some(end @ (':' | ')')) => break end == ':',
                _ => return Err("unknown extension after (?".to_owned()),
            }
        };
        let flags = if off.is_empty() { on } else { format!("{on}-{off}") };
        if is_scoped {
            self.outer_modes.push(outer);
            let _ = write!(self.out, "(?{flags}:");
        } else if !flags.is_empty() {
            let _ = write!(self.out, "(?{flags})");
        }
        Ok(())
    }

    /// Python's classes do not nest and have no set operators, so all punctuation in them is escaped.
    fn class(&mut self) -> Outcome {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        if self.eat("]") {
            self.literal(']');
        }
        while !self.eat("]") {
            self.class_member()?;
            if !self.rest.starts_with("-]") && self.eat("-") {
                self.out.push('-');
                self.class_member()?;
            }
        }
        self.out.push(']');
        Ok(())
    }

    fn class_member(&mut self) -> Outcome {
        match self.next().ok_or("a character set is never closed")? {
            '\\' => return self.escape(true),
            character => self.literal(character),
        }
        Ok(())
    }

    fn escape(&mut self, in_class: bool) -> Outcome {
        if let Some((character, length)) = octal_escape(self.rest) {
            self.rest = &self.rest[length..];
            self.literal(character);
            return Ok(());
        }
        let letter = self.next().ok_or("the pattern ends in a backslash")?;
        match letter {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' if self.mode.ascii => {
                let members = match letter.to_ascii_lowercase() {
                    'd' => "0-9",
                    's' => r"\x09-\x0d\x20",
                    _ => "0-9A-Za-z_",
                };
                let _ = write!(self.out, "[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" });
            }
            'b' if in_class => self.literal('\x08'),
            '1'..='7' if in_class => self.literal(char::from(letter as u8 - b'0')),
            'd' | 'D' | 's' | 'S' | 'w' | 'W' | 'b' | 'B' | 'A' | '1'..='9' => {
                self.out.extend(['\\', letter])
            }
            'Z' => self.out.push_str(r"\z"),
            'a' => self.literal('\x07'),
            'f' => self.literal('\x0c'),
            'n' => self.literal('\n'),
            'r' => self.literal('\r'),
            't' => self.literal('\t'),
            'v' => self.literal('\x0b'),
            'x' => self.code_point(2)?,
            'u' => self.code_point(4)?,
            'U' => self.code_point(8)?,
            _ if letter.is_ascii_alphabetic() => return Err(format!("bad escape \\{letter}")),
            _ => self.literal(letter),
        }
        Ok(())
    }

    fn code_point(&mut self, length: usize) -> Outcome {
        let code = self.rest.get(..length).and_then(|digits| u32::from_str_radix(digits, 16).ok());
        let character = code.and_then(char::from_u32).ok_or("incomplete escape")?;
        self.rest = &self.rest[length..];
        self.literal(character);
        Ok(())
    }
}
