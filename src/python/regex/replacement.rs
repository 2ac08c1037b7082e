//! Python's replacement strings: `\1`, `\g<name>` and backslash escapes.

use super::{Match, Regex};
use crate::error::{Error, Result};

pub(super) struct Replacement(Vec<Piece>);

enum Piece {
    Character(char),
    Group(usize),
}

impl Replacement {
    pub fn parse(template: &str, regex: &Regex) -> Result<Self> {
        let refuse = |cause: &str| Error::failed(format!("the replacement text {cause}"));
        let mut pieces = Vec::new();
        let mut characters = template.chars();
        while let Some(character) = characters.next() {
            if character != '\\' {
                pieces.push(Piece::Character(character));
                continue;
            }
            let rest = characters.as_str();
            let (piece, length) = match rest.chars().next().ok_or_else(|| refuse("ends in a backslash"))? {
                'g' => {
                    let name = rest.strip_prefix("g<").and_then(|rest| rest.split_once('>'));
                    let (name, _) = name.ok_or_else(|| refuse(r"has a \g without <name>"))?;
                    let number = name.parse().ok().or_else(|| regex.group_number(name));
                    let number =
                        number.ok_or_else(|| refuse(&format!("names the unknown group '{name}'")))?;
                    (Piece::Group(number), name.len() + 3)
                }
                '0'..='9' => numbered(rest),
                '\\' => (Piece::Character('\\'), 1),
                letter if letter.is_ascii_alphabetic() => {
                    let index = "abfnrtv"
                        .find(letter)
                        .ok_or_else(|| refuse(&format!("has the bad escape \\{letter}")))?;
                    (Piece::Character(char::from(b"\x07\x08\x0c\n\r\t\x0b"[index])), 1)
                }
                _ => (Piece::Character('\\'), 0),
            };
            if let Piece::Group(number) = piece
                && number > regex.group_count()
            {
                return Err(refuse(&format!("refers to group {number}, which the pattern lacks"))
                    .with_hint(r"write \g<1> when a digit follows the group's number"));
            }
            pieces.push(piece);
            characters = rest[length..].chars();
        }
        Ok(Self(pieces))
    }

    pub fn write(&self, found: &Match<'_>, out: &mut String) {
        for piece in &self.0 {
            match piece {
                Piece::Character(character) => out.push(*character),
                Piece::Group(number) => out.push_str(found.group(*number).unwrap_or_default()),
            }
        }
    }
}

/// Digits after a backslash are a group's number unless they read as an octal escape.
fn numbered(digits: &str) -> (Piece, usize) {
    if let Some((character, length)) = super::translate::octal_escape(digits) {
        return (Piece::Character(character), length);
    }
    let length = digits.bytes().take(2).take_while(u8::is_ascii_digit).count();
    (Piece::Group(digits[..length].parse().unwrap_or_default()), length)
}
