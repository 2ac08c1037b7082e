//! Shell-style patterns, as Python's `fnmatch` reads them, and the simpler ones of OpenSSH and Talos.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// `*` alone.
    Star,
    /// Also `?`.
    Ssh,
    /// Also `[a-z]` and `[!a-z]`.
    Shell,
}

pub fn matches(pattern: &str, text: &str, syntax: Syntax) -> bool {
    let (pattern, text): (Vec<char>, Vec<char>) = (pattern.chars().collect(), text.chars().collect());
    let (mut at, mut position) = (0, 0);
    // Only the latest star ever needs to take more, which keeps this from being exponential.
    let mut star = None;
    while let Some(&character) = text.get(position) {
        if pattern.get(at) == Some(&'*') {
            at += 1;
            star = Some((at, position));
        } else if let Some(length) = match_one(&pattern[at..], character, syntax) {
            (at, position) = (at + length, position + 1);
        } else if let Some((after_star, start)) = star {
            (at, position) = (after_star, start + 1);
            star = Some((at, position));
        } else {
            return false;
        }
    }
    pattern[at..].iter().all(|&character| character == '*')
}

/// Whether one of OpenSSH's patterns matches, and none of those that start with `!`.
pub fn matches_list<'a>(patterns: impl IntoIterator<Item = &'a str>, text: &str) -> bool {
    let mut found = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(negated) if matches(negated, text, Syntax::Ssh) => return false,
            Some(_) => {}
            None => found |= matches(pattern, text, Syntax::Ssh),
        }
    }
    found
}

/// The length of the pattern's first element, if that accepts `character`.
fn match_one(pattern: &[char], character: char, syntax: Syntax) -> Option<usize> {
    let first = *pattern.first()?;
    if first == '[' && syntax == Syntax::Shell {
        let negated = pattern.get(1) == Some(&'!');
        let start = 1 + usize::from(negated);
        if let Some(end) = (start + 1..pattern.len()).find(|&index| pattern[index] == ']') {
            return (class_holds(&pattern[start..end], character) != negated).then_some(end + 1);
        }
    }
    ((first == '?' && syntax != Syntax::Star) || first == character).then_some(1)
}

fn class_holds(mut class: &[char], character: char) -> bool {
    loop {
        class = match class {
            [low, '-', high, ..] if (*low..=*high).contains(&character) => return true,
            [_, '-', _, rest @ ..] => rest,
            [single, ..] if *single == character => return true,
            [_, rest @ ..] => rest,
            [] => return false,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_a_shell() {
        for (pattern, text, expected) in [
            ("*.conf", "a.conf", true),
            ("a*b*c", "aXbXbc", true),
            ("a*b", "aXbX", false),
            ("?é", "éé", true),
            ("[a-c]x", "bx", true),
            ("[!a-c]x", "bx", false),
            ("[]]", "]", true),
            ("[a-]", "-", true),
            ("[", "[", true),
            ("{a,b}", "a", false),
            ("", "", true),
        ] {
            assert_eq!(matches(pattern, text, Syntax::Shell), expected, "{pattern} on {text}");
        }
        assert!(matches("[*.lab]:22", "[a.lab]:22", Syntax::Ssh));
        assert!(matches("a*c", "abc", Syntax::Star) && !matches("a?c", "abc", Syntax::Star));
    }
}
