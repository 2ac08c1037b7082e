//! The record of a run, from which `--resume` continues it.
//!
//! Each finished task appends its result. A resumed run starts from the top and takes those results
//! in place of running the tasks, which rebuilds every cursor, variable and pending handler.

mod codec;
mod entry;
mod format;
mod history;
mod prints;
mod rewind;
mod seal;
mod stored;

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
pub use codec::is_about_lost_value;
pub use entry::Entry;
pub use format::{Course, Line, Mark, Membership, Rewind, digest};
pub use history::{History, refusal};
pub use prints::{MISSING, Printer, Prints, of_value};
pub use stored::{Basis, StoredList, StoredRun};

use crate::error::{Context, Error, Result};
use crate::files;
use crate::secrets::{Loader, masker};
use crate::sync::lock;
use crate::warnings::warn;
use seal::Seal;

pub struct Journal {
    path: PathBuf,
    /// Locked for as long as the run lasts.
    file: Mutex<BufWriter<File>>,
    seal: Seal,
    /// The secrets that a line has named.
    named: Mutex<HashSet<Arc<str>>>,
    is_recording: AtomicBool,
    is_broken: AtomicBool,
}

impl Journal {
    /// Runs with the same `identity` (playbooks, inventory, limit and tags) share one journal.
    pub fn path_for(identity: &str) -> PathBuf {
        files::state_folder().join(format!("runs/{}.jsonl", digest(identity)))
    }

    /// Starts afresh, in place of any earlier run's journal.
    pub fn create(path: PathBuf, loader: Arc<Loader>) -> Result<Self> {
        let file = open(with_folder(&path)?, true)?;
        file.set_len(0).context("cannot clear the journal")?;
        let seal = Seal::create(with_folder(&key_path(&path))?.to_owned(), loader);
        let seal = seal.inspect_err(|_| drop(fs::remove_file(&path)))?;
        let journal = Self::new(path, file, seal);
        journal.record();
        Ok(journal)
    }

    /// Reads what an earlier run left. Nothing is added to it before [`Self::record`].
    pub fn resume(path: PathBuf, loader: Arc<Loader>) -> Result<(Self, History)> {
        if !path.exists() {
            return Err(Error::failed("there is no run to resume")
                .with_hint("a run that succeeded leaves nothing; give the same playbooks, inventory, --limit and tags as before"));
        }
        let file = open(&path, false)?;
        let mut content = fs::read(&path).context("cannot read the journal")?;
        // A kill or a full disk may have torn the last line.
        content.truncate(content.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        let seal = Seal::load(key_path(&path), loader.clone());
        let lines = parse(&content, seal.as_ref())
            .map_err(|error| error.context(format!("cannot resume from {}", path.display())))?;
        file.set_len(content.len() as u64).context("cannot mend the journal")?;
        let seal = match seal {
            Some(seal) => seal,
            None => Seal::create(with_folder(&key_path(&path))?.to_owned(), loader)?,
        };
        Ok((Self::new(path, file, seal), History::of(lines)))
    }

    fn new(path: PathBuf, file: File, seal: Seal) -> Self {
        Self {
            path,
            file: BufWriter::with_capacity(64 << 10, file).into(),
            seal,
            named: Mutex::default(),
            is_recording: false.into(),
            is_broken: false.into(),
        }
    }

    pub fn record(&self) {
        self.is_recording.store(true, Ordering::Relaxed);
        let header: Line = Line::Header { format: format::VERSION };
        self.write(|out| Ok(serde_json::to_writer(out, &header)?));
    }

    pub fn seed(&self) -> u64 {
        self.seal.seed()
    }

    pub fn append(&self, line: &Line) {
        if self.is_recording.load(Ordering::Relaxed) {
            let text = serde_json::to_string(line).ok();
            text.iter().for_each(|text| self.name_secrets_in(text));
            self.write_sealed(text);
        }
    }

    /// A resumed run does not come by the places where these were learnt.
    fn name_secrets_in(&self, text: &str) {
        let mut secrets = masker().secrets_in(text);
        secrets.retain(|secret| lock(&self.named).insert(secret.clone()));
        if !secrets.is_empty() {
            self.write_sealed(serde_json::to_string(&<Line>::Secrets(secrets)).ok());
        }
    }

    fn write_sealed(&self, text: Option<String>) {
        let sealed = text.and_then(|text| self.seal.close(text));
        // A line may be very long, so it is encoded on its way out. Base64 needs no escaping.
        self.write(|out| {
            out.write_all(br#"{"sealed":""#)?;
            let mut encoder = EncoderWriter::new(out, &BASE64_STANDARD);
            encoder.write_all(&sealed.ok_or(io::ErrorKind::InvalidData)?)?;
            encoder.finish()?.write_all(br#""}"#)
        });
    }

    /// A journal with a gap would repeat finished work, so one that cannot be written is removed.
    fn write(&self, line: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
        if self.is_broken.load(Ordering::Relaxed) {
            return;
        }
        let mut out = lock(&self.file);
        if let Err(error) = line(&mut out).and_then(|()| out.write_all(b"\n")).and_then(|()| out.flush()) {
            self.is_broken.store(true, Ordering::Relaxed);
            self.remove();
            let path = self.path.display();
            warn(Error::failed(format!("this run cannot be resumed: cannot write {path}: {error}")));
        }
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
        self.seal.remove();
    }

    /// Keeps the journal, and names what has turned out to be secret since it was written. False if there is none to keep.
    pub fn keep(&self) -> bool {
        let may_hold_secrets = self.is_recording.load(Ordering::Relaxed) && !masker().is_empty();
        let content =
            may_hold_secrets.then(|| fs::read_to_string(&self.path).ok()).flatten().unwrap_or_default();
        for line in content.lines() {
            if let Ok(Line::<StoredRun>::Sealed(sealed)) = serde_json::from_str(line) {
                self.seal.open(&sealed).iter().for_each(|text| self.name_secrets_in(text));
            }
        }
        let kept = !self.is_broken.load(Ordering::Relaxed)
            && lock(&self.file).get_ref().sync_all().and(self.seal.sync()).is_ok();
        if !kept {
            self.remove();
        }
        kept
    }
}

/// In another folder, so that a copy of the journals is of no use.
fn key_path(journal: &Path) -> PathBuf {
    let runs = journal.parent().unwrap_or(journal);
    runs.with_file_name("keys").join(journal.file_stem().unwrap_or_default())
}

fn with_folder(path: &Path) -> Result<&Path> {
    let folder = path.parent().filter(|folder| folder.is_absolute());
    let folder = folder.ok_or_else(|| Error::failed("there is no home folder"))?;
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.map(|()| path).with_context(|| format!("cannot create {}", folder.display()))
}

fn open(path: &Path, create: bool) -> Result<File> {
    let opened = File::options().append(true).create(create).mode(0o600).open(path);
    let file = opened.with_context(|| format!("cannot open {}", path.display()))?;
    // A run that ended just now may have removed or replaced the file between the opening and the lock.
    let inode = |metadata: std::io::Result<fs::Metadata>| metadata.ok().map(|metadata| metadata.ino());
    if file.try_lock().is_err() || inode(file.metadata()) != inode(path.metadata()) {
        return Err(Error::failed("the same run is in progress in another process"));
    }
    Ok(file)
}

fn parse(content: &[u8], seal: Option<&Seal>) -> Result<Vec<Line<StoredRun>>> {
    let mut lines: Vec<Line<StoredRun>> = Vec::new();
    let mut latest_facts = HashMap::new();
    for (number, text) in (1..).zip(content.split_inclusive(|byte| *byte == b'\n')) {
        let damaged =
            || Error::failed(format!("line {number} is damaged")).with_hint("run again without --resume");
        lines.push(match serde_json::from_slice(text).map_err(|_| damaged())? {
            Line::Header { format } if format > format::VERSION => {
                return Err(Error::failed(format!("it has format {format}, from a later rplay"))
                    .with_hint("upgrade rplay"));
            }
            header @ Line::Header { .. } => header,
            _ if number == 1 => return Err(damaged()),
            Line::Sealed(sealed) => {
                let seal = seal.ok_or_else(|| {
                    Error::failed("its key is gone").with_hint("run again without --resume")
                })?;
                let text = seal.open(&sealed).ok_or_else(|| {
                    Error::failed(format!(
                        "line {number} is sealed with a Vault password that was not given, or is damaged"
                    ))
                    .with_hint("give the Vault password of that run, or run again without --resume")
                })?;
                serde_json::from_str(&text).map_err(|_| damaged())?
            }
            line => line,
        });
        if let Some(Line::Item { lane, run, .. }) = lines.last_mut() {
            run.unabridge(latest_facts.entry(lane.clone()).or_default());
        }
    }
    Ok(lines)
}
