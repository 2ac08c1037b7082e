//! `blockinfile`

use super::editing::{self, Reading, with_newline};
use super::managed::{AtLink, FileOptions, FilePlan, ManagedFile};
use super::paths::HostPath;
use crate::error::{Error, Result};
use crate::files::encoding;
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments, choices};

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
        insertbefore: Option<String> = excludes(&["insertafter"]),
        /// Keep an empty line before the block.
        prepend_newline: bool = default("false"),
        /// Keep an empty line after the block.
        append_newline: bool = default("false"),
        /// Create the file, and the folders above it, if it is missing.
        create: bool = default("false"),
        /// The file's encoding, such as `latin-1`. Without it, expressions match bytes.
        encoding: Option<String>,
        options: FileOptions,
    }
}

impl Resource for BlockInFile {
    type Observed = ManagedFile;
    type Plan = FilePlan;

    async fn observe(&self, context: &Context) -> Result<ManagedFile> {
        let path = self.path.expand(context).await?;
        ManagedFile::read(context, &path, AtLink::FollowForContent, &self.options).await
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
        let reading = self.reading()?;
        let text = reading.decode(file.bytes())?;
        let anchor = self.insertbefore.as_ref().or(self.insertafter.as_ref());
        if !file.exists() && anchor.is_some_and(|pattern| spans_lines(pattern)) {
            return Err(Error::failed("a pattern with (?m) cannot place a block in a file that is missing")
                .with_hint("create the file first, or leave out (?m)"));
        }
        let edited = Some(self.edit(&text)?).filter(|edited| *edited != text || !file.exists());
        Ok(editing::decide(file, edited.map(|text| reading.encode(&text)).transpose()?, account))
    }

    fn edited_files(&self, plan: &FilePlan) -> Vec<String> {
        plan.edited_files()
    }

    async fn apply(&self, plan: FilePlan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        editing::apply(plan, call, outcome, "backup_file").await
    }
}

impl BlockInFile {
    fn reading(&self) -> Result<Reading> {
        Reading::of(self.encoding.as_deref())
    }

    fn edit(&self, text: &str) -> Result<String> {
        let lines = lines(text);
        let (begin, end) = (self.marker_line(&self.marker_begin)?, self.marker_line(&self.marker_end)?);
        let last = |marker: &str| lines.iter().rposition(|line| *line == marker);
        let place = self.place(text, &lines)?;
        let (before, after) = match last(&begin).zip(last(&end)) {
            Some((one, other)) => (&lines[..one.min(other)], &lines[one.max(other) + 1..]),
            None => lines.split_at_checked(place).ok_or_else(|| {
                Error::failed("the pattern's match takes in the end of the file, so no line follows to place the block by")
                    .with_hint("leave the last newline out of the pattern")
            })?,
        };
        let splice = |middle: &str| {
            let above = if before.is_empty() { String::new() } else { with_newline(&before.concat()) };
            above + middle + &after.concat()
        };
        if self.state == State::Absent {
            return Ok(splice(""));
        }
        let gap = |wanted: bool, neighbour: Option<&&str>| {
            if wanted && neighbour.is_some_and(|line| *line != "\n") { "\n" } else { "" }
        };
        let block = match self.block.as_str() {
            "" => String::new(),
            block => format!("{begin}{}{end}", with_newline(&self.reading()?.argument(block))),
        };
        let (above, below) =
            (gap(self.prepend_newline, before.last()), gap(self.append_newline, after.first()));
        Ok(splice(&format!("{above}{block}{below}")))
    }

    /// As in Ansible, `word` is a replacement, in which backslash escapes count.
    fn marker_line(&self, word: &str) -> Result<String> {
        let reading = self.reading()?;
        let (marker, _) = reading.pattern("{mark}")?.substitute(
            &reading.argument(&self.marker),
            &reading.argument(word),
            0,
        )?;
        if marker.contains(['\n', '\r']) {
            return Err(Error::failed("a marker must be one line, or the block could never be found again"));
        }
        Ok(marker + "\n")
    }

    /// The number of lines above a new block.
    fn place(&self, text: &str, lines: &[&str]) -> Result<usize> {
        let (pattern, below) = match (self.insertbefore.as_deref(), self.insertafter.as_deref()) {
            (Some("BOF"), _) => return Ok(0),
            (Some(pattern), _) => (pattern, false),
            (None, None | Some("EOF")) => return Ok(lines.len()),
            (None, Some(pattern)) => (pattern, true),
        };
        let reading = self.reading()?;
        let expression = reading.pattern(pattern)?;
        let anchor = if spans_lines(pattern) {
            let edge = expression
                .search(text)?
                .map(|found| if below { found.range().end } else { found.range().start });
            // Ansible measures the match in bytes, and then counts that many characters.
            let decoded = match reading {
                Reading::Bytes => encoding::to_text(&reading.encode(text)?),
                Reading::Text(_) => text.to_owned(),
            };
            let edge = edge.map(|offset| text[..offset].chars().count());
            edge.map(|length| decoded.chars().take(length).filter(|character| *character == '\n').count())
        } else {
            editing::matching(lines, &expression)?.pop()
        };
        Ok(anchor.map_or(lines.len(), |number| number + usize::from(below)))
    }
}

/// The lines of a text with their endings, of which a lone carriage return is one.
fn lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    for mut line in editing::lines(text) {
        while let Some(end) = line.find('\r').filter(|end| &line[*end..] != "\r\n") {
            lines.push(&line[..=end]);
            line = &line[end + 1..];
        }
        lines.extend(Some(line).filter(|rest| !rest.is_empty()));
    }
    lines
}

/// A pattern that starts with the flag `(?m)` is searched for in the whole text.
fn spans_lines(pattern: &str) -> bool {
    let flags = pattern.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    flags.is_some_and(|(flags, _)| flags.contains('m') && flags.chars().all(|flag| flag.is_ascii_lowercase()))
}
