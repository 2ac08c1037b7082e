//! Each folder of `src/` imports only from the rows below its own, as `docs/architecture.md` draws them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::repository;

const ROWS: &[&[&str]] = &[
    &["cli"],
    &["report"],
    &["engine"],
    &["modules"],
    &["target", "talos", "kube", "proxmox"],
    &["playbook"],
    &["vars"],
    &["inventory"],
    &["template"],
    &["bridge"],
    &["config", "secrets"],
    &["yaml", "python", "program"],
    &["value", "files", "terminal", "tls", "gate"],
    &["waiting", "warnings", "inputs"],
    &["error", "sync"],
];

fn row(folder: &str) -> usize {
    ROWS.iter().position(|row| row.contains(&folder)).unwrap_or_else(|| panic!("src/{folder} is in no row"))
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// The folders that follow `crate::`, alone or in braces.
fn imports(source: &str) -> Vec<&str> {
    fn name(path: &str) -> &str {
        path.trim_start().split(|character: char| !character.is_alphanumeric()).next().unwrap()
    }
    let paths = source.split("crate::").skip(1).flat_map(|path| match path.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(',').collect(),
        None => vec![path],
    });
    paths.map(name).filter(|name| !name.is_empty()).collect()
}

#[test]
fn imports_point_downwards() {
    let mut upward = Vec::new();
    for entry in
        fs::read_dir(repository().join("src")).unwrap().flatten().filter(|entry| entry.path().is_dir())
    {
        let folder = entry.file_name().into_string().unwrap();
        for file in sources(&entry.path()) {
            let source = fs::read_to_string(&file).unwrap();
            let wrong = imports(&source)
                .into_iter()
                .filter(|import| *import != folder && row(import) <= row(&folder));
            upward.extend(wrong.map(|import| format!("{} imports {import}", file.display())));
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

/// The lines of `folder` that hold `text`, outside its tests.
fn lines_with(folder: &str, text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for file in sources(&repository().join(folder)) {
        let source = fs::read_to_string(&file).unwrap();
        let lines = source.split("#[cfg(test)]").next().unwrap().lines();
        found.extend(
            lines.filter(|line| line.contains(text)).map(|line| format!("{}: {line}", file.display())),
        );
    }
    found
}

#[test]
fn the_engine_names_no_module() {
    let listing = crate::support::Project::new().rplay(&["doc"]).succeeds().stdout;
    let names: Vec<_> = listing.lines().filter_map(|line| line.split_whitespace().next()).collect();
    assert!(names.len() > 80, "{listing}");
    // These are also words of the playbook language, or of the journal.
    let homonyms = [
        "apply",
        "file",
        "template",
        "include_vars",
        "add_host",
        "group",
        "pause",
        "gather_facts",
        "user",
        "facts",
    ];
    for name in names {
        let short = name.rsplit('.').next().filter(|short| !homonyms.contains(short)).unwrap_or(name);
        for spelling in [name, short] {
            assert_eq!(lines_with("src/engine", &format!("\"{spelling}\"")), [""; 0]);
        }
    }
}

#[test]
fn rust_names_no_variable_of_the_site() {
    assert_eq!(lines_with("src", "noble_").iter().filter(|line| !line.contains("src/site.rs")).count(), 0);
}

/// A build script, or the library, that read the site would rebuild everything for each edit of a role.
#[test]
fn only_the_program_embeds_the_site() {
    assert!(!repository().join("build.rs").exists());
    let mut embedding = lines_with("src", "\"../");
    embedding.retain(|line| !line.contains("../tests/"));
    assert!(embedding.len() == 1 && embedding[0].contains("src/site.rs"), "{embedding:?}");
    assert!(!fs::read_to_string(repository().join("src/lib.rs")).unwrap().contains("mod site"));
}
