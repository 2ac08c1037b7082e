//! Tests of paths on the controller, and of URLs.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{Predicate, bare};
use crate::error::{Context, Result};
use crate::secrets::vault;
use crate::template::call::Call;
use crate::template::python::split_url;
use crate::template::term::Term;

const DIRECTORY: Predicate = |input, call| bare(call, path(input)?.is_dir());
const FILE: Predicate = |input, call| bare(call, path(input)?.is_file());
const LINK: Predicate = |input, call| bare(call, path(input)?.is_symlink());
const ABSOLUTE: Predicate = |input, call| bare(call, path(input)?.is_absolute());
const SAME_FILE: Predicate = |input, call| Ok(identity(path(input)?)? == identity(path(&call.only("f2")?)?)?);

pub const TESTS: &[(&str, Predicate)] = &[
    ("directory", DIRECTORY),
    ("is_dir", DIRECTORY),
    ("file", FILE),
    ("is_file", FILE),
    ("link", LINK),
    ("is_link", LINK),
    ("exists", |input, call| bare(call, path(input)?.exists())),
    ("link_exists", |input, call| bare(call, path(input)?.symlink_metadata().is_ok())),
    ("abs", ABSOLUTE),
    ("is_abs", ABSOLUTE),
    ("same_file", SAME_FILE),
    ("is_same_file", SAME_FILE),
    ("mount", is_mount),
    ("is_mount", is_mount),
    ("vaulted_file", |input, call| {
        let (path, mut start) = (path(input)?, Vec::new());
        std::fs::File::open(path)
            .and_then(|file| file.take(64).read_to_end(&mut start))
            .with_context(|| format!("cannot read {}", path.display()))?;
        bare(call, vault::is_encrypted(&start))
    }),
    ("uri", has_scheme),
    ("url", |input, call| {
        let url = split_url(input.as_str().unwrap_or_default());
        Ok(has_scheme(input, call)? && url.is_some_and(|url| !url.netloc.is_empty() || url.scheme == "file"))
    }),
    ("urn", |input, call| {
        bare(call, input.as_str().and_then(split_url).is_some_and(|url| url.scheme == "urn"))
    }),
];

fn path(input: &Term) -> Result<&Path> {
    input.string().map(Path::new)
}

fn identity(path: &Path) -> Result<(u64, u64)> {
    let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    Ok((metadata.dev(), metadata.ino()))
}

fn is_mount(input: &Term, call: &Call<'_>) -> Result<bool> {
    let path = path(input)?;
    let both = identity(path).ok().zip(identity(&path.join("..")).ok());
    bare(call, !path.is_symlink() && both.is_some_and(|(own, parent)| own.0 != parent.0 || own == parent))
}

/// As in Ansible, any text is a URI unless schemes are given.
fn has_scheme(input: &Term, call: &Call<'_>) -> Result<bool> {
    let [schemes] = call.bind(["schemes"])?;
    // Python parses whatever is false as an empty URL.
    let text = if input.is_true()? { input.as_str() } else { Some("") };
    let Some(url) = text.and_then(split_url) else { return Ok(false) };
    Ok(!schemes.flag(false)? || schemes.required()?.contains(&url.scheme.into()).unwrap_or(false))
}
