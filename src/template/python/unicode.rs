//! Python's view of characters: their classes and their cases.

use icu_properties::props::{
    CaseIgnorable, GeneralCategory, GeneralCategoryGroup, NumericType, XidContinue, XidStart,
};
use icu_properties::{CodePointMapData, CodePointSetData};

#[derive(Clone, Copy)]
pub enum Case {
    Lower,
    Upper,
    Title,
    Same,
}

fn category(character: char) -> GeneralCategory {
    CodePointMapData::new().get(character)
}

fn numeric_type(character: char) -> NumericType {
    CodePointMapData::new().get(character)
}

pub fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1c'..='\x1f').contains(&character)
}

pub fn is_letter(character: char) -> bool {
    GeneralCategoryGroup::Letter.contains(category(character))
}

pub fn is_decimal(character: char) -> bool {
    numeric_type(character) == NumericType::Decimal
}

pub fn is_digit(character: char) -> bool {
    is_decimal(character) || numeric_type(character) == NumericType::Digit
}

pub fn is_numeric(character: char) -> bool {
    numeric_type(character) != NumericType::None
}

pub fn is_alphanumeric(character: char) -> bool {
    is_letter(character) || is_numeric(character)
}

/// A decimal digit of any script as its ASCII digit. Unicode keeps them in runs from zero to nine.
pub fn ascii_digit(character: char) -> char {
    if character.is_ascii() || !is_decimal(character) {
        return character;
    }
    let before = ('\0'..character).rev().take_while(|earlier| is_decimal(*earlier)).count();
    char::from(b'0' + (before % 10) as u8)
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|first| first == '_' || CodePointSetData::new::<XidStart>().contains(first))
        && text.chars().all(|character| CodePointSetData::new::<XidContinue>().contains(character))
}

fn is_titlecase(character: char) -> bool {
    category(character) == GeneralCategory::TitlecaseLetter
}

pub fn is_cased(character: char) -> bool {
    character.is_lowercase() || character.is_uppercase() || is_titlecase(character)
}

pub fn is_lower(text: &str) -> bool {
    text.contains(is_cased) && text.chars().all(|character| character.is_lowercase() || !is_cased(character))
}

pub fn is_upper(text: &str) -> bool {
    text.contains(is_cased) && text.chars().all(|character| character.is_uppercase() || !is_cased(character))
}

pub fn is_title(text: &str) -> bool {
    let mut words = text.split(|character| !is_cased(character));
    text.contains(is_cased)
        && words
            .all(|word| word.chars().enumerate().all(|(index, letter)| letter.is_lowercase() == (index > 0)))
}

pub fn fold_case(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars().flat_map(char::to_lowercase) {
        match character {
            'ı' => out.push(character),
            _ => out.extend(character.to_uppercase().flat_map(char::to_lowercase)),
        }
    }
    out
}

/// `choose` gives a character's new case, from the one before it and itself.
pub fn recase(text: &str, choose: impl Fn(Option<char>, char) -> Case) -> String {
    let (mut out, mut previous) = (String::with_capacity(text.len()), None);
    for (at, character) in text.char_indices() {
        match choose(previous.replace(character), character) {
            Case::Lower if character == 'Σ' && ends_word(text, at) => out.push('ς'),
            Case::Lower => out.extend(character.to_lowercase()),
            Case::Upper => out.extend(character.to_uppercase()),
            Case::Title => push_titlecase(character, &mut out),
            Case::Same => out.push(character),
        }
    }
    out
}

fn ends_word(text: &str, at: usize) -> bool {
    let counts = |character: &char| !CodePointSetData::new::<CaseIgnorable>().contains(*character);
    text[..at].chars().rfind(counts).is_some_and(is_cased)
        && !text[at..].chars().skip(1).find(counts).is_some_and(is_cased)
}

/// Of a letter that stands for several, such as `ß` or `ǆ`, only the first part is raised.
fn push_titlecase(character: char, out: &mut String) {
    if let Some(digraph) = "ǅǈǋǲ".chars().find(|digraph| digraph.to_lowercase().eq(character.to_lowercase()))
    {
        return out.push(digraph);
    }
    let mut is_raised = false;
    for part in character.to_uppercase() {
        if is_raised {
            out.extend(part.to_lowercase())
        } else {
            out.push(part)
        }
        is_raised |= is_cased(part);
    }
}
