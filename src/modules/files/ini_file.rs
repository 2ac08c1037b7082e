//! `ini_file`

use super::attributes::Attributes;
use super::editing;
use super::ini::{Ini, Report, Section, Style};
use super::managed::{AtLink, FileOptions, FilePlan, ManagedFile};
use super::paths::HostPath;
use crate::error::{Error, Result};
use crate::files::encoding;
use crate::modules::arguments::{List, Nested};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments, choices};

pub const MODULE: Module = Module::resource::<IniFile>(
    "community.general.ini_file",
    "Set or remove an option or a section of an INI file.",
    Place::Host,
)
.rehearsable();

choices! { enum State { Present = "present", Absent = "absent" } }

arguments! {
    struct Values {
        /// The value.
        value: Option<String>,
        /// Several values, each on a line of its own.
        values: Option<List<String>> = excludes(&["value"]),
    }
}

arguments! {
    struct Condition {
        /// An option that the section has.
        option: String,
        values: Values,
    }
}

arguments! {
    struct IniFile {
        /// The file to edit.
        path: HostPath = aliases(&["dest"]),
        /// The section's name. Without it, the lines before the first section.
        section: String = default(""),
        /// Picks among sections of one name by the options that they have.
        section_has_values: Option<List<Nested<Condition>>>,
        /// The option's name. Without it, the task is about the whole section.
        option: Option<String>,
        values: Values,
        /// Whether the option, or the section, should be there.
        state: State = default("present"),
        /// Remove the option's other values. With `state: absent`, remove it whatever its value.
        exclusive: bool = default("true"),
        /// Write `a=b`, not `a = b`.
        no_extra_spaces: bool = default("false"),
        /// Leave a line that differs only in the spaces around `=`.
        ignore_spaces: bool = default("false"),
        /// Allow an option with no `=` and no value.
        allow_no_value: bool = default("false"),
        /// Take over a line in which the option is commented out.
        modify_inactive_option: bool = default("true"),
        /// Create the file, and the folders above it, if it is missing.
        create: bool = default("true"),
        /// Write through a symbolic link instead of replacing it.
        follow: bool = default("false"),
        /// Keep the old content in a file beside it, with the time in its name.
        backup: bool = default("false"),
        attributes: Attributes,
    }
}

impl Values {
    fn distinct(&self) -> Vec<&str> {
        let all = self.value.iter().chain(self.values.as_deref().unwrap_or_default()).map(String::as_str);
        all.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }
}

impl Resource for IniFile {
    type Observed = ManagedFile;
    type Plan = FilePlan;

    async fn observe(&self, context: &Context) -> Result<ManagedFile> {
        let options = FileOptions { backup: self.backup, ..self.attributes.clone().into() };
        let at_link = if self.follow { AtLink::Follow } else { AtLink::Replace };
        ManagedFile::read(context, &self.path.expand(context).await?, at_link, &options).await
    }

    fn decide(&self, file: ManagedFile) -> Result<Decision<FilePlan>> {
        if let Some(refusal) = editing::refusal(&file, self.create, "Destination") {
            return Ok(refusal);
        }
        let text = str::from_utf8(file.bytes()).map_err(|error| {
            Error::failed(format!("{} is not UTF-8: {error}", file.path)).with_hint("edit it with lineinfile")
        })?;
        let text = editing::with_unix_newlines(text.strip_prefix('\u{feff}').unwrap_or(text));
        let mut ini = Ini::parse(&text);
        let report = self.edit(&mut ini)?;
        let unterminated = !text.is_empty() && !text.ends_with('\n');
        let (path, described, edited) = (file.path.clone(), file.describe(), ini.text());
        let [before, after] = [&text, &edited].map(|side| if file.diff_mode { side.as_str() } else { "" });
        let diff = Diff::new(format!("{path} (content)"), before, after).field();
        let Decision { outcome, plan } =
            file.decide((report.is_some() || unterminated).then(|| encoding::to_bytes(&edited)));
        let outcome = outcome
            .with("msg", report.unwrap_or("OK"))
            .with("path", path)
            .with("diff", diff)
            .with_fields(described);
        Ok(Decision { outcome, plan })
    }

    fn edited_files(&self, plan: &FilePlan) -> Vec<String> {
        plan.edited_files()
    }

    async fn apply(&self, plan: FilePlan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        plan.apply(call).await?.record(outcome);
        Ok(())
    }
}

impl IniFile {
    fn edit(&self, ini: &mut Ini) -> Result<Report> {
        let values = self.values.distinct();
        let having = self
            .section_has_values
            .as_deref()
            .unwrap_or_default()
            .iter()
            .map(|it| (it.option.as_str(), it.values.distinct()));
        let section = Section { name: &self.section, having: having.collect() };
        let style = Style {
            exclusive: self.exclusive,
            spaced: !self.no_extra_spaces,
            ignore_spaces: self.ignore_spaces,
            allow_no_value: self.allow_no_value,
            uncomment: self.modify_inactive_option,
        };
        match (self.state, self.option.as_deref().filter(|option| !option.is_empty())) {
            (State::Present, _) if values.is_empty() && !self.allow_no_value => Err(Error::failed(
                "value or values is required with state=present, unless allow_no_value is set",
            )),
            (State::Present, _) if self.section.is_empty() && !ini.has(&section) => {
                Err(Error::failed("no lines before the first section meet section_has_values")
                    .with_hint("name a section, which can then be added"))
            }
            (State::Present, None) if self.exclusive && !self.allow_no_value && ini.has(&section) => {
                Err(Error::failed("a value needs an option").with_hint("set option to its name"))
            }
            (State::Present, option) => Ok(ini.set(&section, option, &values, style)),
            (State::Absent, Some(option)) => {
                Ok(ini.remove_option(&section, option, (!self.exclusive).then_some(&values)))
            }
            (State::Absent, None) => Ok(ini.remove_section(&section)),
        }
    }
}
