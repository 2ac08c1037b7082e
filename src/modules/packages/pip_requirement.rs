//! Just enough of pip's requirements to tell, without running it, whether one is met.

use std::cmp::Ordering;

const OPERATORS: [char; 5] = ['<', '>', '=', '!', '~'];

/// Undoes the splitting of `a[x,y]>1,<2` at its commas, as happens to every list that is given as text.
pub fn rejoin(pieces: &[String]) -> Vec<String> {
    let mut requirements: Vec<String> = Vec::new();
    for piece in pieces.iter().map(|piece| piece.trim()).filter(|piece| !piece.is_empty()) {
        match requirements.last_mut() {
            Some(last)
                if piece.starts_with(OPERATORS) || last.matches('[').count() > last.matches(']').count() =>
            {
                *last = format!("{last},{piece}");
            }
            _ => requirements.push(piece.to_owned()),
        }
    }
    requirements
}

pub fn has_version(requirement: &str) -> bool {
    requirement.contains(OPERATORS)
}

fn canonical(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

/// `None` for anything but a plain release, such as `1.0rc1`.
fn release(version: &str) -> Option<Vec<u64>> {
    version.split('.').map(|number| number.parse().ok()).collect()
}

fn compare(left: &[u64], right: &[u64], length: usize) -> Ordering {
    let padded = |numbers: &[u64]| {
        numbers.iter().copied().chain(std::iter::repeat(0)).take(length).collect::<Vec<_>>()
    };
    padded(left).cmp(&padded(right))
}

fn allows(clause: &str, installed: &str) -> Option<bool> {
    let wanted = clause.trim_start_matches(OPERATORS);
    let (operator, wanted) = (&clause[..clause.len() - wanted.len()], wanted.trim());
    if wanted == installed {
        return Some(operator.ends_with('=') && operator != "!=");
    }
    let (have, want) = (release(installed)?, release(wanted.trim_end_matches(".*"))?);
    let order =
        compare(&have, &want, if wanted.ends_with(".*") { want.len() } else { want.len().max(have.len()) });
    match operator {
        "==" => Some(order.is_eq()),
        "!=" => Some(order.is_ne()),
        ">=" => Some(order.is_ge()),
        "<=" => Some(order.is_le()),
        ">" => Some(order.is_gt()),
        "<" => Some(order.is_lt()),
        "~=" => Some(order.is_ge() && compare(&have, &want, want.len() - 1).is_eq()),
        _ => None,
    }
}

/// Whether `pip list --format=freeze` shows the requirement to be met. `None` if only pip can tell.
pub fn is_met(requirement: &str, listing: &str) -> Option<bool> {
    let (name, clauses) = requirement.split_at(requirement.find(OPERATORS).unwrap_or(requirement.len()));
    let name = name.split('[').next()?.trim();
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return None;
    }
    let mut installed = listing.lines().filter_map(|line| line.split_once("=="));
    let Some((_, version)) = installed.find(|(found, _)| canonical(found) == canonical(name)) else {
        return Some(false);
    };
    let clauses = clauses.split(',').map(str::trim).filter(|clause| !clause.is_empty());
    clauses.map(|clause| allows(clause, version)).try_fold(true, |all, allowed| Some(all & allowed?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn judges_plain_versions_and_leaves_the_rest_to_pip() {
        for (requirement, expected) in [
            ("my-tool", Some(true)),
            ("My.Tool[extra]>=1.9,<2", Some(true)),
            ("my-tool==1.*", Some(true)),
            ("my-tool==1.10", Some(true)),
            ("my-tool~=1.9.0", Some(false)),
            ("other", Some(false)),
            ("my-tool>=1.0rc1", None),
            ("git+https://git.example/my-tool", None),
        ] {
            assert_eq!(is_met(requirement, "my_tool==1.10.0\n"), expected, "{requirement}");
        }
    }

    #[test]
    fn commas_inside_a_requirement_do_not_split_it() {
        let pieces = "a[x, y]>1, <2,b".split(',').map(str::to_owned).collect::<Vec<_>>();
        assert_eq!(rejoin(&pieces), ["a[x,y]>1,<2", "b"]);
    }
}
