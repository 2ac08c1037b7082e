//! `lineinfile`

use super::editing::{self, Reading, with_newline};
use super::managed::{AtLink, FileOptions, FilePlan, ManagedFile};
use super::paths::HostPath;
use crate::error::{Error, Result};
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments, choices};

pub const MODULE: Module = Module::resource::<LineInFile>(
    "ansible.builtin.lineinfile",
    "Add, replace or remove one line of a file.",
    Place::Host,
)
.rehearsable();

choices! { enum State { Present = "present", Absent = "absent" } }

arguments! {
    struct LineInFile {
        /// The file to edit.
        path: HostPath = aliases(&["dest", "destfile", "name"]),
        /// Whether the line should be there. `absent` removes every line that matches.
        state: State = default("present"),
        /// The line.
        line: Option<String> = aliases(&["value"]),
        /// A regular expression. The last line in which it occurs is replaced.
        regexp: Option<String> = aliases(&["regex"]),
        /// Like `regexp`, but plain text.
        search_string: Option<String> = excludes(&["regexp", "backrefs"]),
        /// Fill in `\1` and `\g<name>` from `regexp`, and add no line if it occurs nowhere.
        backrefs: bool = default("false"),
        /// A new line goes after the last line in which this expression occurs, or at `EOF`, the default.
        insertafter: Option<String>,
        /// A new line goes before the last line in which this expression occurs, or at `BOF`.
        insertbefore: Option<String> = excludes(&["insertafter"]),
        /// Use the first line that matches, not the last.
        firstmatch: bool = default("false"),
        /// Create the file, and the folders above it, if it is missing.
        create: bool = default("false"),
        /// The file's encoding, such as `latin-1`. Without it, expressions match bytes.
        encoding: Option<String>,
        options: FileOptions,
    }
}

impl Resource for LineInFile {
    type Observed = ManagedFile;
    type Plan = FilePlan;

    async fn observe(&self, context: &Context) -> Result<ManagedFile> {
        let path = self.path.expand(context).await?;
        ManagedFile::read(context, &path, AtLink::FollowForContent, &self.options).await
    }

    fn decide(&self, file: ManagedFile) -> Result<Decision<FilePlan>> {
        if let Some(refusal) =
            editing::refusal(&file, self.create || self.state == State::Absent, "Destination")
        {
            return Ok(refusal);
        }
        let reading = self.reading()?;
        let text = match reading {
            Reading::Bytes => reading.decode(file.bytes())?,
            Reading::Text(_) => editing::with_unix_newlines(&reading.decode(file.bytes())?),
        };
        let mut decision = match self.state {
            State::Present => {
                let edit = self.put(&editing::lines(&text))?.filter(|(edited, _)| *edited != text);
                let (text, account) = edit.unzip();
                editing::decide(
                    file,
                    text.map(|text| reading.encode(&text)).transpose()?,
                    account.unwrap_or_default(),
                )
            }
            State::Absent if !file.exists() => {
                self.going(&[])?;
                return Ok(Decision::keep(Outcome::ok().with("msg", "file not present")));
            }
            State::Absent => {
                let lines = editing::lines(&text);
                let going = self.going(&lines)?;
                let kept = (0..lines.len()).filter(|number| going.binary_search(number).is_err());
                let (text, found) = (kept.map(|number| lines[number]).collect::<String>(), going.len());
                let bytes = (found > 0).then(|| reading.encode(&text)).transpose()?;
                let mut decision = editing::decide(file, bytes, &format!("{found} line(s) removed"));
                decision.outcome.set("found", found);
                decision
            }
        };
        decision.outcome.set("backup", "");
        if self.regexp.as_deref().or(self.search_string.as_deref()) == Some("") {
            decision
                .outcome
                .warnings
                .push("an empty pattern matches every line; write '^' if that is meant".into());
        }
        Ok(decision)
    }

    fn edited_files(&self, plan: &FilePlan) -> Vec<String> {
        plan.edited_files()
    }

    async fn apply(&self, plan: FilePlan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        editing::apply(plan, call, outcome, "backup").await
    }
}

fn bare(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

fn numbers_where(lines: &[&str], holds: impl Fn(&str) -> bool) -> Vec<usize> {
    (0..lines.len()).filter(|&number| holds(lines[number])).collect()
}

impl LineInFile {
    fn reading(&self) -> Result<Reading> {
        Reading::of(self.encoding.as_deref())
    }

    /// The lines that `regexp` or `search_string` selects, if either is given.
    fn selected(&self, lines: &[&str]) -> Result<Option<Vec<usize>>> {
        Ok(match (&self.regexp, &self.search_string) {
            (Some(pattern), _) => Some(editing::matching(lines, &self.reading()?.pattern(pattern)?)?),
            (_, Some(text)) => {
                let text = self.reading()?.argument(text);
                Some(numbers_where(lines, |line| line.contains(&text)))
            }
            _ => None,
        })
    }

    fn pick(&self, numbers: &[usize]) -> Option<usize> {
        if self.firstmatch { numbers.first() } else { numbers.last() }.copied()
    }

    /// The text with the line in it, and what was done. `None` if there is nothing to do.
    fn put(&self, lines: &[&str]) -> Result<Option<(String, &'static str)>> {
        let line = &self.reading()?.argument(
            self.line.as_ref().ok_or_else(|| Error::failed("line is required with state=present"))?,
        );
        if self.backrefs && self.regexp.is_none() {
            return Err(Error::failed("regexp is required with backrefs=true"));
        }
        let replace = |number: usize, line: &str| {
            Some((
                lines[..number].concat() + &with_newline(line) + &lines[number + 1..].concat(),
                "line replaced",
            ))
        };
        let (place, anchored) = self.place(lines, line)?;
        if let Some(number) = self.pick(&self.selected(lines)?.unwrap_or_default()) {
            let found = match self.regexp.as_ref().filter(|_| self.backrefs) {
                Some(pattern) => self.reading()?.pattern(pattern)?.search(lines[number])?,
                None => None,
            };
            return Ok(replace(
                number,
                &found.map_or_else(|| Ok(line.to_owned()), |found| found.expand(line))?,
            ));
        }

        // With `firstmatch`, Ansible looks for the line only as far as the place where it would go.
        let searched = if anchored && self.firstmatch { place } else { lines.len() };
        Ok(match lines[..searched].iter().rposition(|other| bare(other) == line) {
            Some(number) => replace(number, line),
            None if self.backrefs || lines.get(place).is_some_and(|next| bare(next) == line) => None,
            None => {
                let above = lines[..place].concat();
                let gap = if above.is_empty() || above.ends_with(['\n', '\r']) { "" } else { "\n" };
                Some((format!("{above}{gap}{line}\n{}", lines[place..].concat()), "line added"))
            }
        })
    }

    /// Where a new line goes, and whether a pattern chose that place.
    fn place(&self, lines: &[&str], line: &str) -> Result<(usize, bool)> {
        let (pattern, offset) = match (self.insertbefore.as_deref(), self.insertafter.as_deref()) {
            (Some("BOF"), _) | (_, Some("BOF")) => return Ok((0, false)),
            (None | Some(""), None | Some("" | "EOF")) => return Ok((lines.len(), false)),
            (_, Some(pattern)) => (pattern, 1),
            (Some(pattern), _) => (pattern, 0),
        };
        let mut anchors = editing::matching(lines, &self.reading()?.pattern(pattern)?)?;
        anchors.retain(|&number| bare(lines[number]) != line);
        Ok(self.pick(&anchors).map_or((lines.len(), false), |number| (number + offset, true)))
    }

    /// The numbers of the lines that `state: absent` removes.
    fn going(&self, lines: &[&str]) -> Result<Vec<usize>> {
        let reading = self.reading()?;
        let line = self.line.as_ref().map(|line| reading.argument(line));
        let equal = || line.map(|line| numbers_where(lines, |other| bare(other) == line));
        self.selected(lines)?.or_else(equal).ok_or_else(|| {
            Error::failed("one of line, search_string, or regexp is required with state=absent")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::Arguments;
    use crate::value::map;

    #[test]
    fn puts_a_line_once() {
        for (before, mut arguments, after) in [
            ("a", map! {}, "a\nx\n"),
            ("a", map! { "insertafter" => "^a" }, "a\nx\n"),
            ("a\na\n", map! { "insertbefore" => "a$" }, "a\nx\na\n"),
            ("a\na\n", map! { "insertafter" => "a", "firstmatch" => true }, "a\nx\na\n"),
            ("a\n", map! { "insertbefore" => "BOF" }, "x\na\n"),
            ("a.\nab\n", map! { "search_string" => "a." }, "x\nab\n"),
            ("x\r\n", map! {}, "x\n"),
        ] {
            arguments.extend(map! { "path" => "f", "line" => "x" });
            let task = LineInFile::parse(arguments, "lineinfile").unwrap();
            for text in [before, after] {
                let edit = task.put(&editing::lines(text)).unwrap();
                assert_eq!(edit.as_ref().map_or(text, |(edited, _)| edited), after, "{text:?}");
            }
        }
    }
}
