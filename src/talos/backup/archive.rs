//! A backup as one file that `age` and `tar` can open. Its clear text never touches a disk on the way.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};

use age::{DecryptError, Decryptor};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::json;

use super::recipients::{Identities, Recipients};
use super::{Backup, Snapshot};
use crate::error::{Context, Error, Result};
use crate::files::TempFile;

const FORMAT: u32 = 1;
const MANIFEST: &str = "backup.json";
const SNAPSHOT: &str = "etcd.snapshot";
const AGE_MAGIC: &[u8] = b"age-encryption.org/";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

impl Backup {
    /// The file gets its name only once it has been read back whole.
    pub fn write(&self, path: &Path, recipients: &Recipients) -> Result<()> {
        let attempt = || format!("cannot write {}", path.display());
        let mut file = TempFile::beside(path, 0o600).with_context(attempt)?;
        let (written, keys) = if recipients.is_empty() {
            (self.pack(&mut file).map(drop), Vec::new())
        } else {
            let (encryptor, keys) = recipients.encryptor()?;
            (encryptor.wrap_output(&mut file).and_then(|output| self.pack(output)?.finish()).map(drop), keys)
        };
        written.and_then(|()| file.as_file().sync_all()).with_context(attempt)?;
        if Self::read(file.path(), || Ok(keys)).with_context(attempt)? != *self {
            return Err(Error::failed(format!("{}: it does not read back as it was written", attempt())));
        }
        file.create(path).with_context(attempt)?;
        // Older backups may be deleted next, and a power cut must not keep only that.
        let _ = path.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }

    fn pack<W: Write>(&self, output: W) -> io::Result<W> {
        let manifest = serde_json::to_vec_pretty(&json!({"format": FORMAT, "cluster": self.manifest}))?;
        let own = [(Path::new(MANIFEST), &manifest[..]), (Path::new(SNAPSHOT), &self.snapshot.bytes()[..])];
        let files = self.files.iter().map(|(name, content)| (name.as_path(), &content[..]));
        let mut archive = tar::Builder::new(GzEncoder::new(output, Compression::fast()));
        for (name, content) in own.into_iter().chain(files) {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            header.set_mode(0o600);
            header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
            archive.append_data(&mut header, name, content)?;
        }
        archive.into_inner()?.finish()
    }

    /// Reads a backup or a bare snapshot to its end, and checks it.
    pub fn read(path: &Path, identities: impl FnOnce() -> Result<Identities>) -> Result<Self> {
        let attempt = || format!("cannot read {}", path.display());
        let damaged = |reason: String| {
            Error::failed(format!("{} is damaged: {reason}", path.display()))
                .with_hint("choose an older backup")
        };
        let mut input = BufReader::new(File::open(path).with_context(attempt)?);
        let start = input.fill_buf().with_context(attempt)?;
        let unpacked = if start.starts_with(AGE_MAGIC) {
            let identities = identities()?;
            let keys = identities.iter().map(|identity| &**identity as &dyn age::Identity);
            match Decryptor::new_buffered(input).and_then(|decryptor| decryptor.decrypt(keys)) {
                Ok(clear) => unpack(clear),
                Err(DecryptError::NoMatchingKeys) => {
                    return Err(Error::failed(format!("found no age key that opens {}", path.display()))
                        .with_hint("set SOPS_AGE_KEY_FILE, or put the key in ~/.config/sops/age/keys.txt"));
                }
                Err(error) => return Err(damaged(error.to_string())),
            }
        } else if start.starts_with(GZIP_MAGIC) {
            unpack(input)
        } else {
            let snapshot = Snapshot::checked(fs::read(path).with_context(attempt)?)
                .ok_or_else(|| damaged("it is neither an archive nor a whole etcd snapshot".to_owned()))?;
            return Ok(Self { manifest: None, snapshot, files: BTreeMap::new() });
        };
        let mut files = unpacked.map_err(|error| damaged(error.to_string()))?;
        let mut take =
            |name| files.remove(Path::new(name)).ok_or_else(|| damaged(format!("it has no {name}")));
        let (manifest, snapshot) = (take(MANIFEST)?, take(SNAPSHOT)?);
        let unreadable = |error: serde_json::Error| damaged(format!("{MANIFEST}: {error}"));
        let mut manifest: serde_json::Map<_, _> = serde_json::from_slice(&manifest).map_err(unreadable)?;
        let mut field = |name| manifest.remove(name).unwrap_or_default();
        let format = field("format");
        if format != FORMAT {
            return Err(Error::failed(format!("{} has format {format}, not {FORMAT}", path.display()))
                .with_hint("use the rplay that wrote it, or a newer one"));
        }
        Ok(Self {
            manifest: Some(serde_json::from_value(field("cluster")).map_err(unreadable)?),
            snapshot: Snapshot::checked(snapshot)
                .ok_or_else(|| damaged("its snapshot does not match its checksum".to_owned()))?,
            files,
        })
    }
}

fn unpack(input: impl Read) -> io::Result<BTreeMap<PathBuf, Vec<u8>>> {
    let (mut archive, mut files) = (tar::Archive::new(GzDecoder::new(input)), BTreeMap::new());
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name: PathBuf = entry.path()?.components().filter(|part| *part != Component::CurDir).collect();
        if !name.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(io::Error::other(format!("{} leads out of the archive", name.display())));
        }
        if entry.header().entry_type().is_file() {
            entry.read_to_end(files.entry(name).or_default())?;
        }
    }
    // The checksum of the whole comes after the last entry.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::talos::backup::Manifest;

    #[test]
    fn never_reads_other_content_from_a_cut_or_altered_file() {
        let text = || "text".to_owned();
        let manifest = Manifest {
            cluster_name: text(),
            endpoint: text(),
            taken_at: text(),
            kubernetes_version: None,
            kubernetes_ca: text(),
            talos_ca: text(),
        };
        let files = [("talos/talsecret.yaml".into(), b"keys".to_vec())].into();
        let backup =
            Backup { manifest: Some(manifest), snapshot: Snapshot::of_database(vec![7; 512]), files };
        let (folder, key) = (tempfile::tempdir().unwrap(), age::pq::Identity::generate());
        for (name, recipients) in [("clear", vec![]), ("encrypted", vec![key.to_public().to_string()])] {
            let path = folder.path().join(name);
            backup.write(&path, &Recipients::parse(&recipients).unwrap()).unwrap();
            let whole = fs::read(&path).unwrap();
            let read = |content: &[u8]| {
                fs::write(&path, content).unwrap();
                Backup::read(&path, || Ok(vec![Box::new(key.clone())])).ok()
            };
            assert!(read(&whole).is_some_and(|found| found == backup));
            for place in (0..whole.len()).rev().step_by(whole.len() / 16) {
                assert!(read(&whole[..place]).is_none(), "{name}, cut at {place}");
                let mut altered = whole.clone();
                altered[place] ^= 4;
                assert!(read(&altered).is_none_or(|found| found == backup), "{name}, altered at {place}");
            }
        }
    }
}
