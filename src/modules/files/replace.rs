//! `replace`

use std::ops::Range;

use super::editing;
use super::managed::{AtLink, FileOptions, FilePlan, ManagedFile};
use super::paths::HostPath;
use crate::error::Result;
use crate::files::encoding::Encoding;
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments};
use crate::python::regex::{self, Flags};

pub const MODULE: Module = Module::resource::<Replace>(
    "ansible.builtin.replace",
    "Replace every match of an expression in a file.",
    Place::Host,
)
.rehearsable();

arguments! {
    struct Replace {
        /// The file to edit.
        path: HostPath = aliases(&["dest", "destfile", "name"]),
        /// A regular expression, in which `^` and `$` match at every line.
        regexp: String,
        /// What each match becomes, with `\1` and `\g<name>` filled in.
        replace: String = default(""),
        /// Edit only what follows a match of this expression, in which `.` also matches a newline.
        after: String = default(""),
        /// Edit only what precedes a match of this expression, in which `.` also matches a newline.
        before: String = default(""),
        /// The file's encoding: `utf-8`, `latin-1`, `ascii` or `utf-16`.
        encoding: String = default("utf-8"),
        options: FileOptions,
    }
}

impl Resource for Replace {
    type Observed = ManagedFile;
    type Plan = FilePlan;

    async fn observe(&self, context: &Context) -> Result<ManagedFile> {
        let path = self.path.expand(context).await?;
        ManagedFile::read(context, &path, AtLink::FollowForContent, &self.options).await
    }

    fn decide(&self, file: ManagedFile) -> Result<Decision<FilePlan>> {
        if let Some(refusal) = editing::refusal(&file, false, "Path") {
            return Ok(refusal);
        }
        let encoding = Encoding::named(&self.encoding)?;
        let mut text = encoding.decode(file.bytes())?;
        let Some(section) = self.section(&text)? else {
            let message =
                format!("Pattern for before/after params did not match the given file: {}", self.bounds());
            return Ok(Decision::keep(Outcome::ok().with("rc", 0).with("msg", message)));
        };
        let expression = regex::compile(&self.regexp, Flags { multiline: true, ..Flags::default() })?;
        let (replaced, count) = expression.substitute(&text[section.clone()], &self.replace, 0)?;
        let differs = replaced != text[section.clone()];
        let before = (differs && file.diff_mode).then(|| text.clone());
        text.replace_range(section, &replaced);
        let diff = before.map(|before| Diff::new(&file.path, before, &text).field());
        let bytes = differs.then(|| encoding.encode(&text)).transpose()?;
        let mut decision = editing::report(file.decide(bytes), &format!("{count} replacements made"));
        decision.outcome.set("rc", 0);
        decision.outcome.fields.extend(diff.map(|diff| ("diff".into(), diff)));
        Ok(decision)
    }

    fn edited_files(&self, plan: &FilePlan) -> Vec<String> {
        plan.edited_files()
    }

    async fn apply(&self, plan: FilePlan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        editing::apply(plan, call, outcome, "backup_file").await
    }
}

impl Replace {
    /// Between two bounds the section is as short as can be, and otherwise as long.
    fn bounds(&self) -> String {
        let lazy = if self.after.is_empty() || self.before.is_empty() { "" } else { "?" };
        format!("{}(?P<subsection>.*{lazy}){}", self.after, self.before)
    }

    fn section(&self, text: &str) -> Result<Option<Range<usize>>> {
        if self.after.is_empty() && self.before.is_empty() {
            return Ok(Some(0..text.len()));
        }
        let bounds = regex::compile(&self.bounds(), Flags { dot_all: true, ..Flags::default() })?;
        let section = bounds.search(text)?.and_then(|found| found.group(bounds.group_number("subsection")?));
        Ok(section.map(|section| {
            let start = section.as_ptr().addr() - text.as_ptr().addr();
            start..start + section.len()
        }))
    }
}
