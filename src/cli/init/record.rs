//! What rplay had shipped when a site was written or last updated: the third side of the merge.
//!
//! It is an archive, so that a search or a replacement across the site does not reach it.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Component, Path};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::{Shipped, Texts, merge, read};
use crate::error::{Context, Error, Result};

const BASE: &str = ".rplay/base.tar.gz";
const VERSION_FILE: &str = ".rplay/version";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn exists(folder: &Path) -> bool {
    folder.join(BASE).exists()
}

pub fn write(folder: &Path, texts: &Texts) -> Result<()> {
    super::write(&folder.join(BASE), &pack(texts).context("cannot pack the site's record")?, 0o644)?;
    super::write(&folder.join(VERSION_FILE), format!("{VERSION}\n").as_bytes(), 0o644)
}

/// None for a site from before there were records.
pub fn load(folder: &Path) -> Result<Option<Texts>> {
    let version = read(&folder.join(VERSION_FILE))?.unwrap_or_default();
    let version = String::from_utf8_lossy(&version);
    let numbers =
        |text: &str| Vec::from_iter(text.trim().split(['.', '-']).map_while(|part| part.parse::<u32>().ok()));
    if numbers(&version) > numbers(VERSION) {
        return Err(Error::failed(format!(
            "this site is from rplay {}, and this is {VERSION}",
            version.trim()
        ))
        .with_hint("install the newer rplay"));
    }
    let path = folder.join(BASE);
    let texts = read(&path)?.map(|archive| unpack(&archive)).transpose();
    texts
        .with_context(|| format!("{} is damaged", path.display()))
        .map_err(|error| error.with_hint("restore it from Git; without it, rplay goes by the site's files"))
}

/// Works out what a site without a record was written from. None if the folder is no site.
///
/// A file that some rplay shipped as it is, is untouched. For the others, the version with which their top folder
/// disagrees least counts, since users have been told to copy `playbooks` and `roles` from a newer site.
pub fn infer(folder: &Path, shipped: &Shipped, newest: &Texts) -> Result<Option<Texts>> {
    let mut versions = earlier_sites(shipped)?;
    versions.push(newest.clone());
    // For each path that was ever shipped: whether the site has it, and its text if that is untouched.
    let mut found = BTreeMap::<&str, (bool, Option<&String>)>::new();
    for path in versions.iter().flat_map(Texts::keys) {
        if !found.contains_key(path.as_str()) {
            let own =
                read(&folder.join(path))?.map(|bytes| merge::unix_lines(&String::from_utf8_lossy(&bytes)));
            let untouched =
                versions.iter().filter_map(|texts| texts.get(path)).find(|text| Some(*text) == own.as_ref());
            found.insert(path, (own.is_some(), untouched));
        }
    }
    if !found.iter().any(|(path, (_, untouched))| top_folder(path) == "roles" && untouched.is_some()) {
        return Ok(None);
    }
    let disagreement = |texts: &Texts, top: Option<&str>| {
        let (mut differing, mut absent) = (0, 0);
        for (path, (exists, untouched)) in
            found.iter().filter(|(path, _)| top.is_none_or(|top| top == top_folder(path)))
        {
            differing += usize::from(untouched.zip(texts.get(*path)).is_some_and(|(own, text)| own != text));
            absent += usize::from(if texts.contains_key(*path) { !exists } else { untouched.is_some() });
        }
        (differing, absent)
    };
    let (mut base, mut origins) = (Texts::new(), BTreeMap::new());
    for (path, (_, untouched)) in &found {
        let top = top_folder(path);
        let origin = *origins.entry(top).or_insert_with(|| {
            versions.iter().min_by_key(|texts| (disagreement(texts, Some(top)), disagreement(texts, None)))
        });
        base.extend(
            untouched
                .or(origin.and_then(|texts| texts.get(*path)))
                .map(|text| (path.to_string(), text.clone())),
        );
    }
    Ok(Some(base))
}

fn top_folder(path: &str) -> &str {
    path.split_once('/').map_or("", |(top, _)| top)
}

/// Oldest first. `scripts/pack-earlier-sites` describes the archive.
fn earlier_sites(shipped: &Shipped) -> Result<Vec<Texts>> {
    let layers =
        unpack(shipped.init_file("earlier-sites.tar.gz")).context("cannot read the earlier sites")?;
    let layers = Vec::from_iter(layers.iter().filter_map(|(name, text)| Some((name.split_once('/')?, text))));
    let (mut sites, mut site) = (Vec::new(), Texts::new());
    for layer in layers.chunk_by(|one, other| one.0.0 == other.0.0) {
        for ((_, path), text) in layer {
            match path.strip_suffix(".removed") {
                Some(path) => site.remove(path),
                None => site.insert(path.to_string(), text.to_string()),
            };
        }
        sites.push(site.clone());
    }
    Ok(sites)
}

fn pack(texts: &Texts) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, text) in texts {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, path, text.as_bytes())?;
    }
    archive.into_inner()?.finish()
}

fn unpack(archive: &[u8]) -> io::Result<Texts> {
    // Reading to the end is what checks the checksum.
    let mut plain = Vec::new();
    GzDecoder::new(archive).read_to_end(&mut plain)?;
    let mut texts = Texts::new();
    for entry in tar::Archive::new(plain.as_slice()).entries()? {
        let entry = entry?;
        let path = entry.path()?.into_owned();
        if !path.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(io::Error::other(format!("{} is outside the site", path.display())));
        }
        texts.insert(path.to_string_lossy().into_owned(), io::read_to_string(entry)?);
    }
    Ok(texts)
}
