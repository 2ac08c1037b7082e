//! What the modules that edit a text file have in common.

use super::managed::{FilePlan, ManagedFile};
use crate::error::Result;
use crate::modules::{Call, Decision, Outcome};
use crate::python::regex::Regex;

/// The failure for a path that cannot be edited. Playbooks test for its `rc`.
pub fn refusal(file: &ManagedFile, may_be_missing: bool, noun: &str) -> Option<Decision<FilePlan>> {
    let (rc, message) = match (file.is_directory(), file.exists() || may_be_missing) {
        (true, _) => (256, format!("Path {} is a directory !", file.path)),
        (_, false) => (257, format!("{noun} {} does not exist !", file.path)),
        _ => return None,
    };
    Some(Decision::keep(Outcome::failure(message).with("rc", rc)))
}

/// Sets `msg` to `edit`, the account of a change of content, and adds any change of attributes.
pub fn report(mut decision: Decision<FilePlan>, edit: &str) -> Decision<FilePlan> {
    let plan = decision.plan.as_ref();
    let parts = [
        plan.is_some_and(FilePlan::changes_content).then_some(edit),
        plan.is_some_and(FilePlan::changes_attributes)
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

/// Joins three runs of lines. The first is given a final newline if it lacks one.
pub fn splice(before: &[&str], middle: &str, after: &[&str]) -> String {
    let mut text = before.concat();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text + middle + &after.concat()
}

pub fn with_newline(line: &str) -> String {
    format!("{}\n", line.strip_suffix('\n').unwrap_or(line))
}
