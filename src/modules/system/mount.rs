//! `mount`: a filesystem, in /etc/fstab and mounted now.

use futures_util::try_join;

use super::fstab::{self, unescape};
use super::steps::{Step, carry_out};
use super::tools::{read_editable, tool};
use crate::error::{Error, ErrorKind, Result};
use crate::modules::files::managed::back_up;
use crate::modules::files::paths::{HostPath, parent};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments, choices};
use crate::secrets::masker;
use crate::target::Command;
use crate::value::map;

pub const MODULE: Module =
    Module::resource::<Mount>("ansible.posix.mount", "Mounts filesystems and edits fstab", Place::Host)
        .rehearsable();

choices! {
    enum State {
        Mounted = "mounted", Present = "present", Ephemeral = "ephemeral", Remounted = "remounted",
        Unmounted = "unmounted", Absent = "absent", AbsentFromFstab = "absent_from_fstab",
    }
}

arguments! {
    struct Mount {
        /// The mount point.
        path: HostPath = aliases(&["name"]),
        /// `mounted` and `absent` act on both fstab and the running system; `present` and `absent_from_fstab`
        /// only on fstab; `ephemeral`, `remounted` and `unmounted` only on the running system.
        state: State,
        /// The device, share or folder to mount.
        src: Option<String>,
        /// The filesystem's type.
        fstype: Option<String>,
        /// Mount options, separated by commas.
        opts: Option<String>,
        /// Masks `opts` in all output, for options that hold a password.
        opts_no_log: bool = default("false"),
        /// Whether to mount at boot. Otherwise `noauto` is added.
        boot: bool = default("true"),
        /// The fifth field of fstab.
        dump: String = default("0"),
        /// The order in which filesystems are checked at boot.
        passno: String = default("0"),
        /// The file to change.
        fstab: String = default("/etc/fstab"),
        /// Keeps a dated copy of the old file, named in `backup_file`.
        backup: bool = default("false"),
    }
}

struct Observed {
    path: String,
    source: Option<String>,
    table: String,
    has_folder: bool,
    /// If something is mounted there, whether it is `src`.
    mounted: Option<bool>,
}

enum Operation {
    Mount { create_folder: bool },
    Remount,
    Unmount,
}

struct Plan {
    observed: Observed,
    table: Option<String>,
    operation: Option<Operation>,
}

impl Mount {
    fn options(&self) -> String {
        let options = self.opts.as_deref().filter(|options| !options.is_empty()).unwrap_or("defaults");
        let needs_noauto = !self.boot && !options.split(',').any(|option| option == "noauto");
        format!("{options}{}", if needs_noauto { ",noauto" } else { "" })
    }

    fn entry(&self, observed: &Observed) -> Result<fstab::Entry> {
        let [source, kind] = [&observed.source, &self.fstype].map(|field| field.clone().unwrap_or_default());
        let entry =
            [source, observed.path.clone(), kind, self.options(), self.dump.clone(), self.passno.clone()];
        if entry.iter().any(|field| field.is_empty() || field.starts_with('#')) {
            return Err(Error::failed(format!(
                "state {} needs 'src' and 'fstype', and no empty field",
                self.state.as_str()
            )));
        }
        Ok(entry)
    }

    fn command(&self, observed: &Observed, remount: bool) -> Command {
        let is_ephemeral = self.state == State::Ephemeral;
        // Otherwise they come from fstab, which keeps a password out of the process list.
        let own_options = Some(self.options())
            .filter(|own| own != "defaults" && (is_ephemeral || self.state == State::Remounted));
        let options: Vec<String> =
            remount.then(|| "remount".to_owned()).into_iter().chain(own_options).collect();
        let mut command = tool(["mount"]);
        if !options.is_empty() {
            command = command.arg("-o").arg(options.join(","));
        }
        match is_ephemeral {
            true => command.arg("-t").args(&self.fstype).arg("--").args(&observed.source),
            false if self.fstab != "/etc/fstab" => command.args(["-T", &self.fstab, "--"]),
            false => command.arg("--"),
        }
        .arg(&observed.path)
    }

    async fn operate(&self, operation: &Operation, observed: &Observed, call: &Call) -> Result<()> {
        let mount = || Step::Run(self.command(observed, false));
        let unmount = || Step::run(["umount", "--", &observed.path]);
        let steps = match operation {
            Operation::Mount { create_folder: true } => {
                vec![Step::MakeFolders(observed.path.clone()), mount()]
            }
            Operation::Mount { create_folder: false } => vec![mount()],
            Operation::Unmount => vec![unmount()],
            Operation::Remount => {
                match carry_out(vec![Step::Run(self.command(observed, true))], call).await {
                    // Not every filesystem can be remounted. Mounting afresh would lose the task's options.
                    Err(error)
                        if error.kind() == ErrorKind::Failed
                            && !(self.state == State::Remounted && self.opts.is_some()) =>
                    {
                        vec![unmount(), mount()]
                    }
                    other => return other.map(drop),
                }
            }
        };
        carry_out(steps, call).await.map(drop)
    }
}

impl Resource for Mount {
    type Observed = Observed;
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        if let Some(options) = self.opts.as_ref().filter(|_| self.opts_no_log) {
            masker().add(options);
        }
        let host = &context.observer;
        let path = self.path.expand(context).await?;
        let given = host.expand(self.src.as_deref().unwrap_or_default()).await?;
        let (table, real_path, has_folder, mounts) = try_join!(
            read_editable(host, &self.fstab),
            host.realpath(&path),
            host.exists(&path),
            host.read_text("/proc/self/mountinfo"),
        )?;
        let mounts = mounts
            .ok_or_else(|| Error::failed("filesystems can only be managed on Linux, with /proc mounted"))?;
        let is_source = |line: &str| {
            let device = line.split_once(" - ").and_then(|(_, rest)| rest.split(' ').nth(1)).map(unescape);
            // A bind mount shows its folder as the root within the device.
            let root = line.split(' ').nth(3).map(unescape).filter(|root| root != "/");
            device.as_ref() == Some(&given)
                || root.is_some_and(|root| given.trim_end_matches('/').ends_with(&root))
        };
        let mounted = mounts
            .lines()
            .rfind(|line| line.split(' ').nth(4).map(unescape).as_ref() == Some(&real_path))
            .map(is_source);
        Ok(Observed {
            path,
            source: self.src.as_ref().map(|_| given),
            table: table.unwrap_or_default(),
            has_folder,
            mounted,
        })
    }

    fn decide(&self, observed: Observed) -> Result<Decision<Plan>> {
        let table = match self.state {
            State::Mounted | State::Present => fstab::with_entry(&observed.table, &self.entry(&observed)?),
            State::Absent | State::AbsentFromFstab => {
                fstab::without_entry(&observed.table, &observed.path, observed.source.as_deref())
            }
            State::Ephemeral => self.entry(&observed).map(|_| None)?,
            State::Remounted | State::Unmounted => None,
        };
        let operation = match (self.state, observed.mounted) {
            (State::Mounted | State::Ephemeral, None) => {
                Some(Operation::Mount { create_folder: !observed.has_folder })
            }
            (State::Ephemeral, Some(false)) => {
                return Err(Error::failed(format!("something else is mounted on {}", observed.path))
                    .with_hint("unmount it first, with state: unmounted"));
            }
            (State::Ephemeral | State::Remounted, _) => Some(Operation::Remount),
            (State::Mounted, Some(_)) if table.is_some() => Some(Operation::Remount),
            (State::Absent, Some(_)) if table.is_some() => Some(Operation::Unmount),
            (State::Unmounted, Some(_)) => Some(Operation::Unmount),
            _ => None,
        };
        let mut outcome = Outcome::ok().with_fields(map! {
            "name" => &observed.path,
            "opts" => self.options(),
            "dump" => &self.dump,
            "passno" => &self.passno,
            "fstab" => &self.fstab, "boot" => if self.boot { "yes" } else { "no" }, "backup_file" => "",
        });
        let given = map! { "src" => observed.source.as_ref(), "fstype" => self.fstype.as_ref() };
        outcome.fields.extend(given.into_iter().filter(|(_, value)| !value.is_null()));
        // Other lines of the file may hold passwords too, so a task that hides its own shows no diff.
        let shown = table.as_ref().filter(|_| !self.opts_no_log);
        outcome.diffs.extend(shown.map(|after| Diff::new(&self.fstab, &observed.table, after)));
        if table.is_none() && operation.is_none() {
            return Ok(Decision::keep(outcome));
        }
        Ok(Decision::change(Plan { observed, table, operation }, outcome))
    }

    fn edited_files(&self, plan: &Plan) -> Vec<String> {
        plan.table.iter().map(|_| self.fstab.clone()).collect()
    }

    async fn apply(&self, plan: Plan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        let Plan { observed, table, operation } = plan;
        let write = |text| {
            vec![Step::MakeFolders(parent(&self.fstab).to_owned()), Step::write(&self.fstab, text, None)]
        };
        let remove_folder = || vec![Step::run(["rmdir", "--", &observed.path])];
        if let Some(table) = &table {
            if self.backup {
                outcome.set("backup_file", back_up(call, &self.fstab).await?.unwrap_or_default());
            }
            carry_out(write(table), call).await?;
        }
        if let Some(operation) = &operation
            && let Err(error) = self.operate(operation, &observed, call).await
        {
            // An entry that cannot be mounted could stop the next boot.
            if table.is_some() {
                carry_out(write(&observed.table), call).await?;
            }
            if !observed.has_folder {
                // The folder may never have been made, and the first failure is the one to report.
                carry_out(remove_folder(), call).await.ok();
            }
            return Err(error);
        }
        if self.state == State::Absent && observed.has_folder && observed.path.starts_with('/') {
            carry_out(remove_folder(), call).await?;
        }
        Ok(())
    }
}
