//! The common part of CEL, in which a config selects a link or a disk: comparisons, products, `in`, `glob`, three
//! methods of strings, `!`, `&&` and `||`.

use crate::python::fnmatch::{self, Syntax};
use crate::talos::api::{Disk, Link};

const DEEPEST: usize = 32;

#[derive(Clone, PartialEq)]
enum Operand {
    Flag(bool),
    Number(u64),
    Text(String),
    Texts(Vec<String>),
}

/// None if the expression uses more of CEL than this knows.
pub fn selects(expression: &str, link: &Link) -> Option<bool> {
    evaluate(expression, &|name| {
        Some(Operand::Text(match name.strip_prefix("link.")? {
            "link_state" => return Some(Operand::Flag(link.link_state)),
            "type" if link.layer == "ether" => return Some(Operand::Number(1)),
            "hardware_addr" => link.hardware_addr.clone(),
            "permanent_addr" => link.permanent_addr.clone(),
            "bus_path" => link.bus_path.clone(),
            "driver" => link.driver.clone(),
            "pciid" => link.pci_id.clone(),
            "kind" => link.kind.clone(),
            _ => return None,
        }))
    })
}

/// The same for a disk of a machine that has not been installed.
pub fn selects_disk(expression: &str, disk: &Disk) -> Option<bool> {
    evaluate(expression, &|name| {
        Some(Operand::Text(match name {
            "system_disk" => return Some(Operand::Flag(false)),
            "disk.rotational" => return Some(Operand::Flag(disk.rotational)),
            "disk.readonly" => return Some(Operand::Flag(disk.readonly)),
            "disk.cdrom" => return Some(Operand::Flag(disk.cdrom)),
            "disk.size" => return Some(Operand::Number(disk.size)),
            "disk.symlinks" => return Some(Operand::Texts(disk.symlinks.clone())),
            "disk.dev_path" => disk.dev_path.clone(),
            "disk.model" => disk.model.clone(),
            "disk.serial" => disk.serial.clone(),
            "disk.wwid" => disk.wwid.clone(),
            "disk.uuid" => disk.uuid.clone(),
            "disk.modalias" => disk.modalias.clone(),
            "disk.bus_path" => disk.bus_path.clone(),
            "disk.transport" => disk.transport.clone(),
            _ => return unit(name).map(Operand::Number),
        }))
    })
}

/// The bytes of `GB` or `GiB`.
fn unit(name: &str) -> Option<u64> {
    let prefix = name.strip_suffix('B')?;
    let (prefix, base) = prefix.strip_suffix('i').map_or((prefix, 1000_u64), |prefix| (prefix, 1024));
    let (power, _) =
        (1..).zip(["k", "m", "g", "t", "p", "e"]).find(|(_, known)| known.eq_ignore_ascii_case(prefix))?;
    Some(base.pow(power))
}

fn evaluate(expression: &str, variable: &dyn Fn(&str) -> Option<Operand>) -> Option<bool> {
    let mut reader = Reader { rest: expression, variable, depth: 0 };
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

fn text(operand: Operand) -> Option<String> {
    if let Operand::Text(text) = operand { Some(text) } else { None }
}

struct Reader<'a> {
    rest: &'a str,
    variable: &'a dyn Fn(&str) -> Option<Operand>,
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
        let left = self.product()?;
        let Some(operator) =
            ["==", "!=", "<=", ">=", "<", ">", "in "].into_iter().find(|operator| self.take(operator))
        else {
            return Some(left);
        };
        Some(Operand::Flag(match (left, operator, self.product()?) {
            (left, "==" | "!=", right) => (left == right) == (operator == "=="),
            (Operand::Text(item), "in ", Operand::Texts(items)) => items.contains(&item),
            (Operand::Number(left), "<", Operand::Number(right)) => left < right,
            (Operand::Number(left), "<=", Operand::Number(right)) => left <= right,
            (Operand::Number(left), ">", Operand::Number(right)) => left > right,
            (Operand::Number(left), ">=", Operand::Number(right)) => left >= right,
            _ => return None,
        }))
    }

    fn product(&mut self) -> Option<Operand> {
        let mut product = self.nested(Self::operand)?;
        while self.take("*") {
            let (Operand::Number(left), Operand::Number(right)) = (product, self.nested(Self::operand)?)
            else {
                return None;
            };
            product = Operand::Number(left.checked_mul(right)?);
        }
        Some(product)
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
            return Some(Operand::Flag(glob(&text(self.until(",")?)?, &text(self.until(")")?)?)));
        } else if self.take("[") {
            let mut items = Vec::new();
            while !self.take("]") {
                items.push(text(self.any()?)?);
                self.take(",");
            }
            return Some(Operand::Texts(items));
        } else if let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.take(quote)) {
            let (text, rest) = self.rest.split_once(quote).filter(|(text, _)| !text.contains('\\'))?;
            self.rest = rest;
            return Some(Operand::Text(text.to_owned()));
        }
        let rest = self.rest.trim_start();
        let end = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"._".contains(letter));
        let (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        self.rest = rest;
        if self.take("(") {
            let (name, method) = word.rsplit_once('.')?;
            let (subject, part) = (text((self.variable)(name)?)?, text(self.until(")")?)?);
            return Some(Operand::Flag(match method {
                "contains" => subject.contains(&part),
                "startsWith" => subject.starts_with(&part),
                "endsWith" => subject.ends_with(&part),
                _ => return None,
            }));
        }
        let number = || word.strip_suffix('u').unwrap_or(word).parse().ok().map(Operand::Number);
        word.parse().ok().map(Operand::Flag).or_else(number).or_else(|| (self.variable)(word))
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
            (r#"link.driver.startsWith("i")"#, Some(true)),
            (r#"link.driver.matches("^i")"#, None),
            ("link.speed_megabits > 1000", None),
            ("link.driver", None),
            (&"(".repeat(100_000), None),
        ] {
            assert_eq!(selects(expression, &link), expected, "{expression:.60}");
        }
    }

    #[test]
    fn reads_selectors_of_disks() {
        let (model, symlinks) = ("Fast 970".into(), vec!["/dev/disk/by-id/fast".into()]);
        let disk = Disk { model, symlinks, size: 500_000_000_000, ..Disk::default() };
        for (expression, expected) in [
            ("disk.size >= 500u * GB && disk.size < 500u * GiB", Some(true)),
            ("disk.size > 1u * TB || disk.rotational || system_disk", Some(false)),
            ("'/dev/disk/by-id/fast' in disk.symlinks && disk.model.contains('970')", Some(true)),
            ("disk.model in ['a', 'Fast 970'] && !disk.model.endsWith('x')", Some(true)),
            ("disk.size > 9000000000000u * EB", None),
            ("disk.sector_size == 512u", None),
        ] {
            assert_eq!(selects_disk(expression, &disk), expected, "{expression}");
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
