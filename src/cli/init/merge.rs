//! The three-way merge of one file.
//!
//! By lines, edits that only touch are a conflict, as when a user appends a task to a file whose last task changes.
//! A YAML file then gets a second try, entry by entry.

use std::collections::HashSet;

use similar::{ConflictStyle, TextMerge};

use crate::error::Source;
use crate::yaml;

pub fn unix_lines(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// The merged text, or else one that has both sides between conflict markers.
pub fn merge(path: &str, base: &str, own: &str, new: &str) -> Result<String, String> {
    let is_yaml = path.ends_with(".yml") || path.ends_with(".yaml");
    // Two additions of one key merge well by lines, and the later would then silently win.
    let is_sound = |merged: &String| !is_yaml || faults(merged) <= faults(own).max(faults(new));
    let ended = if own.is_empty() || own.ends_with('\n') { own.to_owned() } else { format!("{own}\n") };
    let merged = by_lines(base, &ended, new);
    let second_try = || is_yaml.then(|| by_entries(base, &ended, new, 0)).flatten().filter(is_sound);
    merged.clone().ok().filter(is_sound).or_else(second_try).ok_or_else(|| match merged {
        Err(marked) => marked,
        Ok(_) => format!("<<<<<<< yours\n{ended}=======\n{new}>>>>>>> new\n"),
    })
}

fn faults(text: &str) -> usize {
    let documents = yaml::parse_verbatim(text, &Source::secret(""));
    documents.map_or(usize::MAX, |documents| documents.iter().map(|document| document.warnings.len()).sum())
}

fn by_lines(base: &str, own: &str, new: &str) -> Result<String, String> {
    let mut merge = TextMerge::from_lines(base, own, new);
    merge.conflict_style(ConflictStyle::Diff3).labels("before", "yours", "new");
    if merge.is_conflicted() { Err(merge.to_string()) } else { Ok(merge.to_string()) }
}

/// A key with its value, an item of a list, or a line of comment.
#[derive(Clone)]
struct Entry {
    /// A key, or an item's first line, which for a task is its name.
    name: String,
    /// The blank lines before it.
    gap: String,
    text: String,
}

impl Entry {
    fn is_comment(&self) -> bool {
        self.name.starts_with('#')
    }

    fn is_item(&self) -> bool {
        self.name.starts_with("- ")
    }
}

/// None if two entries have one name.
fn entries(text: &str, indent: usize) -> Option<Vec<Entry>> {
    let (mut entries, mut gap) = (Vec::<Entry>::new(), String::new());
    let mut names = HashSet::new();
    for line in text.split_inclusive('\n') {
        let (depth, words) = (indent_of(line), line.trim());
        if words.is_empty() {
            gap += line;
        } else if depth > indent {
            // What follows a comment may belong to the entry before it.
            while entries.len() > 1 && entries.last()?.is_comment() && !words.starts_with('#') {
                let comment = entries.pop()?;
                entries.last_mut()?.text += &(comment.gap + &comment.text);
            }
            entries.last_mut()?.text += &(std::mem::take(&mut gap) + line);
        } else {
            let is_key = !words.starts_with(['#', '-']);
            let mut name =
                words.split(": ").next().filter(|_| is_key).unwrap_or(words).trim_end_matches(':').to_owned();
            while !names.insert(name.clone()) {
                name = name.starts_with('#').then(|| format!("{name}#"))?;
            }
            entries.push(Entry { name, gap: std::mem::take(&mut gap), text: line.to_owned() });
        }
    }
    Some(entries)
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn named<'a>(entries: &'a [Entry], wanted: &Entry) -> Option<&'a Entry> {
    entries.iter().find(|entry| entry.name == wanted.name)
}

/// The new entries in their order, with the user's changes, removals and additions. None wherever that takes a guess.
fn by_entries(base: &str, own: &str, new: &str, indent: usize) -> Option<String> {
    let (base, own, new) = (entries(base, indent)?, entries(own, indent)?, entries(new, indent)?);
    let order = |entries: &[Entry], other: &[Entry]| {
        let shared = entries.iter().filter(|entry| entry.is_item() && named(other, entry).is_some());
        Vec::from_iter(shared.map(|entry| entry.name.clone()))
    };
    let has_additions = own.iter().any(|entry| !entry.is_comment() && named(&base, entry).is_none());
    // Each side may have put something else in its place.
    let both_removed =
        |entry: &Entry| !entry.is_comment() && named(&own, entry).or(named(&new, entry)).is_none();
    if order(&base, &own) != order(&own, &base) || has_additions && base.iter().any(both_removed) {
        return None;
    }

    let mut merged = Vec::new();
    for entry in &new {
        let text = match (named(&base, entry), named(&own, entry)) {
            (None, None) => entry.text.clone(),
            (Some(old), None) if old.text == entry.text => continue,
            (Some(_), None) => return None,
            (old, Some(own)) => within(old.map_or("", |old| &old.text), &own.text, &entry.text)?,
        };
        merged.push(Entry { text, ..entry.clone() });
    }
    for (place, entry) in own.iter().enumerate().filter(|(_, entry)| named(&new, entry).is_none()) {
        if let Some(old) = named(&base, entry) {
            (old.text == entry.text).then_some(())?;
            continue;
        }
        let find = |wanted: &Entry| merged.iter().position(|entry: &Entry| entry.name == wanted.name);
        let is_last = own[place..].iter().all(|later| named(&base, later).is_none());
        let predecessor = own[..place].iter().rfind(|earlier| earlier.is_item());
        let index = if entry.is_item() && predecessor.is_some_and(|task| find(task).is_none()) {
            // The task that it followed is gone, so only the end is sure to be late enough.
            is_last.then_some(merged.len())?
        } else {
            own[..place].iter().rev().find_map(find).map_or(0, |index| index + 1)
        };
        merged.insert(index, entry.clone());
    }
    Some(merged.into_iter().map(|entry| entry.gap + &entry.text).collect())
}

/// Merges the three texts of one entry.
fn within(base: &str, own: &str, new: &str) -> Option<String> {
    by_lines(base, own, new).ok().or_else(|| {
        let (head, new) = new.split_once('\n').filter(|(head, _)| head.ends_with(':'))?;
        let body = |text: &'_ str| Some(text.strip_prefix(head)?.strip_prefix('\n')?.to_owned());
        let (base, own) = (if base.is_empty() { String::new() } else { body(base)? }, body(own)?);
        let indent = indent_of(new);
        (indent == indent_of(&own)).then_some(())?;
        Some(format!("{head}\n{}", by_entries(&base, &own, new, indent)?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yaml_merges_by_entries_unless_that_takes_a_guess() {
        let tasks = "- name: a\n  x: 1\n\n- name: b\n  x: 1\n";
        let (changed, without_b) = ("- name: a\n  x: 1\n\n- name: b\n  x: 2\n", "- name: a\n  x: 2\n");
        let mine = "\n- name: mine\n  x: 1\n";
        for (base, own, new, expected) in [
            (tasks, format!("{tasks}{mine}"), changed, Some(format!("{changed}{mine}"))),
            (tasks, format!("{tasks}{mine}"), without_b, Some(format!("{without_b}{mine}"))),
            (tasks, format!("{tasks}# note"), changed, Some(format!("{changed}# note\n"))),
            (tasks, changed.replace('2', "3"), changed, None),
            (tasks, changed.to_owned(), without_b, None),
            (tasks, "- name: a\n  x: 1\n".to_owned(), changed, None),
            (tasks, "- name: b\n  x: 1\n\n- name: a\n  x: 1\n".to_owned(), changed, None),
            ("- a\n- b\n", "- a\n- mine\n- b\n".to_owned(), "- c\n- b\n", None),
            ("- a\n", "- b\n".to_owned(), "- c\n", None),
            ("a: 1\nb: 1\n", "a: 2\nb: 1\n".to_owned(), "a: 1\nb: 2\n", Some("a: 2\nb: 2\n".to_owned())),
            (
                "a: 1\n",
                "a: 1\nb:\n  x: 1\n".to_owned(),
                "a: 1\nb:\n  y: 1\n",
                Some("a: 1\nb:\n  x: 1\n  y: 1\n".to_owned()),
            ),
            ("a: 1\nb: 1\n", "c: 1\na: 1\nb: 1\n".to_owned(), "a: 1\nb: 1\nc: 2\n", None),
            ("- &x a\n- b\n- c\n", "- &x a\n- b\n- c\n- *x\n".to_owned(), "- a\n- b\n- c\n", None),
        ] {
            let merged = merge("file.yml", base, &own, new);
            assert_eq!(merged.clone().ok(), expected, "{own}");
            let holds_all = |marked: String| own.lines().chain(new.lines()).all(|line| marked.contains(line));
            assert!(merged.err().is_none_or(holds_all), "{own}");
        }
    }
}
