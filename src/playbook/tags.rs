//! `--tags` and `--skip-tags`.

#[derive(Clone, Debug, Default)]
pub struct TagFilter {
    /// Empty means `all`.
    pub only: Vec<String>,
    pub skip: Vec<String>,
}

impl TagFilter {
    pub fn selects(&self, tags: &[String]) -> bool {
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
            let filter = TagFilter { only: words(only), skip: words(skip) };
            assert_eq!(filter.selects(&words(tags)), selected, "{filter:?} on {tags:?}");
        }
    }
}
