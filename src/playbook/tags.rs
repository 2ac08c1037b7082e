//! `--tags` and `--skip-tags`.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::Task;
use crate::error::{Error, did_you_mean};
use crate::sync::lock;

const SPECIAL: [&str; 5] = ["all", "always", "never", "tagged", "untagged"];

#[derive(Debug, Default)]
pub struct TagFilter {
    /// Empty means `all`.
    only: Vec<String>,
    skip: Vec<String>,
    met: Mutex<Met>,
}

/// What the tasks read so far have shown.
#[derive(Debug, Default)]
struct Met {
    tags: BTreeSet<String>,
    has_selected_include: bool,
    has_dropped_include: bool,
}

impl TagFilter {
    pub fn new(only: Vec<String>, skip: Vec<String>) -> Self {
        Self { only, skip, met: Mutex::default() }
    }

    pub(super) fn selects(&self, task: &Task) -> bool {
        let is_selected = self.allows(&task.inherited.tags);
        if !self.only.is_empty() {
            let mut met = lock(&self.met);
            met.tags.extend(task.inherited.tags.iter().cloned());
            met.has_selected_include |= task.is_include() && is_selected;
            met.has_dropped_include |= task.is_include() && !is_selected;
        }
        is_selected
    }

    /// Whether the run may yet read further tags.
    pub fn awaits_includes(&self) -> bool {
        lock(&self.met).has_selected_include
    }

    /// A warning for each tag in `--tags` that no task has had.
    pub fn unmatched(&self) -> Vec<Error> {
        let met = lock(&self.met);
        let unmatched =
            self.only.iter().filter(|tag| !SPECIAL.contains(&tag.as_str()) && !met.tags.contains(*tag));
        let explain = |tag: &String| {
            let hint = did_you_mean(tag, met.tags.iter().map(String::as_str).chain(SPECIAL));
            let fallback = match met.has_dropped_include {
                true => "a tag within an included file or role counts only if the include has it too",
                false => "--list-tags shows the tags",
            };
            Error::failed(format!("the tag '{tag}' matched no task"))
                .with_hint(hint.unwrap_or_else(|| fallback.to_owned()))
        };
        unmatched.map(explain).collect()
    }

    pub fn allows(&self, tags: &[String]) -> bool {
        let has = |list: &[String], tag: &str| list.iter().any(|item| item == tag);
        let names = |list: &[String]| {
            tags.iter().any(|tag| has(list, tag)) || (tags.is_empty() && has(list, "untagged"))
        };
        let (always, never) = (has(tags, "always"), has(tags, "never"));
        let wanted = always
            || names(&self.only)
            || (!never && (self.only.is_empty() || has(&self.only, "all")))
            || (!never && !tags.is_empty() && has(&self.only, "tagged"));
        let skipped = if has(&self.skip, "all") {
            !always || has(&self.skip, "always")
        } else {
            names(&self.skip) || (!tags.is_empty() && has(&self.skip, "tagged"))
        };
        wanted && !skipped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_tags() {
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        for (only, skip, tags, selected) in [
            ("", "", "never", false),
            ("rare", "", "never rare", true),
            ("web", "", "always", true),
            ("web", "always", "always", false),
            ("tagged", "", "", false),
            ("untagged", "", "", true),
            ("", "untagged", "", false),
            ("", "all", "always", true),
            ("web", "db", "web db", false),
        ] {
            let filter = TagFilter::new(words(only), words(skip));
            assert_eq!(filter.allows(&words(tags)), selected, "{filter:?} on {tags:?}");
        }
    }
}
