//! What a folder on the controller holds, for `copy`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::error::{Context as _, Error, Result};

#[derive(PartialEq)]
pub enum Kind {
    File,
    Folder,
    /// One that is to stay a link, with its text.
    Link(String),
}

pub struct Member {
    pub path: PathBuf,
    /// Its path from the listed folder.
    pub name: String,
    pub kind: Kind,
}

/// Everything below `folder`, parents first. With `follow`, a link counts as what it leads to, unless it is
/// broken or leads back to a folder above it.
pub fn list(folder: &Path, follow: bool) -> Result<Vec<Member>> {
    let mut found = Vec::new();
    walk(folder, follow, &mut Vec::new(), &mut found)
        .with_context(|| format!("cannot list {}", folder.display()))?;
    let member = |(path, link): (PathBuf, Option<PathBuf>)| {
        let kind = match link {
            Some(to) => Kind::Link(text_of(&to)?),
            None if path.is_dir() => Kind::Folder,
            None => Kind::File,
        };
        Ok(Member { name: text_of(path.strip_prefix(folder).unwrap_or(&path))?, path, kind })
    };
    found.into_iter().map(member).collect()
}

fn text_of(path: &Path) -> Result<String> {
    let text = path.to_str().map(str::to_owned);
    text.ok_or_else(|| Error::failed(format!("the name of {} is not UTF-8", path.display())))
}

fn walk(
    folder: &Path,
    follow: bool,
    above: &mut Vec<(u64, u64)>,
    found: &mut Vec<(PathBuf, Option<PathBuf>)>,
) -> std::io::Result<()> {
    let identity = |path: &Path| fs::metadata(path).map(|metadata| (metadata.dev(), metadata.ino()));
    above.push(identity(folder)?);
    let mut children =
        fs::read_dir(folder)?.map(|child| Ok(child?.path())).collect::<std::io::Result<Vec<_>>>()?;
    children.sort();
    for child in children {
        let followed = follow && identity(&child).is_ok_and(|identity| !above.contains(&identity));
        let link = fs::read_link(&child).ok().filter(|_| !followed);
        let enter = link.is_none() && child.is_dir();
        found.push((child.clone(), link));
        if enter {
            walk(&child, follow, above, found)?;
        }
    }
    above.pop();
    Ok(())
}
