//! Keeps Git from picking up the secrets that rplay writes.

use std::path::Path;

use super::{absolute, read_text, write_atomically};
use crate::error::{Context, Result};

const FILE_NAME: &str = ".gitignore";

/// Lists the file in a .gitignore beside it, unless one further up names it or its folder.
pub fn add(file: &Path) -> Result<()> {
    add_pattern(file, &pattern(&file.file_name().unwrap_or_default().to_string_lossy()))
}

/// The same with a line that stands for more files than this one. Call it before writing the file.
pub fn add_pattern(file: &Path, pattern: &str) -> Result<()> {
    let file = absolute(file);
    if file.ancestors().skip(1).any(|folder| names(folder, &file)) {
        return Ok(());
    }
    let path = file.with_file_name(FILE_NAME);
    with_lines(&path, vec![pattern.to_owned()])?
        .map_or(Ok(()), |content| write_atomically(&path, content.as_bytes(), 0o644))
}

/// The content that the .gitignore at `path` needs to list these files, or None if it does already.
pub fn with_names(path: &Path, names: &[&str]) -> Result<Option<String>> {
    with_lines(path, names.iter().map(|name| pattern(name)).collect())
}

fn with_lines(path: &Path, mut lines: Vec<String>) -> Result<Option<String>> {
    let exists = path.try_exists().with_context(|| format!("cannot read {}", path.display()))?;
    let old = if exists { read_text(path)? } else { String::new() };
    lines.retain(|wanted| !old.lines().any(|line| line == wanted || line == "*"));
    let content = old.lines().chain(lines.iter().map(String::as_str)).flat_map(|line| [line, "\n"]).collect();
    Ok((!lines.is_empty()).then_some(content))
}

/// The line that matches this name alone.
fn pattern(name: &str) -> String {
    name.chars()
        .flat_map(|letter| "\\*?[#! ".contains(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}

/// Whether the folder's .gitignore has the file's path, or that of a folder on the way to it.
fn names(folder: &Path, file: &Path) -> bool {
    let text = read_text(&folder.join(FILE_NAME)).unwrap_or_default();
    let mut paths = text.lines().filter_map(|line| line.strip_prefix('/')).filter(|path| !path.is_empty());
    paths.any(|path| file.starts_with(folder.join(path)))
}
