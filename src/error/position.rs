//! Places in the user's files.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A file, or an argument, that rplay read.
#[derive(Debug)]
pub struct Source {
    path: PathBuf,
    /// Absent for decrypted files, whose lines must never be shown.
    text: Option<String>,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: Some(text.into()) })
    }

    /// A source that errors may name but not quote.
    pub fn secret(path: impl Into<PathBuf>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: None })
    }
}

/// Lines and columns count from 1.
#[derive(Clone)]
pub struct Position {
    pub source: Arc<Source>,
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub fn new(source: &Arc<Source>, line: u32, column: u32) -> Self {
        Self { source: source.clone(), line, column }
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// The file, from the working folder if it is within it, and the line.
    pub fn brief(&self) -> String {
        let within = std::env::current_dir().ok().and_then(|folder| self.path().strip_prefix(folder).ok());
        format!("{}:{}", within.unwrap_or(self.path()).display(), self.line)
    }

    pub fn source_line(&self) -> Option<&str> {
        self.source.text.as_deref()?.lines().nth((self.line as usize).checked_sub(1)?)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.path().display(), self.line, self.column)
    }
}

impl fmt::Debug for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
