//! Input and output for the commands that run no playbook. The path `-` is the standard stream.

use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::config::Config;
use crate::engine::Event;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::report::Plain;

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    if !is_standard(path) {
        return std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    }
    let mut content = Vec::new();
    io::stdin().read_to_end(&mut content).context("cannot read standard input")?;
    Ok(content)
}

/// Replaces a file in one step, and keeps its owner. `None` is standard output.
pub fn write(path: Option<&Path>, content: &[u8], mode: u32) -> Result<()> {
    let Some(path) = path.filter(|path| !is_standard(path) && *path != Path::new("/dev/stdout")) else {
        return match io::stdout().write_all(content).and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome.context("cannot write to standard output"),
        };
    };
    let before = path.metadata().ok();
    if before.as_ref().is_some_and(|before| !before.is_file()) {
        return std::fs::write(path, content).with_context(|| format!("cannot write {}", path.display()));
    }
    files::write_atomically(path, content, mode)?;
    if let Some(before) = before {
        // Only root can give a file away, and only root needs to.
        let _ = std::os::unix::fs::chown(path, Some(before.uid()), Some(before.gid()));
    }
    Ok(())
}

pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn warn(warnings: Vec<Error>, config: &Config) {
    let reporter = Plain::new(config);
    warnings.into_iter().for_each(|warning| reporter.report(&Event::Warning(warning.into())));
}
