//! The format of /etc/fstab and /proc/mounts.

use super::tools::join_lines;

/// Decodes octal escapes, such as `\040` for a space.
pub fn unescape(field: &str) -> String {
    let mut parts = field.split('\\');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part
            .split_at_checked(3)
            .and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 8).ok()?, rest)))
        {
            Some((byte, rest)) => text.extend([char::from(byte)].into_iter().chain(rest.chars())),
            None => text.extend(["\\", part]),
        }
    }
    text
}

fn escape(field: &str) -> String {
    let escaped = |character| match character {
        '\\' | ' ' | '\t' | '\n' | '&' => format!("\\{:03o}", u32::from(character)),
        other => other.to_string(),
    };
    field.chars().map(escaped).collect()
}

/// The source, mount point, type, options, dump and pass.
pub type Entry = [String; 6];

fn parse(line: &str) -> Option<Entry> {
    let mut fields: Vec<String> =
        line.split_whitespace().take_while(|field| !field.starts_with('#')).map(unescape).collect();
    let defaults = ["defaults", "0", "0"].into_iter().skip(fields.len().checked_sub(3)?);
    fields.extend(defaults.map(str::to_owned));
    fields.try_into().ok()
}

/// Swap areas all have the mount point `none`, so only their source tells them apart.
fn is_for(entry: &Entry, path: &str, source: Option<&str>) -> bool {
    let is_other_swap =
        entry[1] == "none" && entry[2] == "swap" && source.is_some_and(|source| source != entry[0]);
    entry[1].trim_end_matches('/') == path.trim_end_matches('/') && !is_other_swap
}

/// The text with `wanted` in it, unless it already is.
pub fn with_entry(text: &str, wanted: &Entry) -> Option<String> {
    let existing = |line: &str| parse(line).filter(|entry| is_for(entry, &wanted[1], Some(&wanted[0])));
    let is_stale = |line: &str| existing(line).is_some_and(|entry| entry != *wanted);
    let new = wanted.each_ref().map(|field| escape(field)).join(" ");
    if text.lines().all(|line| existing(line).is_none()) {
        return Some(join_lines(text.lines().chain([new.as_str()])));
    }
    text.lines()
        .any(is_stale)
        .then(|| join_lines(text.lines().map(|line| if is_stale(line) { &new } else { line })))
}

/// The text without the entries for `path`, unless it has none.
pub fn without_entry(text: &str, path: &str, source: Option<&str>) -> Option<String> {
    let is_ours = |line: &str| parse(line).is_some_and(|entry| is_for(&entry, path, source));
    text.lines().any(is_ours).then(|| join_lines(text.lines().filter(|line| !is_ours(line))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_names_stay_one_field() {
        let entry = ["//nas/a\\b", "/mnt/a b\nc", "cifs", "defaults", "0", "0"].map(str::to_owned);
        let text = with_entry("# disks", &entry).unwrap();
        assert_eq!(text, "# disks\n//nas/a\\134b /mnt/a\\040b\\012c cifs defaults 0 0\n");
        assert_eq!(with_entry(&text, &entry), None);
    }

    #[test]
    fn short_lines_are_removed_and_other_swap_areas_are_not() {
        let text = "/a none swap sw\n/b none swap sw 0 0 # second\n";
        assert_eq!(without_entry(text, "none", Some("/a")).unwrap(), "/b none swap sw 0 0 # second\n");
        assert_eq!(without_entry(text, "none", None).unwrap(), "");
    }
}
