//! Strings that remember where they came from.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::Value;
use crate::error::Position;

/// A shared string. Without a mark it is data, and is never templated.
#[derive(Clone, Default)]
pub struct Text {
    content: Arc<str>,
    mark: Option<Arc<Mark>>,
}

#[derive(Debug)]
pub enum Mark {
    /// Read from the user's own files or arguments, so it may be templated or evaluated.
    Trusted(Option<Position>),
    /// Opened from this Vault ciphertext.
    Decrypted(Text),
    /// Jinja's `Markup`, which is not escaped again. It lasts only while a template runs.
    Markup,
    /// It stands in for the list of its lines.
    Lines(OnceLock<Value>),
}

impl Text {
    /// Only for text that the user wrote: anything from a host must stay data.
    pub fn trusted(content: impl Into<Arc<str>>, position: Option<Position>) -> Self {
        Self::marked(content, Mark::Trusted(position))
    }

    pub fn marked(content: impl Into<Arc<str>>, mark: Mark) -> Self {
        Self { content: content.into(), mark: Some(Arc::new(mark)) }
    }

    /// Other content with this text's mark, for a piece cut from it.
    pub fn derive(&self, content: impl Into<Arc<str>>) -> Self {
        Self { content: content.into(), mark: self.mark.clone() }
    }

    pub(super) fn with_mark(&self, mark: Mark) -> Self {
        Self { content: self.content.clone(), mark: Some(Arc::new(mark)) }
    }

    /// Whether both are unmarked, or have one and the same mark.
    pub(super) fn has_mark_of(&self, other: &Self) -> bool {
        self.mark.as_ref().map(Arc::as_ptr) == other.mark.as_ref().map(Arc::as_ptr)
    }

    /// The same content as plain data.
    pub fn unmarked(&self) -> Self {
        Self { content: self.content.clone(), mark: None }
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    pub fn mark(&self) -> Option<&Mark> {
        self.mark.as_deref()
    }

    pub fn is_trusted(&self) -> bool {
        matches!(self.mark(), Some(Mark::Trusted(_)))
    }

    pub fn position(&self) -> Option<&Position> {
        match self.mark()? {
            Mark::Trusted(position) => position.as_ref(),
            Mark::Decrypted(_) | Mark::Markup | Mark::Lines(_) => None,
        }
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.content
    }
}

impl From<&str> for Text {
    fn from(content: &str) -> Self {
        Self { content: content.into(), mark: None }
    }
}

impl From<String> for Text {
    fn from(content: String) -> Self {
        Self { content: content.into(), mark: None }
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.content, &other.content) || self.content == other.content
    }
}

impl Eq for Text {}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.content)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.content, formatter)
    }
}
