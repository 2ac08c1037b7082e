//! The common part of CEL, in which a LinkAliasConfig selects a link: comparisons, `glob`, `!`, `&&` and `||`.

use crate::python::fnmatch::{self, Syntax};
use crate::talos::api::Link;

const DEEPEST: usize = 32;

#[derive(Clone, PartialEq)]
enum Operand {
    Flag(bool),
    Number(u64),
    Text(String),
}

/// None if the expression uses more of CEL than this knows.
pub fn selects(expression: &str, link: &Link) -> Option<bool> {
    let mut reader = Reader { rest: expression, link, depth: 0 };
    let answer = flag(reader.any()?)?;
    reader.rest.trim().is_empty().then_some(answer)
}

/// In Talos's patterns, only `*` is special.
pub fn glob(pattern: &str, text: &str) -> bool {
    fnmatch::matches(pattern, text, Syntax::Star)
}

fn flag(operand: Operand) -> Option<bool> {
    if let Operand::Flag(flag) = operand { Some(flag) } else { None }
}

struct Reader<'a> {
    rest: &'a str,
    link: &'a Link,
    depth: usize,
}

impl Reader<'_> {
    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn any(&mut self) -> Option<Operand> {
        let mut answer = self.all()?;
        while self.take("||") {
            answer = Operand::Flag(flag(answer)? | flag(self.all()?)?);
        }
        Some(answer)
    }

    fn all(&mut self) -> Option<Operand> {
        let mut answer = self.comparison()?;
        while self.take("&&") {
            answer = Operand::Flag(flag(answer)? & flag(self.comparison()?)?);
        }
        Some(answer)
    }

    fn comparison(&mut self) -> Option<Operand> {
        let left = self.nested(Self::operand)?;
        match ["==", "!="].into_iter().find(|operator| self.take(operator)) {
            Some(operator) => {
                Some(Operand::Flag((left == self.nested(Self::operand)?) == (operator == "==")))
            }
            None => Some(left),
        }
    }

    fn nested(&mut self, read: fn(&mut Self) -> Option<Operand>) -> Option<Operand> {
        self.depth += 1;
        let operand = if self.depth < DEEPEST { read(self) } else { None };
        self.depth -= 1;
        operand
    }

    /// An expression, and the token that must follow it.
    fn until(&mut self, end: &str) -> Option<Operand> {
        self.any().filter(|_| self.take(end))
    }

    fn operand(&mut self) -> Option<Operand> {
        if self.take("!") {
            return Some(Operand::Flag(!flag(self.nested(Self::operand)?)?));
        } else if self.take("(") || self.take("mac(") {
            return self.until(")");
        } else if self.take("glob(") {
            let (Operand::Text(pattern), Operand::Text(text)) = (self.until(",")?, self.until(")")?) else {
                return None;
            };
            return Some(Operand::Flag(glob(&pattern, &text)));
        } else if let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.take(quote)) {
            let (text, rest) = self.rest.split_once(quote).filter(|(text, _)| !text.contains('\\'))?;
            self.rest = rest;
            return Some(Operand::Text(text.to_owned()));
        }
        let rest = self.rest.trim_start();
        let end = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"._".contains(letter));
        let (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        self.rest = rest;
        let link = self.link;
        Some(Operand::Text(match word {
            "true" | "false" => return Some(Operand::Flag(word == "true")),
            "link.link_state" => return Some(Operand::Flag(link.link_state)),
            "link.type" if link.layer == "ether" => return Some(Operand::Number(1)),
            "link.hardware_addr" => link.hardware_addr.clone(),
            "link.permanent_addr" => link.permanent_addr.clone(),
            "link.bus_path" => link.bus_path.clone(),
            "link.driver" => link.driver.clone(),
            "link.pciid" => link.pci_id.clone(),
            "link.kind" => link.kind.clone(),
            _ => return word.parse().ok().map(Operand::Number),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_common_selectors_and_gives_up_on_others() {
        let (layer, hardware_addr, driver) = ("ether".into(), "bc:24:11:00:00:01".into(), "igc".into());
        let link = Link { layer, hardware_addr, driver, ..Link::default() };
        for (expression, expected) in [
            ("true", Some(true)),
            ("link.type == 1", Some(true)),
            (r#"glob("bc:24:*:01", mac(link.hardware_addr)) && link.type != 1"#, Some(false)),
            (r#"link.driver == 'e1000' || !(mac(link.hardware_addr) == "x") && true"#, Some(true)),
            (r#"glob("BC:*", mac(link.hardware_addr))"#, Some(false)),
            (r#"link.driver.startsWith("i")"#, None),
            ("link.speed_megabits > 1000", None),
            ("link.driver", None),
            (&"(".repeat(100_000), None),
        ] {
            assert_eq!(selects(expression, &link), expected, "{expression:.60}");
        }
    }

    #[test]
    fn a_star_is_the_only_wildcard() {
        for (pattern, expected) in
            [("*", true), ("a*b*c", true), ("abc*c", false), ("a?c", false), ("*b", false)]
        {
            assert_eq!(glob(pattern, "abc"), expected, "{pattern}");
        }
    }
}
