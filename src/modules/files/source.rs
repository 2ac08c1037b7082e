//! Content for a file on a host, known by its checksum so that a large one need not be held or sent.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use futures_util::try_join;

use crate::error::{Context as _, Error, Result};
use crate::gate::rehearsal;
use crate::modules::Context;
use crate::secrets::vault;
use crate::target::{Algorithm, Content, EarlyReads, Links};

/// A smaller file is hashed sooner than another thread could be asked to.
const START_BYTES: usize = 32 << 10;

#[derive(Clone)]
pub struct Source {
    pub content: Content,
    /// SHA-1, as results report it.
    pub checksum: String,
    pub size: u64,
    /// Where it came from, for a diff's header.
    pub origin: Option<String>,
}

impl Source {
    pub fn bytes(bytes: Vec<u8>) -> Self {
        let (checksum, size) = (Algorithm::Sha1.digest(&bytes), bytes.len() as u64);
        Self { content: Content::Bytes(bytes), checksum, size, origin: None }
    }

    /// A file on the controller. With `decrypt`, a Vault file stands for its clear text.
    pub async fn local(context: &Context, path: &Path, decrypt: bool) -> Result<Self> {
        let attempt = || format!("cannot read {}", path.display());
        let origin = Some(path.display().to_string());
        let metadata = fs::metadata(path).with_context(attempt)?;
        if !metadata.is_file() {
            return Err(Error::failed(format!("{} is not a regular file", path.display())));
        }
        let mut start = Vec::with_capacity(START_BYTES);
        File::open(path)
            .and_then(|file| file.take(START_BYTES as u64).read_to_end(&mut start))
            .with_context(attempt)?;
        if decrypt && vault::is_encrypted(&start) {
            return Ok(Self { origin, ..Self::bytes(context.services.loader.bytes(path)?) });
        }
        if metadata.len() > EarlyReads::MAX_FILE_BYTES {
            rehearsal::forbid_early()?;
        }
        let checksum = match start.len() {
            START_BYTES => digest_local(path.to_owned(), Algorithm::Sha1).await?,
            _ => Algorithm::Sha1.digest(&start),
        };
        Ok(Self { content: Content::LocalFile(path.to_owned()), checksum, size: metadata.len(), origin })
    }

    /// Another file on the host.
    pub fn on_host(path: &str, checksum: String, size: u64) -> Self {
        Self { content: Content::HostFile(path.to_owned()), checksum, size, origin: Some(path.to_owned()) }
    }

    /// A download, wherever it waits.
    pub async fn of(context: &Context, content: Content) -> Result<Self> {
        let path = match content {
            Content::Bytes(bytes) => return Ok(Self::bytes(bytes)),
            Content::LocalFile(path) => return Self::local(context, &path, false).await,
            Content::HostFile(path) => path,
        };
        let host = &context.observer;
        let (stat, checksum) = try_join!(host.stat(&path, Links::Follow), host.hash(&path, Algorithm::Sha1))?;
        let (stat, checksum) =
            stat.zip(checksum).ok_or_else(|| Error::failed(format!("{path} has vanished")))?;
        Ok(Self::on_host(&path, checksum, stat.size))
    }

    pub fn is_on_host(&self) -> bool {
        matches!(self.content, Content::HostFile(_))
    }

    pub async fn read(&self, context: &Context) -> Result<Vec<u8>> {
        match &self.content {
            Content::Bytes(bytes) => Ok(bytes.clone()),
            Content::LocalFile(path) => {
                fs::read(path).with_context(|| format!("cannot read {}", path.display()))
            }
            Content::HostFile(path) => context
                .observer
                .read(path)
                .await?
                .ok_or_else(|| Error::failed(format!("{path} has vanished"))),
        }
    }

    pub async fn digest(&self, context: &Context, algorithm: Algorithm) -> Result<Option<String>> {
        match &self.content {
            _ if algorithm == Algorithm::Sha1 => Ok(Some(self.checksum.clone())),
            Content::Bytes(bytes) => Ok(Some(algorithm.digest(bytes))),
            Content::LocalFile(path) => digest_local(path.clone(), algorithm).await.map(Some),
            Content::HostFile(path) => context.observer.hash(path, algorithm).await,
        }
    }
}

pub async fn digest_local(path: PathBuf, algorithm: Algorithm) -> Result<String> {
    let digest = move || {
        let read = File::open(&path).and_then(|file| algorithm.digest_reader(file));
        read.with_context(|| format!("cannot read {}", path.display()))
    };
    tokio::task::spawn_blocking(digest).await.context("cannot compute a checksum")?
}

/// The permission bits of a file on the controller.
pub fn local_bits(path: &Path) -> Result<u32> {
    let metadata = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(metadata.permissions().mode() & 0o7777)
}
