//! The `mode` argument: permission bits, or a rule such as `u=rw,g+X` that depends on the file.

use crate::error::{Error, Result};
use crate::value::Value;

const ALL_BITS: u32 = 0o7777;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Bits(u32),
    Symbolic(Vec<Step>),
}

/// One operator of a symbolic mode, for one of user, group and others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    class: Class,
    operator: char,
    letters: String,
    /// As with chmod, a clause that names nobody grants only what the umask allows.
    masked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Class {
    shift: u32,
    special_letter: char,
    special_bit: u32,
}

const USER: Class = Class { shift: 6, special_letter: 's', special_bit: 0o4000 };
const GROUP: Class = Class { shift: 3, special_letter: 's', special_bit: 0o2000 };
const OTHERS: Class = Class { shift: 0, special_letter: 't', special_bit: 0o1000 };

fn class_named(letter: char) -> Option<Class> {
    match letter {
        'u' => Some(USER),
        'g' => Some(GROUP),
        'o' => Some(OTHERS),
        _ => None,
    }
}

impl Mode {
    /// A number is taken as it is, so an unquoted `644` is 0o1204, as in Ansible. Text is octal or symbolic.
    pub fn parse(value: &Value) -> Result<Self> {
        let parsed = match value {
            Value::Int(number) => u32::try_from(*number).ok().map(Self::Bits),
            Value::Str(text) => octal(text).map(Self::Bits).or_else(|| symbolic(text).map(Self::Symbolic)),
            _ => None,
        };
        parsed.filter(|mode| !matches!(mode, Self::Bits(bits) if *bits > ALL_BITS)).ok_or_else(|| {
            Error::failed(format!("mode must be in octal or symbolic form, not {}", value.repr()))
                .with_hint("write it as '0644' or as 'u=rw,g=r,o=r'")
        })
    }

    /// The bits that a file with the bits `current` should get.
    pub fn bits(&self, current: u32, is_directory: bool, umask: u32) -> u32 {
        match self {
            Self::Bits(bits) => *bits,
            Self::Symbolic(steps) => {
                steps.iter().fold(current & ALL_BITS, |bits, step| step.apply(bits, is_directory, umask))
            }
        }
    }
}

impl Step {
    fn apply(&self, bits: u32, is_directory: bool, umask: u32) -> u32 {
        let Class { shift, special_letter, special_bit } = self.class;
        let allowed = if self.masked { !umask } else { ALL_BITS };
        let named = self.letters.chars().fold(0, |named, letter| {
            named
                | match letter {
                    'r' => 4 << shift & allowed,
                    'w' => 2 << shift & allowed,
                    'x' => 1 << shift & allowed,
                    'X' if is_directory || bits & 0o111 != 0 => 1 << shift,
                    _ if letter == special_letter => special_bit,
                    _ => class_named(letter).map_or(0, |model| (bits >> model.shift & 7) << shift),
                }
        });
        match self.operator {
            '+' => bits | named,
            '-' => bits & !named,
            _ => bits & !(7 << shift | special_bit) | named,
        }
    }
}

/// A program that gets another owner or group loses the right to run as them.
pub fn after_chown(bits: u32) -> u32 {
    bits & if bits & 0o010 == 0 { !0o4000 } else { !0o6000 }
}

/// Bits as results show them: `0644`, `04755`.
pub fn display(bits: u32) -> String {
    format!("0{:03o}", bits & ALL_BITS)
}

fn octal(text: &str) -> Option<u32> {
    let text = text.trim();
    u32::from_str_radix(text.strip_prefix("0o").unwrap_or(text), 8).ok()
}

fn symbolic(text: &str) -> Option<Vec<Step>> {
    const OPERATORS: [char; 3] = ['+', '-', '='];
    let mut steps = Vec::new();
    for clause in text.split(',').filter(|clause| !clause.is_empty()) {
        let (who, actions) = clause.split_at(clause.find(OPERATORS)?);
        let classes = match who {
            "" | "a" => vec![USER, GROUP, OTHERS],
            _ => who.chars().map(class_named).collect::<Option<_>>()?,
        };
        let operators = actions.chars().filter(|character| OPERATORS.contains(character));
        for (operator, letters) in operators.zip(actions.split(OPERATORS).skip(1)) {
            if !letters.chars().all(|letter| "rwxXstugo".contains(letter)) {
                return None;
            }
            let step = |&class| Step { class, operator, letters: letters.to_owned(), masked: who.is_empty() };
            steps.extend(classes.iter().map(step));
        }
    }
    Some(steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_act_on_the_current_bits() {
        for (rule, current, is_directory, expected) in [
            ("0640", 0o777, false, 0o640),
            ("1777", 0, true, 0o1777),
            ("u=rwx,g=rX,o=", 0o755, true, 0o750),
            ("a+X", 0o644, false, 0o644),
            ("a+X", 0o744, false, 0o755),
            ("+w", 0o444, false, 0o644),
            ("a+w", 0o444, false, 0o666),
            ("g=u,o-r", 0o604, false, 0o660),
            ("u+s,g+s,o+t", 0o755, false, 0o7755),
            ("u=rw", 0o4755, false, 0o655),
            ("u=rwx-w+s", 0, false, 0o4500),
        ] {
            let bits = Mode::parse(&rule.into()).unwrap().bits(current, is_directory, 0o022);
            assert_eq!(display(bits), display(expected), "{rule}");
        }
    }

    #[test]
    fn refuses_what_is_no_mode() {
        for value in ["0999".into(), "u=q".into(), "rw".into(), "17777".into(), Value::Int(-1), true.into()] {
            assert!(Mode::parse(&value).is_err(), "{value}");
        }
    }
}
