//! `modprobe`: a kernel module, loaded now and at boot.

use std::collections::BTreeSet;

use futures_util::try_join;

use super::steps::{Presence, Step, carry_out, decision, edited_files};
use super::tools::{check_name, check_one_line, join_lines, query_text, read_matching, tool};
use crate::error::{Error, Result};
use crate::modules::files::paths::parent;
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments, choices};
use crate::python::shlex;
use crate::value::map;

pub const MODULE: Module = Module::resource::<Modprobe>(
    "community.general.modprobe",
    "Loads or unloads a kernel module",
    Place::Host,
)
.rehearsable();

const LOADS: &str = "/etc/modules-load.d";
const OPTIONS: &str = "/etc/modprobe.d";

choices! { enum Persistent { Unmanaged = "disabled", Present = "present", Absent = "absent" } }

arguments! {
    struct Modprobe {
        /// The module.
        name: String,
        /// Whether it is loaded now.
        state: Presence = default("present"),
        /// Its parameters, such as `numdummies=2`. A module that is already loaded keeps its own.
        params: String = default(""),
        /// Whether it is loaded at boot, with `params`. `disabled` leaves that as it is.
        persistent: Persistent = default("disabled"),
    }
}

struct Observed {
    is_loaded: bool,
    /// The path and text of each file in the two folders.
    files: Vec<(String, String)>,
}

impl Modprobe {
    /// To the kernel, dashes and underscores in a name are the same.
    fn is_called(&self, name: &str) -> bool {
        name.replace('-', "_") == self.name.replace('-', "_")
    }

    /// What a line of a file in `folder` says of this module: its name, or its parameters.
    fn mention(&self, folder: &str, line: &str) -> Option<Vec<String>> {
        match line.split(['#', ';']).next()?.split_whitespace().collect::<Vec<_>>()[..] {
            [name] if folder == LOADS && self.is_called(name) => Some(vec![self.name.clone()]),
            ["options", name, ref params @ ..] if folder == OPTIONS && self.is_called(name) => {
                Some(params.iter().map(|param| format!("options {} {param}", self.name)).collect())
            }
            _ => None,
        }
    }

    /// Each file that must change for `folder` to say just `wanted`, with its old and new text.
    fn edits(
        &self,
        folder: &str,
        wanted: Vec<String>,
        files: &[(String, String)],
    ) -> Vec<(String, String, String)> {
        let mut files: Vec<(String, String)> =
            files.iter().filter(|(path, _)| parent(path) == folder).cloned().collect();
        let said = files
            .iter()
            .flat_map(|(_, text)| text.lines())
            .filter_map(|line| self.mention(folder, line))
            .flatten();
        if said.collect::<BTreeSet<_>>() == wanted.iter().cloned().collect() {
            return Vec::new();
        }
        let own = format!("{folder}/{}.conf", self.name);
        if !files.iter().any(|(path, _)| *path == own) {
            files.push((own.clone(), String::new()));
        }
        let edit = |(path, before): (String, String)| {
            let added = if path == own { &wanted[..] } else { &[] };
            let is_mention = |line: &str| self.mention(folder, line).is_some();
            let lines = before.lines().filter_map(|line| match is_mention(line) {
                true => added.is_empty().then(|| format!("#{line}")),
                false => Some(line.to_owned()),
            });
            let after = join_lines(lines) + &join_lines(added);
            (!added.is_empty() || before.lines().any(is_mention)).then_some((path, before, after))
        };
        files.into_iter().filter_map(edit).collect()
    }

    fn loading(&self) -> Result<Vec<String>> {
        let params = shlex::split(&self.params)?;
        if params.iter().any(|param| param.starts_with('-')) {
            return Err(Error::failed("'params' takes the module's parameters, not options of modprobe"));
        }
        Ok([self.name.clone()].into_iter().chain(params).collect())
    }
}

impl Resource for Modprobe {
    type Observed = Observed;
    type Plan = Vec<Step>;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        check_name("a kernel module", &self.name.replace('/', " "))?;
        check_one_line("params", self.params.trim())?;
        let host = &context.observer;
        let built_in = format!("/lib/modules/{}/modules.builtin", host.login().await?.uname.release);
        let (loaded, built_in, files) = try_join!(
            host.read_text("/proc/modules"),
            host.read_text(&built_in),
            read_matching(host, "/etc/modules-load.d/*.conf /etc/modprobe.d/*.conf"),
        )?;
        let (loaded, built_in) = (loaded.unwrap_or_default(), built_in.unwrap_or_default());
        let loaded = loaded.lines().filter_map(|line| line.split(' ').next());
        let built_in = built_in.lines().filter_map(|path| path.rsplit('/').next()?.strip_suffix(".ko"));
        let is_loaded = loaded.chain(built_in).any(|name| self.is_called(name));
        if context.check_mode && !is_loaded && self.state == Presence::Present {
            query_text(host, tool(["modprobe", "--dry-run"]).args(self.loading()?)).await?;
        }
        Ok(Observed { is_loaded, files })
    }

    fn decide(&self, observed: Observed) -> Result<Decision<Vec<Step>>> {
        let mut outcome = Outcome::ok().with_fields(
            map! { "name" => &self.name, "params" => &self.params, "state" => self.state.as_str() },
        );
        let mut steps = match (self.state, observed.is_loaded) {
            (Presence::Present, false) => vec![Step::Run(tool(["modprobe"]).args(self.loading()?))],
            (Presence::Absent, true) => vec![Step::run(["modprobe", "-r", &self.name])],
            _ => Vec::new(),
        };
        let options = self.params.split_whitespace().map(|param| format!("options {} {param}", self.name));
        let wanted = match self.persistent {
            Persistent::Unmanaged => Vec::new(),
            Persistent::Absent => vec![(LOADS, Vec::new()), (OPTIONS, Vec::new())],
            Persistent::Present => vec![(LOADS, vec![self.name.clone()]), (OPTIONS, options.collect())],
        };
        for (folder, lines) in wanted {
            for (path, before, after) in self.edits(folder, lines, &observed.files) {
                steps.extend([Step::MakeFolders(folder.to_owned()), Step::write(&path, &after, None)]);
                outcome.diffs.push(Diff::new(path, before, after));
            }
        }
        Ok(decision(steps, outcome))
    }

    fn edited_files(&self, steps: &Vec<Step>) -> Vec<String> {
        edited_files(steps)
    }

    async fn apply(&self, steps: Vec<Step>, call: &Call, outcome: &mut Outcome) -> Result<()> {
        carry_out(steps, call).await?;
        // An alias, or a module that an `install` rule replaces, never shows under this name.
        if self.state == Presence::Present && !self.observe(call).await?.is_loaded {
            outcome.changed = !outcome.diffs.is_empty();
            outcome
                .warnings
                .push(format!("modprobe succeeded, but no module called {} is loaded", self.name));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::steps::describe;
    use super::*;
    use crate::modules::Arguments;

    #[test]
    fn new_parameters_replace_old_ones_wherever_they_are() {
        let task = Modprobe::parse(
            map! { "name" => "vfio-pci", "params" => "ids=1", "persistent" => "present" },
            "",
        )
        .unwrap();
        let files = [
            ("/etc/modules-load.d/all.conf", "kvm\nvfio_pci\n"),
            ("/etc/modprobe.d/gpu.conf", "options vfio_pci ids=2 a=b\n"),
        ];
        let files = files.map(|(path, text)| (path.to_owned(), text.to_owned())).to_vec();
        let mut steps = describe(task.decide(Observed { is_loaded: false, files }).unwrap());
        steps.retain(|step| !step.starts_with("mkdir"));
        assert_eq!(
            steps,
            [
                "modprobe vfio-pci ids=1",
                "write /etc/modprobe.d/gpu.conf: #options vfio_pci ids=2 a=b\n",
                "write /etc/modprobe.d/vfio-pci.conf: options vfio-pci ids=1\n",
            ]
        );
    }
}
