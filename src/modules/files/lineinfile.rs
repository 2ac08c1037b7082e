//! `lineinfile`

use super::editing::{self, splice, with_newline};
use super::managed::{FileOptions, FilePlan, ManagedFile};
use super::paths::HostPath;
use crate::error::{Error, Result};
use crate::modules::arguments::at_most_one;
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments, choices};
use crate::python::regex::{self, Flags};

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
        search_string: Option<String>,
        /// Fill in `\1` and `\g<name>` from `regexp`, and add no line if it occurs nowhere.
        backrefs: bool = default("false"),
        /// A new line goes after the last line in which this expression occurs, or at `EOF`, the default.
        insertafter: Option<String>,
        /// A new line goes before the last line in which this expression occurs, or at `BOF`.
        insertbefore: Option<String>,
        /// Use the first line that matches, not the last.
        firstmatch: bool = default("false"),
        /// Create the file, and the folders above it, if it is missing.
        create: bool = default("false"),
        options: FileOptions,
    }
}

impl Resource for LineInFile {
    type Observed = ManagedFile;
    type Plan = FilePlan;

    async fn observe(&self, context: &Context) -> Result<ManagedFile> {
        let searches = ("search_string", self.search_string.is_some());
        at_most_one(&[
            ("insertbefore", self.insertbefore.is_some()),
            ("insertafter", self.insertafter.is_some()),
        ])?;
        at_most_one(&[("regexp", self.regexp.is_some()), searches])?;
        at_most_one(&[("backrefs", self.backrefs), searches])?;
        ManagedFile::read(context, &self.path.expand(context).await?, &self.options).await
    }

    fn decide(&self, file: ManagedFile) -> Result<Decision<FilePlan>> {
        if let Some(refusal) =
            editing::refusal(&file, self.create || self.state == State::Absent, "Destination")
        {
            return Ok(refusal);
        }
        let text = file.text();
        let mut decision = match self.state {
            State::Present => {
                let (text, account) = self.put(&editing::lines(&text))?.unzip();
                editing::report(file.decide(text), account.unwrap_or_default())
            }
            State::Absent if !file.exists() => {
                return Ok(Decision::keep(Outcome::ok().with("msg", "file not present")));
            }
            State::Absent => {
                let (text, found) = self.remove(&editing::lines(&text))?;
                let mut decision =
                    editing::report(file.decide(Some(text)), &format!("{found} line(s) removed"));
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
    /// The lines that `regexp` or `search_string` selects, if either is given.
    fn selected(&self, lines: &[&str]) -> Result<Option<Vec<usize>>> {
        Ok(match (&self.regexp, &self.search_string) {
            (Some(pattern), _) => {
                Some(editing::matching(lines, &regex::compile(pattern, Flags::default())?)?)
            }
            (_, Some(text)) => Some(numbers_where(lines, |line| line.contains(text))),
            _ => None,
        })
    }

    fn pick(&self, numbers: &[usize]) -> Option<usize> {
        if self.firstmatch { numbers.first() } else { numbers.last() }.copied()
    }

    /// The text with the line in it, and what was done. `None` if there is nothing to do.
    fn put(&self, lines: &[&str]) -> Result<Option<(String, &'static str)>> {
        let line =
            self.line.as_deref().ok_or_else(|| Error::failed("line is required with state=present"))?;
        if self.backrefs && self.regexp.is_none() {
            return Err(Error::failed("regexp is required with backrefs=true"));
        }
        let replace = |number: usize, line: &str| {
            Some((splice(&lines[..number], &with_newline(line), &lines[number + 1..]), "line replaced"))
        };
        if let Some(number) = self.pick(&self.selected(lines)?.unwrap_or_default()) {
            let found = match self.regexp.as_ref().filter(|_| self.backrefs) {
                Some(pattern) => regex::compile(pattern, Flags::default())?.search(lines[number])?,
                None => None,
            };
            return Ok(replace(
                number,
                &found.map_or_else(|| Ok(line.to_owned()), |found| found.expand(line))?,
            ));
        }

        let (place, anchored) = self.place(lines, line)?;
        // With `firstmatch`, Ansible looks for the line only as far as the place where it would go.
        let searched = if anchored && self.firstmatch { lines.len().min(place + 1) } else { lines.len() };
        Ok(match lines[..searched].iter().rposition(|other| bare(other) == line) {
            Some(number) => replace(number, line),
            None if self.backrefs => None,
            None => Some((splice(&lines[..place], &format!("{line}\n"), &lines[place..]), "line added")),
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
        let mut anchors = editing::matching(lines, &regex::compile(pattern, Flags::default())?)?;
        anchors.retain(|&number| bare(lines[number]) != line);
        Ok(self.pick(&anchors).map_or((lines.len(), false), |number| (number + offset, true)))
    }

    fn remove(&self, lines: &[&str]) -> Result<(String, usize)> {
        let equal = || self.line.as_ref().map(|line| numbers_where(lines, |other| bare(other) == line));
        let going = self.selected(lines)?.or_else(equal).ok_or_else(|| {
            Error::failed("one of line, search_string, or regexp is required with state=absent")
        })?;
        let kept = (0..lines.len()).filter(|number| going.binary_search(number).is_err());
        Ok((kept.map(|number| lines[number]).collect(), going.len()))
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
                assert_eq!(task.put(&editing::lines(text)).unwrap().unwrap().0, after, "{text:?}");
            }
        }
    }
}
