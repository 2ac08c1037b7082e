//! What the modules that edit a text file have in common.

use super::managed::{FilePlan, ManagedFile};
use crate::error::Result;
use crate::files::encoding::{self, Encoding};
use crate::modules::{Call, Decision, Outcome};
use crate::python::regex::{self, Flags, Regex};
use crate::value::{Value, map};

/// The failure for a path that cannot be edited. Playbooks test for its `rc`.
pub fn refusal(file: &ManagedFile, may_be_missing: bool, noun: &str) -> Option<Decision<FilePlan>> {
    let (rc, message) = match (file.is_directory(), file.exists() || may_be_missing) {
        (true, _) => (256, format!("Path {} is a directory !", file.path)),
        (_, false) => (257, format!("{noun} {} does not exist !", file.path)),
        _ => return None,
    };
    Some(Decision::keep(Outcome::failure(message).with("rc", rc)))
}

/// [`ManagedFile::decide`] with the `msg` and `diff` of `lineinfile` and `blockinfile`.
pub fn decide(file: ManagedFile, bytes: Option<Vec<u8>>, edit: &str) -> Decision<FilePlan> {
    let content = file.content_diff(bytes.as_deref().unwrap_or(file.bytes())).field();
    let header = format!("{} (file attributes)", file.path);
    let is_never_made = file.check_mode && !file.exists();
    let mut decision = report(file.decide(bytes), edit);
    let mut attributes = map! { "before_header" => &header, "after_header" => &header };
    if let Some(change) = decision.plan.as_ref().map(|plan| &plan.change).filter(|change| !change.is_empty())
    {
        attributes.extend(map! { "before" => change.before.clone(), "after" => change.after.clone() });
    }
    let diff = if is_never_made { content } else { Value::from(vec![content, attributes.into()]) };
    decision.outcome.set("diff", diff);
    decision
}

/// Sets `msg` to `edit`, the account of a change of content, and adds any change of attributes.
pub fn report(mut decision: Decision<FilePlan>, edit: &str) -> Decision<FilePlan> {
    let plan = decision.plan.as_ref();
    let parts = [
        plan.is_some_and(FilePlan::changes_content).then_some(edit),
        plan.is_some_and(|plan| !plan.change.is_empty())
            .then_some("ownership, perms or SE linux context changed"),
    ];
    decision.outcome.set("msg", parts.into_iter().flatten().collect::<Vec<_>>().join(" and "));
    decision
}

pub async fn apply(plan: FilePlan, call: &Call, outcome: &mut Outcome, backup_field: &str) -> Result<()> {
    if let Some(backup) = plan.apply(call).await?.backup {
        outcome.set(backup_field, backup);
    }
    Ok(())
}

/// How a line editor reads a file, and the arguments that are compared with it.
#[derive(Clone, Copy)]
pub enum Reading {
    /// Each byte is a character, and only ASCII has letters, digits and spaces.
    Bytes,
    Text(Encoding),
}

impl Reading {
    pub fn of(encoding: Option<&str>) -> Result<Self> {
        encoding.map_or(Ok(Self::Bytes), |name| Encoding::named(name).map(Self::Text))
    }

    pub fn decode(self, bytes: &[u8]) -> Result<String> {
        match self {
            Self::Bytes => Ok(widen(bytes)),
            Self::Text(encoding) => encoding.decode(bytes),
        }
    }

    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        match self {
            Self::Bytes => Ok(text.chars().map(|character| character as u8).collect()),
            Self::Text(encoding) => encoding.encode(text),
        }
    }

    pub fn argument(self, text: &str) -> String {
        match self {
            Self::Bytes => widen(&encoding::to_bytes(text)),
            Self::Text(_) => text.to_owned(),
        }
    }

    pub fn pattern(self, pattern: &str) -> Result<Regex> {
        let as_written = || regex::compile(pattern, Flags::default());
        match self {
            // A complaint should quote the pattern as the user wrote it.
            Self::Bytes => regex::compile(&format!("(?a){}", self.argument(pattern)), Flags::default())
                .map_err(|error| as_written().err().unwrap_or(error)),
            Self::Text(_) => as_written(),
        }
    }
}

fn widen(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

/// Text as Python reads it from a file, with every line ending in `\n`.
pub fn with_unix_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The lines of a text, each with its line ending.
pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// The numbers of the lines in which `pattern` occurs.
pub fn matching(lines: &[&str], pattern: &Regex) -> Result<Vec<usize>> {
    let mut numbers = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        if pattern.is_match(line)? {
            numbers.push(number);
        }
    }
    Ok(numbers)
}

pub fn with_newline(line: &str) -> String {
    format!("{}\n", line.strip_suffix('\n').unwrap_or(line))
}
