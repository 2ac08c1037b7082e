//! The INI dialect of ansible.cfg, which is that of Python's configparser.

use std::path::Path;

use indexmap::IndexMap;

use crate::error::{Error, Position, Result, Source};

/// Values by `section.key`.
pub type Entries = IndexMap<String, (String, Position)>;

pub fn parse(text: &str, path: &Path) -> Result<Entries> {
    let source = Source::new(path, text);
    let mut entries = Entries::new();
    let mut section = None;
    // The indentation of the entry that a deeper line would continue.
    let mut open_entry = None;
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let content = without_comment(line).trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        let indent = line.chars().take_while(|character| character.is_whitespace()).count();
        let position = Position::new(&source, number, indent as u32 + 1);
        let refuse = |problem: String| Error::usage(problem).at(&position);
        if open_entry.is_some_and(|open| indent > open)
            && let Some((_, (value, _))) = entries.last_mut()
        {
            *value = format!("{value}\n{content}").trim_start().to_owned();
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            section = Some(name.to_owned());
            open_entry = None;
        } else {
            let (key, value) =
                content.split_once(['=', ':']).ok_or_else(|| refuse("expected `key = value`".to_owned()))?;
            let key = key.trim().to_lowercase();
            let section = section.as_ref().ok_or_else(|| {
                refuse(format!("{key} is not in any section"))
                    .with_hint("put a line such as [defaults] above it")
            })?;
            if entries
                .insert(format!("{section}.{key}"), (value.trim().to_owned(), position.clone()))
                .is_some()
            {
                return Err(refuse(format!("{key} is set twice in [{section}]")));
            }
            open_entry = Some(indent);
        }
    }
    Ok(entries)
}

/// Only a semicolon after a blank starts a comment within a line.
fn without_comment(line: &str) -> &str {
    let starts_comment = |(index, _): &(usize, &str)| line[..*index].ends_with(char::is_whitespace);
    line.match_indices(';').find(starts_comment).map_or(line, |(index, _)| &line[..index])
}
