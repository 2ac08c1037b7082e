//! `$NAME` and `~` in paths, by the rules of Python's `expandvars` and `expanduser`.

/// Replaces `$NAME` and `${NAME}`, and leaves unknown names as they are.
pub fn variables<'a>(text: &str, lookup: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let (name, tail) =
            after.strip_prefix('{').and_then(|braced| braced.split_once('}')).unwrap_or_else(|| {
                after.split_at(
                    after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len()),
                )
            });
        expanded.push_str(lookup(name).unwrap_or(&rest[before.len()..rest.len() - tail.len()]));
        rest = tail;
    }
    expanded + rest
}

/// Splits `~user/rest` into `user` and `/rest`.
pub fn split_tilde(path: &str) -> Option<(&str, &str)> {
    let path = path.strip_prefix('~')?;
    Some(path.split_at(path.find('/').unwrap_or(path.len())))
}

pub fn join_home(home: &str, rest: &str) -> String {
    let path = format!("{}{rest}", home.trim_end_matches('/'));
    if path.is_empty() { "/".to_owned() } else { path }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_known_variables_are_replaced() {
        let lookup = |name: &str| (name == "A").then_some("$A!");
        for (text, expected) in [
            ("$A/${A}b", "$A!/$A!b"),
            ("$Ab ${B} $ $$A ${A", "$Ab ${B} $ $$A! ${A"),
            ("${x$A} é$Aé$", "${x$A} é$A!é$"),
            ("$(id)", "$(id)"),
        ] {
            assert_eq!(super::variables(text, lookup), expected);
        }
    }
}
