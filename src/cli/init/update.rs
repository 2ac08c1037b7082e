//! `rplay init --update`: brings a site to this rplay's version. It looks only at paths that rplay has shipped.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use similar::TextDiff;

use super::merge::{merge, unix_lines};
use super::record::{self, VERSION};
use super::{Arguments, GITIGNORE, README, Shipped, TALCONFIG, Texts, read, templates, write};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::report::Console;
use crate::secrets::{MASK, vault};

/// The files whose conflicts the last update left, one to a line.
const CONFLICTS: &str = ".rplay/conflicts";
const CONFLICT_SUFFIX: &str = ".conflict";

enum Change {
    Add(String),
    Replace(String),
    Merge(String),
    Remove,
    /// The user's file stays as it is, and this text goes beside it.
    Conflict {
        reason: &'static str,
        text: String,
    },
    /// With the reason.
    Skip(&'static str),
}

struct Step {
    path: String,
    own: String,
    change: Change,
}

struct Plan {
    base: Texts,
    new: Texts,
    steps: Vec<Step>,
}

pub fn run(arguments: &Arguments, shipped: &Shipped) -> Result<()> {
    let folder = &arguments.folder;
    refuse_conflicts(folder)?;
    let plan = Plan::of(folder, shipped)?.ok_or_else(|| {
        Error::failed(format!("{} is not a site that rplay wrote", files::absolute(folder).display()))
            .with_hint("run this in the site's root, or name that folder; 'rplay init DIR' writes a new site")
    })?;
    let advice = plan.advice(folder, shipped)?;
    if !arguments.check {
        plan.apply(folder, shipped)?;
    }
    plan.steps.iter().for_each(|step| step.show(arguments.diff));
    Console::print(&match plan.steps.iter().filter(|step| !matches!(step.change, Change::Skip(_))).count() {
        0 => format!("The site is up to date with rplay {VERSION}."),
        count if arguments.check => {
            format!("\nThe update would change {count} file(s). Nothing was written.")
        }
        count => format!(
            "\nUpdated {count} file(s) to rplay {VERSION}. Commit them with .rplay/, then run 'rplay doctor' and \
             'rplay playbooks/deploy.yml --check --diff'."
        ),
    });
    if !advice.trim().is_empty() {
        Console::print(&format!("\n{}", advice.trim_end()));
    }
    if arguments.check { Ok(()) } else { refuse_conflicts(folder) }
}

/// False for a folder that is no site.
pub fn is_out_of_date(folder: &Path, shipped: &Shipped) -> Result<bool> {
    let matters = |step: &Step| step.path != README && !matches!(step.change, Change::Skip(_));
    Ok(Plan::of(folder, shipped)?.is_some_and(|plan| plan.steps.iter().any(matters)))
}

/// A file that an update could not merge is of the old version, among others of the new.
pub fn refuse_conflicts(folder: &Path) -> Result<()> {
    let listed = fs::read_to_string(folder.join(CONFLICTS)).unwrap_or_default();
    let open: Vec<_> = listed.lines().filter(|path| beside(&folder.join(path)).exists()).collect();
    if open.is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!("the site's update has left a conflict in {}", open.join(", "))).with_hint(format!(
        "each file is as you had it, and FILE{CONFLICT_SUFFIX} has both sides; put what you want in the file, and delete the other"
    )))
}

fn beside(path: &Path) -> PathBuf {
    path.with_added_extension(&CONFLICT_SUFFIX[1..])
}

impl Plan {
    fn of(folder: &Path, shipped: &Shipped) -> Result<Option<Self>> {
        let new = shipped.example()?;
        let base = match record::load(folder)? {
            Some(base) => Some(base),
            None => record::infer(folder, shipped, &new)?,
        };
        let Some(base) = base else { return Ok(None) };
        let mut steps = Vec::new();
        for path in BTreeSet::from_iter(base.keys().chain(new.keys())) {
            let (old, wanted) = (base.get(path).map(String::as_str), new.get(path).map(String::as_str));
            if old != wanted {
                let own = read(&folder.join(path))?;
                let change = decide(path, old, own.as_deref(), wanted);
                let own = String::from_utf8_lossy(&own.unwrap_or_default()).into_owned();
                steps.extend(change.map(|change| Step { path: path.clone(), own, change }));
            }
        }
        Ok(Some(Self { base, new, steps }))
    }

    fn advice(&self, folder: &Path, shipped: &Shipped) -> Result<String> {
        let written =
            self.steps.iter().filter_map(|step| Some((step.path.clone(), step.change.text()?.to_owned())));
        let (written, folder): (Texts, _) = (written.collect(), folder.to_owned());
        templates::advice(shipped, self.base.clone(), written.keys().cloned().collect(), move |path| {
            written.get(path).cloned().unwrap_or_else(|| text_at(&folder.join(path)))
        })
    }

    /// The record changes last, so a run that breaks off can be repeated.
    fn apply(&self, folder: &Path, shipped: &Shipped) -> Result<()> {
        let has_record = record::exists(folder);
        if !has_record {
            // Half updated, the site would no longer show where it came from.
            record::write(folder, &self.base)?;
        }
        let mut conflicts = String::new();
        for Step { path: name, change, .. } in &self.steps {
            let path = folder.join(name);
            let shipped_mode = shipped.mode(name);
            let own_mode =
                fs::metadata(&path).map(|own| own.permissions().mode() & 0o777 | shipped_mode & 0o100);
            let mode = own_mode.unwrap_or(shipped_mode);
            match change {
                Change::Add(text) | Change::Replace(text) | Change::Merge(text) => {
                    write(&path, text.as_bytes(), mode)?
                }
                Change::Remove => remove(folder, name)?,
                Change::Conflict { text, .. } => {
                    write(&beside(&path), text.as_bytes(), mode & 0o666)?;
                    conflicts += &format!("{name}\n");
                }
                Change::Skip(_) => {}
            }
        }
        if !conflicts.is_empty() {
            write(&folder.join(CONFLICTS), conflicts.as_bytes(), 0o644)?;
        } else if folder.join(CONFLICTS).exists() {
            remove(folder, CONFLICTS)?;
        }
        if self.base == self.new { Ok(()) } else { record::write(folder, &self.new) }
    }
}

/// A file's text, or that of a folder's files. Advice makes do with what can be read.
fn text_at(path: &Path) -> String {
    let inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let paths = BTreeSet::from_iter(inside.chain([path.to_owned()]));
    paths.iter().filter_map(|path| files::read_text(path).ok()).map(|text| text + "\n").collect()
}

/// With the folders that this leaves empty.
fn remove(folder: &Path, name: &str) -> Result<()> {
    let path = folder.join(name);
    fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    let _ = path.ancestors().skip(1).take(name.matches('/').count()).try_for_each(fs::remove_dir);
    Ok(())
}

/// For a file that rplay has changed from `old` to `new`.
fn decide(path: &str, old: Option<&str>, own: Option<&[u8]>, new: Option<&str>) -> Option<Change> {
    let Some(bytes) = own else {
        return new.map(|new| {
            if old.is_some() { Change::Skip("you have deleted it") } else { Change::Add(new.to_owned()) }
        });
    };
    let as_saved = String::from_utf8_lossy(bytes);
    let own = unix_lines(&as_saved);
    let in_own_style =
        |text: String| if as_saved.contains("\r\n") { text.replace('\n', "\r\n") } else { text };
    let conflict = |reason, text| Some(Change::Conflict { reason, text });
    let merged = match (old, new) {
        (_, Some(new)) if own == new => return None,
        (Some(old), Some(new)) if own == old => return Some(Change::Replace(in_own_style(new.to_owned()))),
        (Some(old), None) if own == old => return Some(Change::Remove),
        // A merge would give a running cluster the example's versions and patches.
        _ if [TALCONFIG, README].contains(&path) => return None,
        _ if vault::is_encrypted(bytes) || own.contains("ENC[AES256_GCM,data:") => {
            return Some(Change::Skip("it is encrypted; compare it with a new site's"));
        }
        (_, None) => {
            let edits = diff(path, old.unwrap_or_default(), &own);
            return conflict("rplay no longer uses this file, so your edits need another place", edits);
        }
        (_, Some(new)) if str::from_utf8(bytes).is_err() => {
            return conflict("yours is not UTF-8", new.to_owned());
        }
        (_, Some(new)) if path == GITIGNORE => Ok(with_new_lines(old.unwrap_or_default(), &own, new)),
        (None, Some(new)) => return conflict("rplay now ships a file of this name", new.to_owned()),
        (Some(old), Some(new)) => merge(path, old, &own, new),
    };
    match merged {
        Ok(text) => (text != own).then(|| Change::Merge(in_own_style(text))),
        Err(text) => conflict("your edits and the new version clash", text),
    }
}

/// Git must ignore a new kind of secret whatever else the user has done to the list.
fn with_new_lines(old: &str, own: &str, new: &str) -> String {
    let added = new.lines().filter(|line| !old.lines().chain(own.lines()).any(|known| known == *line));
    own.lines().chain(added).flat_map(|line| [line, "\n"]).collect()
}

fn diff(path: &str, before: &str, after: &str) -> String {
    TextDiff::from_lines(before, after).unified_diff().header(path, path).to_string()
}

impl Change {
    /// What the file will hold, if it is written.
    fn text(&self) -> Option<&str> {
        match self {
            Self::Add(text) | Self::Replace(text) | Self::Merge(text) => Some(text),
            _ => None,
        }
    }
}

impl Step {
    fn show(&self, with_diff: bool) {
        let (verb, remark) = match &self.change {
            Change::Add(_) => ("add", None),
            Change::Replace(_) => ("replace", None),
            Change::Merge(_) => ("merge", Some("your edits stay")),
            Change::Remove => ("remove", None),
            Change::Conflict { reason, .. } => ("conflict", Some(*reason)),
            Change::Skip(reason) => ("skip", Some(*reason)),
        };
        Console::print(&format!(
            "{verb:8} {}{}",
            self.path,
            remark.map(|it| format!(": {it}")).unwrap_or_default()
        ));
        let shown = match &self.change {
            Change::Conflict { text, .. } if text.contains("<<<<<<< ") => marked_parts(text),
            Change::Conflict { text, .. } if text.starts_with("--- ") => text.clone(),
            Change::Conflict { text, .. } => diff(&self.path, &self.own, text),
            Change::Skip(_) => return,
            change if with_diff => diff(&self.path, &self.own, change.text().unwrap_or_default()),
            _ => return,
        };
        Console::print(&shown.lines().map(without_secret).collect::<Vec<_>>().join("\n"));
    }
}

fn marked_parts(text: &str) -> String {
    let mut is_inside = false;
    let is_shown = |line: &&str| {
        let is_shown = is_inside || line.starts_with("<<<<<<< ");
        is_inside = is_shown && !line.starts_with(">>>>>>> ");
        is_shown
    };
    text.split_inclusive('\n').filter(is_shown).collect()
}

/// No run has read the user's variables, so a secret among them is known only by its name.
fn without_secret(line: &str) -> String {
    let ends = ["password", "_pass", "secret", "token"]
        .map(|name| line.to_ascii_lowercase().find(&format!("{name}: ")).map(|start| start + name.len() + 2));
    match ends.into_iter().flatten().min().map(|end| line.split_at(end)) {
        Some((name, value))
            if !value.contains("{{") && !["\"\"", ">-", "...", "true"].contains(&value.trim()) =>
        {
            format!("{name}{MASK}")
        }
        _ => line.to_owned(),
    }
}
