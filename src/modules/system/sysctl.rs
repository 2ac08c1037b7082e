//! `sysctl`: a kernel parameter, in its file and in the running kernel.

use futures_util::try_join;

use super::steps::{Presence, Step, carry_out, decision, edited_files};
use super::tools::{check_name, check_one_line, join_lines, query, read_editable, tool};
use crate::error::{Error, Result};
use crate::modules::files::paths::HostPath;
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments};
use crate::value::Value;

pub const MODULE: Module =
    Module::resource::<Sysctl>("ansible.posix.sysctl", "Sets a kernel parameter", Place::Host).rehearsable();

arguments! {
    struct Sysctl {
        /// The parameter, such as `vm.swappiness`.
        name: String = aliases(&["key"]),
        /// Its value. Booleans are written as 1 and 0.
        value: Option<String> = aliases(&["val"]),
        /// Whether the file sets the parameter.
        state: Presence = default("present"),
        /// The file.
        sysctl_file: HostPath = default("/etc/sysctl.conf"),
        /// Loads the whole file when it changes, or when the kernel's value differs.
        reload: bool = default("true"),
        /// Sets this one value in the kernel when it differs.
        sysctl_set: bool = default("false"),
        /// Passes over parameters that the kernel does not have.
        ignoreerrors: bool = default("false"),
    }
}

struct Observed {
    path: String,
    text: String,
    /// The running kernel's value; empty if it has no such parameter.
    live: String,
}

fn setting(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=').filter(|_| !line.trim_start().starts_with(['#', ';']))?;
    Some((name.trim(), value.trim()))
}

impl Sysctl {
    fn wanted(&self) -> Result<Option<&str>> {
        if self.state == Presence::Absent {
            return Ok(None);
        }
        let value = self.value.as_deref().map(str::trim).filter(|value| !value.is_empty());
        let value = value.ok_or_else(|| Error::failed("'value' is needed, and cannot be empty"))?;
        check_one_line("value", value)?;
        Ok(Some(Value::from(value).to_flag().map_or(value, |flag| if flag { "1" } else { "0" })))
    }

    /// The new text, unless the file is right. The last setting of a name is the one that counts.
    fn edit(&self, text: &str, wanted: Option<&str>) -> Option<String> {
        let name = self.name.trim();
        let is_ours = |line: &str| setting(line).is_some_and(|(found, _)| found == name);
        if text.lines().rfind(|line| is_ours(line)).and_then(setting).map(|(_, value)| value) == wanted {
            return None;
        }
        let mut new = wanted.map(|value| format!("{name}={value}"));
        let lines =
            text.lines().filter_map(|line| if is_ours(line) { new.take() } else { Some(line.to_owned()) });
        Some(join_lines(lines) + &join_lines(new))
    }
}

impl Resource for Sysctl {
    type Observed = Observed;
    type Plan = Vec<Step>;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        let (host, name) = (&context.observer, self.name.trim());
        check_name("a kernel parameter", name)?;
        if name.contains('=') {
            return Err(Error::failed("'name' cannot hold '='").with_hint("give the value in 'value'"));
        }
        let path = self.sysctl_file.expand(context).await?;
        let (text, live) =
            try_join!(read_editable(host, &path), query(host, tool(["sysctl", "-e", "-n", name])))?;
        Ok(Observed { path, text: text.unwrap_or_default(), live: live.stdout_text() })
    }

    fn decide(&self, observed: Observed) -> Result<Decision<Vec<Step>>> {
        let wanted = self.wanted()?;
        let differing = wanted.filter(|value| !value.split_whitespace().eq(observed.live.split_whitespace()));
        let sysctl = || tool(["sysctl"]).args(self.ignoreerrors.then_some("-e"));
        let (mut steps, mut outcome) = (Vec::new(), Outcome::ok());
        // This goes first, so that a value which the kernel refuses does not reach the file.
        if let Some(value) = differing.filter(|_| self.sysctl_set) {
            steps.push(Step::Run(sysctl().arg("-w").arg(format!("{}={value}", self.name.trim()))));
        }
        if let Some(after) = self.edit(&observed.text, wanted) {
            steps.push(Step::write(&observed.path, &after, None));
            outcome.diffs.push(Diff::new(&observed.path, &observed.text, after));
        }
        if self.reload && (differing.is_some() || !steps.is_empty()) {
            steps.push(Step::Run(sysctl().args(["-p", &observed.path])));
        }
        Ok(decision(steps, outcome))
    }

    fn edited_files(&self, steps: &Vec<Step>) -> Vec<String> {
        edited_files(steps)
    }

    async fn apply(&self, steps: Vec<Step>, call: &Call, _: &mut Outcome) -> Result<()> {
        for step in steps {
            // Some versions of sysctl exit with 0 after a refusal.
            let complaints = carry_out(vec![step], call).await?.stderr_text();
            if complaints.contains("setting key") || complaints.contains("permission denied on key") {
                return Err(Error::failed(format!("the kernel refused a setting: {}", complaints.trim())));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::steps::describe;
    use super::*;
    use crate::modules::Arguments;
    use crate::value::map;

    fn steps(text: &str, live: &str) -> Vec<String> {
        let task = Sysctl::parse(map! { "name" => "a.b", "value" => "1 2", "sysctl_set" => true }, "sysctl")
            .unwrap();
        describe(task.decide(Observed { path: "/f".into(), text: text.into(), live: live.into() }).unwrap())
    }

    #[test]
    fn the_file_and_the_kernel_are_each_put_right() {
        assert!(steps("a.b = 1 2\n", "1\t2\n").is_empty());
        assert_eq!(steps("a.b = 1 2\n", "0\n"), ["sysctl -w a.b=1 2", "sysctl -p /f"]);
        assert_eq!(
            steps("a.b=1 2\nc = 1\na.b=0\nc = 2", "1 2"),
            ["write /f: a.b=1 2\nc = 1\nc = 2\n", "sysctl -p /f"]
        );
    }
}
