//! `blockinfile`

use super::editing::{self, splice, with_newline};
use super::managed::{FileOptions, FilePlan, ManagedFile};
use super::paths::HostPath;
use crate::error::{Error, Result};
use crate::modules::arguments::at_most_one;
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments, choices};
use crate::python::regex::{self, Flags};

pub const MODULE: Module = Module::resource::<BlockInFile>(
    "ansible.builtin.blockinfile",
    "Add, update or remove a block of lines between two markers.",
    Place::Host,
)
.rehearsable();

choices! { enum State { Present = "present", Absent = "absent" } }

arguments! {
    struct BlockInFile {
        /// The file to edit.
        path: HostPath = aliases(&["dest", "destfile", "name"]),
        /// Whether the block should be there.
        state: State = default("present"),
        /// The text between the markers. An empty one removes the block.
        block: String = default("").aliases(&["content"]),
        /// The marker line, in which `{mark}` stands for `marker_begin` or `marker_end`.
        marker: String = default("# {mark} ANSIBLE MANAGED BLOCK"),
        /// The word in the first marker.
        marker_begin: String = default("BEGIN"),
        /// The word in the second marker.
        marker_end: String = default("END"),
        /// A new block goes after the last line in which this expression occurs, or at `EOF`, the default.
        insertafter: Option<String>,
        /// A new block goes before the last line in which this expression occurs, or at `BOF`.
        insertbefore: Option<String>,
        /// Keep an empty line before the block.
        prepend_newline: bool = default("false"),
        /// Keep an empty line after the block.
        append_newline: bool = default("false"),
        /// Create the file, and the folders above it, if it is missing.
        create: bool = default("false"),
        options: FileOptions,
    }
}

impl Resource for BlockInFile {
    type Observed = ManagedFile;
    type Plan = FilePlan;

    async fn observe(&self, context: &Context) -> Result<ManagedFile> {
        at_most_one(&[
            ("insertbefore", self.insertbefore.is_some()),
            ("insertafter", self.insertafter.is_some()),
        ])?;
        ManagedFile::read(context, &self.path.expand(context).await?, &self.options).await
    }

    fn decide(&self, file: ManagedFile) -> Result<Decision<FilePlan>> {
        if let Some(refusal) = editing::refusal(&file, self.create, "Path") {
            return Ok(refusal);
        }
        let account = match (file.exists(), self.state) {
            (false, State::Absent) => {
                return Ok(Decision::keep(
                    Outcome::ok().with("msg", format!("File {} not present", file.path)),
                ));
            }
            (false, State::Present) => "File created",
            (true, State::Present) if !self.block.is_empty() => "Block inserted",
            (true, _) => "Block removed",
        };
        let text = self.edit(&file.text())?;
        Ok(editing::report(file.decide(Some(text)), account))
    }

    async fn apply(&self, plan: FilePlan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        editing::apply(plan, call, outcome, "backup_file").await
    }
}

impl BlockInFile {
    fn edit(&self, text: &str) -> Result<String> {
        let lines = editing::lines(text);
        let [begin, end] =
            [&self.marker_begin, &self.marker_end].map(|word| self.marker.replace("{mark}", word));
        if begin.contains('\n') || end.contains('\n') {
            return Err(Error::failed("a marker must be one line, or the block could never be found again"));
        }
        let last = |marker: &str| lines.iter().rposition(|line| line.trim_end_matches('\n') == marker);
        let (before, after) = match last(&begin).zip(last(&end)) {
            Some((one, other)) => (&lines[..one.min(other)], &lines[one.max(other) + 1..]),
            None => lines.split_at(self.place(text, &lines)?),
        };
        if self.state == State::Absent {
            return Ok(splice(before, "", after));
        }
        let gap = |wanted: bool, neighbour: Option<&&str>| {
            if wanted && neighbour.is_some_and(|line| *line != "\n") { "\n" } else { "" }
        };
        let block = match self.block.as_str() {
            "" => String::new(),
            block => format!("{begin}\n{}{end}\n", with_newline(block)),
        };
        let (above, below) =
            (gap(self.prepend_newline, before.last()), gap(self.append_newline, after.first()));
        Ok(splice(before, &format!("{above}{block}{below}"), after))
    }

    /// The number of lines above a new block.
    fn place(&self, text: &str, lines: &[&str]) -> Result<usize> {
        let (pattern, below) = match (self.insertbefore.as_deref(), self.insertafter.as_deref()) {
            (Some("BOF"), _) => return Ok(0),
            (Some(pattern), _) => (pattern, false),
            (None, None | Some("EOF")) => return Ok(lines.len()),
            (None, Some(pattern)) => (pattern, true),
        };
        let expression = regex::compile(pattern, Flags::default())?;
        let anchor = if spans_lines(pattern) {
            let edge = expression
                .search(text)?
                .map(|found| if below { found.range().end } else { found.range().start });
            edge.map(|offset| text[..offset].matches('\n').count())
        } else {
            editing::matching(lines, &expression)?.pop()
        };
        Ok(anchor.map_or(lines.len(), |number| lines.len().min(number + usize::from(below))))
    }
}

/// A pattern that starts with the flag `(?m)` is searched for in the whole text.
fn spans_lines(pattern: &str) -> bool {
    let flags = pattern.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    flags.is_some_and(|(flags, _)| flags.contains('m') && flags.chars().all(|flag| flag.is_ascii_lowercase()))
}
