//! Finds what a task's `version` names, in the output of `git ls-remote --symref`.

/// What `version` turned out to name.
#[derive(Debug, PartialEq)]
pub enum Version {
    Branch {
        name: String,
        commit: String,
    },
    Tag {
        name: String,
        commit: String,
    },
    /// A commit, or anything else that only a fetch can resolve.
    Other(String),
}

pub fn is_commit(text: &str) -> bool {
    text.len() >= 4 && text.chars().all(|digit| digit.is_ascii_hexdigit())
}

pub fn resolve(version: &str, current_branch: Option<&str>, references: &str) -> Version {
    let entries = || references.lines().filter_map(|line| line.split_once('\t'));
    let commit = |reference: String| Some(entries().find(|(_, name)| *name == reference)?.0.to_owned());
    let branch = |name: &str| {
        Some(Version::Branch { name: name.to_owned(), commit: commit(format!("refs/heads/{name}"))? })
    };
    let found = if version == "HEAD" {
        let default = entries()
            .find_map(|(value, name)| value.strip_prefix("ref: refs/heads/").filter(|_| name == "HEAD"));
        current_branch.and_then(branch).or_else(|| branch(default?))
    } else {
        // An annotated tag is listed twice, and `^{}` marks its commit.
        let tagged =
            || commit(format!("refs/tags/{version}^{{}}")).or_else(|| commit(format!("refs/tags/{version}")));
        branch(version).or_else(|| Some(Version::Tag { name: version.to_owned(), commit: tagged()? }))
    };
    found.unwrap_or_else(|| Version::Other(version.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_versions() {
        let listed = "ref: refs/heads/main\tHEAD\na1\tHEAD\na1\trefs/heads/main\nb2\trefs/heads/dev\nc3\trefs/tags/v1\nd4\trefs/tags/v1^{}\n";
        let branch = |name: &str, commit: &str| Version::Branch { name: name.into(), commit: commit.into() };
        assert_eq!(resolve("HEAD", None, listed), branch("main", "a1"));
        assert_eq!(resolve("HEAD", Some("dev"), listed), branch("dev", "b2"));
        assert_eq!(resolve("v1", None, listed), Version::Tag { name: "v1".into(), commit: "d4".into() });
        assert_eq!(resolve("beef", None, listed), Version::Other("beef".into()));
    }
}
