//! Rewrites a Python pattern in fancy-regex's dialect.

use std::fmt::Write;

use super::Flags;

/// What matters about the text to search. Python's exact meaning is slow, so it is kept for text that needs it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Subject {
    /// `$` also matches before a final newline.
    pub ends_in_newline: bool,
    /// Whether it goes beyond ASCII.
    pub is_wide: bool,
}

impl Subject {
    pub fn of(text: &str) -> Self {
        Self { ends_in_newline: text.ends_with('\n'), is_wide: !text.is_ascii() }
    }

    /// Without what can make no difference to `pattern`.
    pub fn as_seen_by(self, pattern: &str) -> Self {
        Self {
            ends_in_newline: self.ends_in_newline && pattern.contains('$'),
            is_wide: self.is_wide && pattern.contains('\\'),
        }
    }
}

type Outcome<T = ()> = Result<T, String>;

/// The flags that change how the pattern is read, which a group may set for its own extent.
#[derive(Clone, Copy, Default)]
struct Mode {
    multiline: bool,
    verbose: bool,
    ascii: bool,
    ignore_case: bool,
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    mode: Mode,
    outer_modes: Vec<Mode>,
    subject: Subject,
    /// Flags for the whole pattern must come first.
    has_begun: bool,
    /// Where each open group starts in `out`.
    group_starts: Vec<usize>,
}

pub(super) fn translate(pattern: &str, flags: Flags, subject: Subject) -> Outcome<String> {
    let mode = Mode { multiline: flags.multiline, ignore_case: flags.ignore_case, ..Mode::default() };
    let mut translator = Translator {
        rest: pattern,
        out: String::new(),
        mode,
        outer_modes: Vec::new(),
        subject,
        has_begun: false,
        group_starts: Vec::new(),
    };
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
                '\\' => self.escape(false)?.into_iter().for_each(|character| self.lone_literal(character)),
                '[' => self.class()?,
                '(' => {
                    let start = self.out.len();
                    self.open_group()?;
                    self.group_starts.resize(self.outer_modes.len(), start);
                }
                ')' => {
                    self.mode = self.outer_modes.pop().ok_or("unbalanced parenthesis")?;
                    self.close_group();
                }
                '{' => self.repetition(),
                '$' if !self.mode.multiline => {
                    self.out.push_str(if self.subject.ends_in_newline { r"(?=\n?\z)" } else { r"\z" });
                }
                '*' | '+' | '?' if !can_repeat => return Err("nothing to repeat".to_owned()),
                '.' | '^' | '$' | '*' | '+' | '?' | '|' => self.out.push(character),
                _ => self.lone_literal(character),
            }
            self.has_begun |= character != '(' || !self.outer_modes.is_empty();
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

    /// Under `(?a)`, only ASCII letters have another case.
    fn lone_literal(&mut self, character: char) {
        if self.mode.ascii && self.mode.ignore_case && !character.is_ascii() {
            let _ = write!(self.out, "(?-i:{character})");
        } else {
            self.literal(character);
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

    /// Python repeats a group once more if it can then match nothing, and that is what the group keeps.
    fn close_group(&mut self) {
        let start = self.group_starts.pop().unwrap_or(0);
        let body = self.out.get(start + 1..).unwrap_or_default().to_owned();
        let is_greedy =
            self.rest.starts_with(['*', '+']) && !self.rest[1..].starts_with(['*', '+', '?', '{']);
        let is_simple = !body.starts_with('?') && !body.contains('(') && body.contains(['*', '?', '|', '{']);
        let can_be_empty =
            || fancy_regex::Regex::new(&body).is_ok_and(|regex| regex.is_match("").unwrap_or(false));
        if is_greedy && is_simple && can_be_empty() {
            self.out.insert_str(start, &format!("(?:{body})*"));
            self.next();
        }
        self.out.push(')');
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
                    self.mode.ignore_case = if flag == 'i' { enable } else { self.mode.ignore_case };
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
        } else if self.has_begun {
            return Err("flags for the whole pattern must stand at its start".to_owned());
        } else if !flags.is_empty() {
            let _ = write!(self.out, "(?{flags})");
        }
        Ok(())
    }

    /// Python's classes do not nest and have no set operators, so all punctuation in them is escaped.
    fn class(&mut self) -> Outcome {
        let folds_by_hand = self.mode.ascii && self.mode.ignore_case;
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.extend([if folds_by_hand { "(?-i:" } else { "" }, opening]);
        let mut is_first = true;
        while std::mem::take(&mut is_first) || !self.eat("]") {
            let low = self.class_member()?;
            let is_range = !self.rest.starts_with("-]") && self.eat("-");
            let high = if is_range { self.class_member()? } else { low };
            let Some((low, high)) = low.zip(high) else {
                if is_range {
                    return Err("a range in a character set needs a character at each end".to_owned());
                }
                continue;
            };
            self.literal(low);
            self.out.push('-');
            self.literal(high);
            let letters = ('A'..='z').filter(|letter| folds_by_hand && letter.is_ascii_alphabetic());
            let members = letters.filter(|letter| (low..=high).contains(letter));
            self.out.extend(members.map(|letter| char::from(letter as u8 ^ 0x20)));
        }
        self.out.push_str(if folds_by_hand { "])" } else { "]" });
        Ok(())
    }

    fn class_member(&mut self) -> Outcome<Option<char>> {
        match self.next().ok_or("a character set is never closed")? {
            '\\' => self.escape(true),
            character => Ok(Some(character)),
        }
    }

    /// Gives the character that an escape stands for, or else writes its meaning.
    fn escape(&mut self, in_class: bool) -> Outcome<Option<char>> {
        if let Some((character, length)) = octal_escape(self.rest) {
            self.rest = &self.rest[length..];
            return Ok(Some(character));
        }
        let letter = self.next().ok_or("the pattern ends in a backslash")?;
        let meaning = match letter {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => self.category(letter),
            'b' if in_class => return Ok(Some('\x08')),
            '1'..='7' if in_class => return Ok(Some(char::from(letter as u8 - b'0'))),
            'b' | 'B' if !in_class => self.boundary(letter),
            'A' | '1'..='9' if !in_class => format!("\\{letter}"),
            'Z' if !in_class => r"\z".to_owned(),
            'x' => return self.code_point(2).map(Some),
            'u' => return self.code_point(4).map(Some),
            'U' => return self.code_point(8).map(Some),
            _ if letter.is_ascii_alphanumeric() => {
                let index = "afnrtv".find(letter).ok_or_else(|| format!("bad escape \\{letter}"))?;
                return Ok(Some(char::from(b"\x07\x0c\n\r\t\x0b"[index])));
            }
            _ => return Ok(Some(letter)),
        };
        self.out.push_str(&meaning);
        Ok(None)
    }

    fn category(&self, letter: char) -> String {
        let members = match (letter.to_ascii_lowercase(), self.subject.is_wide && !self.mode.ascii) {
            ('d', true) => r"\d",
            ('d', false) => "0-9",
            ('s', true) => r"\s\x1c-\x1f",
            ('s', false) if self.mode.ascii => r"\x09-\x0d\x20",
            ('s', false) => r"\x09-\x0d\x1c-\x20",
            (_, true) => r"\p{L}\p{N}_",
            (_, false) => "0-9A-Za-z_",
        };
        format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" })
    }

    fn boundary(&self, letter: char) -> String {
        let word = self.category('w');
        match (letter, self.subject.is_wide) {
            ('b', false) => r"\b".to_owned(),
            (_, false) => r"(?:\B(?!\A\z))".to_owned(),
            ('b', true) => format!("(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"),
            (_, true) => format!("(?:(?<={word})(?={word})|(?<!{word})(?!{word}))"),
        }
    }

    fn code_point(&mut self, length: usize) -> Outcome<char> {
        let code = self.rest.get(..length).and_then(|digits| u32::from_str_radix(digits, 16).ok());
        let character = code.and_then(char::from_u32).ok_or("incomplete escape")?;
        self.rest = &self.rest[length..];
        Ok(character)
    }
}
