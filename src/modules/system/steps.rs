//! Changes to a host as data, so that a module can decide on them without making them.

use super::tools::{tool, with_system_path};
use crate::error::Result;
use crate::files::encoding;
use crate::modules::{Call, Decision, Outcome, choices};
use crate::target::{Command, Links, Output, WriteOptions};

choices! { pub enum Presence { Present = "present", Absent = "absent" } }

pub enum Step {
    /// A command that must succeed.
    Run(Command),
    Write {
        path: String,
        content: Vec<u8>,
        options: WriteOptions,
    },
    MakeFolders(String),
    Link {
        path: String,
        to: String,
    },
    SetMode {
        path: String,
        mode: u32,
    },
    /// Never follows a link: the path may be in a folder that another user controls.
    SetOwner {
        path: String,
        uid: u32,
        gid: u32,
    },
    Remove(String),
}

impl Step {
    pub fn run(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Run(tool(argv))
    }

    /// Writes a system file, through any link. Without a `mode` the file keeps its own.
    pub fn write(path: &str, text: &str, mode: Option<u32>) -> Self {
        Self::write_with(path, text, WriteOptions { mode, links: Links::Follow, ..WriteOptions::default() })
    }

    pub fn write_with(path: &str, text: &str, options: WriteOptions) -> Self {
        Self::Write { path: path.to_owned(), content: encoding::to_bytes(text), options }
    }
}

/// The files that the steps write or remove, for [`Resource::edited_files`](crate::modules::Resource::edited_files).
pub fn edited_files(steps: &[Step]) -> Vec<String> {
    let edited = |step: &Step| match step {
        Step::Write { path, .. } | Step::Remove(path) => Some(path.clone()),
        _ => None,
    };
    steps.iter().filter_map(edited).collect()
}

/// A change if there are any steps.
pub fn decision(steps: Vec<Step>, outcome: Outcome) -> Decision<Vec<Step>> {
    if steps.is_empty() { Decision::keep(outcome) } else { Decision::change(steps, outcome) }
}

/// Takes the steps in order, and stops at the first that fails. Gives all that the commands printed.
pub async fn carry_out(steps: Vec<Step>, call: &Call) -> Result<Output> {
    let target = &call.target;
    let mut printed = Output::default();
    for step in steps {
        match step {
            Step::Run(command) => {
                let program = command.argv().first().cloned().unwrap_or_default();
                let output = target.run(with_system_path(target, command).await?).await?;
                let output = output.require_success(&program)?;
                printed.stdout.extend(output.stdout);
                printed.stderr.extend(output.stderr);
            }
            Step::Write { path, content, options } => target.write(&path, content, &options).await?,
            Step::MakeFolders(path) => target.mkdir_all(&path).await?,
            Step::Link { path, to } => target.symlink(&path, &to).await?,
            Step::SetMode { path, mode } => target.chmod(&path, mode).await?,
            Step::SetOwner { path, uid, gid } => {
                target.chown(&path, Some(&uid.to_string()), Some(&gid.to_string()), Links::Keep).await?;
            }
            Step::Remove(path) => target.remove(&path).await?,
        }
    }
    Ok(printed)
}

/// One line for each step.
#[cfg(test)]
pub fn describe(decision: Decision<Vec<Step>>) -> Vec<String> {
    let line = |step| match step {
        Step::Run(command) => command.argv().join(" "),
        Step::Write { path, content, .. } => format!("write {path}: {}", String::from_utf8_lossy(&content)),
        Step::MakeFolders(path) => format!("mkdir {path}"),
        Step::Link { path, to } => format!("link {path} to {to}"),
        Step::SetMode { path, mode } => format!("chmod {mode:o} {path}"),
        Step::SetOwner { path, uid, gid } => format!("chown {uid}:{gid} {path}"),
        Step::Remove(path) => format!("remove {path}"),
    };
    decision.plan.into_iter().flatten().map(line).collect()
}
