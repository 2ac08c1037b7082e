//! The one error type: what failed, where in the user's files, and what to try.

mod position;
mod suggestion;

use std::fmt;

pub use position::{Position, Source};
pub use suggestion::did_you_mean;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Decides how the engine treats an error, and the exit code when it ends the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Failed,
    /// A template needed a variable that has no value.
    Undefined,
    /// The host could not be reached, or the connection to it broke.
    Unreachable,
    /// One of the user's files is malformed.
    Parse,
    /// The command line or the configuration is wrong.
    Usage,
}

#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    position: Option<Position>,
    notes: Vec<Note>,
    hint: Option<String>,
    os_kind: Option<std::io::ErrorKind>,
}

/// A step on the way to an error, such as the include that led to the file.
#[derive(Clone, Debug)]
pub struct Note {
    pub text: String,
    pub position: Option<Position>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            position: None,
            notes: Vec::new(),
            hint: None,
            os_kind: None,
        }))
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub fn undefined(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Undefined, message)
    }

    pub fn unreachable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unreachable, message)
    }

    pub fn parse(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Parse, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// Sets where the fault is. The innermost position wins, so callers may always add theirs.
    pub fn at<'a>(mut self, position: impl Into<Option<&'a Position>>) -> Self {
        if self.0.position.is_none() {
            self.0.position = position.into().cloned();
        }
        self
    }

    /// Says what to try. The innermost hint wins; `None` adds none.
    pub fn with_hint<S: Into<String>>(mut self, hint: impl IntoHint<S>) -> Self {
        if self.0.hint.is_none() {
            self.0.hint = hint.into_hint().map(Into::into);
        }
        self
    }

    pub fn reword_hint(mut self, reword: impl FnOnce(String) -> String) -> Self {
        self.0.hint = self.0.hint.take().map(reword);
        self
    }

    pub fn with_note<'a>(
        mut self,
        text: impl Into<String>,
        position: impl Into<Option<&'a Position>>,
    ) -> Self {
        self.0.notes.push(Note { text: text.into(), position: position.into().cloned() });
        self
    }

    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub fn with_os_kind(mut self, kind: std::io::ErrorKind) -> Self {
        self.0.os_kind = Some(kind);
        self
    }

    /// Why a host's operating system refused, when that is the cause.
    pub fn os_kind(&self) -> Option<std::io::ErrorKind> {
        self.0.os_kind
    }

    /// Puts what was being attempted in front of the message.
    pub fn context(mut self, attempt: impl fmt::Display) -> Self {
        self.0.message = format!("{attempt}: {}", self.0.message);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn position(&self) -> Option<&Position> {
        self.0.position.as_ref()
    }

    pub fn notes(&self) -> &[Note] {
        &self.0.notes
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}

/// Lets `with_hint` take text or an optional suggestion.
pub trait IntoHint<S> {
    fn into_hint(self) -> Option<S>;
}

impl IntoHint<String> for String {
    fn into_hint(self) -> Option<String> {
        Some(self)
    }
}

impl<'a> IntoHint<&'a str> for &'a str {
    fn into_hint(self) -> Option<&'a str> {
        Some(self)
    }
}

impl<S> IntoHint<S> for Option<S> {
    fn into_hint(self) -> Option<S> {
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

/// Turns any failure into an [`Error`] that says what was being attempted.
pub trait Context<T> {
    fn context(self, attempt: impl fmt::Display) -> Result<T>;
    fn with_context<D: fmt::Display>(self, attempt: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: std::error::Error + 'static> Context<T> for Result<T, E> {
    fn context(self, attempt: impl fmt::Display) -> Result<T> {
        self.with_context(|| attempt)
    }

    fn with_context<D: fmt::Display>(self, attempt: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|cause| adopt(&cause).context(attempt()))
    }
}

/// Keeps our own errors whole; flattens a foreign one, whose real reason is often deep in its sources.
fn adopt(error: &(dyn std::error::Error + 'static)) -> Error {
    if let Some(ours) = error.downcast_ref::<Error>() {
        return ours.clone();
    }
    let mut message = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let text = cause.to_string();
        if !message.contains(&text) {
            message = format!("{message}: {text}");
        }
    }
    Error::failed(message)
}
