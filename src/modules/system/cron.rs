//! `cron`: a named job or a variable in a crontab.

use super::steps::{Presence, Step, carry_out, edited_files};
use super::tools::{check_name, check_one_line, join_lines, query, read_editable, tool};
use crate::error::{Error, Result};
use crate::files::encoding;
use crate::modules::arguments::at_most_one;
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments, choices};
use crate::target::{Command, TempKind, WriteOptions};
use crate::value::Value;

pub const MODULE: Module =
    Module::resource::<Cron>("ansible.builtin.cron", "Manages jobs and variables in a crontab", Place::Host)
        .rehearsable();

/// Ansible's own mark, so that either program finds the other's jobs.
const MARK: &str = "#Ansible: ";

choices! {
    enum SpecialTime {
        Reboot = "reboot", Hourly = "hourly", Daily = "daily", Weekly = "weekly",
        Monthly = "monthly", Yearly = "yearly", Annually = "annually",
    }
}

arguments! {
    struct Cron {
        /// The name that identifies the job, or the variable's name.
        name: String,
        /// The command, or the variable's value.
        job: Option<String> = aliases(&["value"]),
        /// Whether the job or variable is there.
        state: Presence = default("present"),
        /// Whose crontab to change. With `cron_file`, who runs the job.
        user: Option<String>,
        /// A file to change instead, in /etc/cron.d unless the path is absolute.
        cron_file: Option<String>,
        /// The minute, as cron writes it.
        minute: String = default("*"),
        /// The hour.
        hour: String = default("*"),
        /// The day of the month.
        day: String = default("*").aliases(&["dom"]),
        /// The month.
        month: String = default("*"),
        /// The day of the week.
        weekday: String = default("*").aliases(&["dow"]),
        /// Stands for all five times.
        special_time: Option<SpecialTime>,
        /// Keeps the job as a comment.
        disabled: bool = default("false"),
        /// Manages a variable instead of a job.
        env: bool = default("false"),
        /// The variable that a new one follows.
        insertafter: Option<String>,
        /// The variable that a new one precedes.
        insertbefore: Option<String>,
        /// Saves the old crontab in a temporary file, named in `backup_file`.
        backup: bool = default("false"),
    }
}

#[derive(Default)]
struct Crontab {
    path: Option<String>,
    /// `crontab`, with the option that names another user.
    program: Command,
    text: String,
}

struct Plan {
    step: Step,
    before: String,
}

fn declares(line: &str, variable: &str) -> bool {
    line.strip_prefix(variable).is_some_and(|rest| rest.starts_with('='))
}

impl Cron {
    fn times(&self) -> [&str; 5] {
        [&self.minute, &self.hour, &self.day, &self.month, &self.weekday].map(|time| time.trim())
    }

    fn job(&self) -> Result<&str> {
        let job =
            self.job.as_deref().ok_or_else(|| Error::failed("'job' is needed to add a job or variable"))?;
        let job = job.trim_matches(['\r', '\n']);
        check_one_line("job", job).map(|()| job)
    }

    fn check(&self) -> Result<()> {
        check_one_line("name", &self.name)?;
        at_most_one(&[
            ("insertafter", self.insertafter.is_some()),
            ("insertbefore", self.insertbefore.is_some()),
        ])?;
        self.user.iter().try_for_each(|user| check_name("a user", user))?;
        let is_present = self.state == Presence::Present;
        let fault = if self.special_time.is_some() && self.times() != ["*"; 5] {
            "'special_time' cannot be combined with other times"
        } else if self.times().iter().any(|time| time.is_empty() || time.contains(char::is_whitespace)) {
            "each of minute, hour, day, month and weekday must be one word, such as */5 or 1,15"
        } else if self.cron_file.as_deref() == Some("/etc/crontab") {
            "/etc/crontab belongs to the system; name a file in /etc/cron.d"
        } else if is_present && self.cron_file.is_some() && self.user.is_none() {
            "'cron_file' needs 'user'"
        } else if is_present && !self.env && (self.insertafter.is_some() || self.insertbefore.is_some()) {
            "'insertafter' and 'insertbefore' only place variables, so they need 'env'"
        } else {
            return Ok(());
        };
        Err(Error::failed(fault))
    }

    fn edit_variable(&self, lines: &mut Vec<String>) -> Result<()> {
        check_name("a variable", &self.name)?;
        if self.state == Presence::Absent {
            lines.retain(|line| !declares(line, &self.name));
            return Ok(());
        }
        let declaration = format!("{}=\"{}\"", self.name, self.job()?);
        if lines.iter().any(|line| declares(line, &self.name)) {
            lines
                .iter_mut()
                .filter(|line| declares(line, &self.name))
                .for_each(|line| line.clone_from(&declaration));
            return Ok(());
        }
        let place = |other: &String| {
            let index = lines.iter().position(|line| declares(line, other));
            index.ok_or_else(|| Error::failed(format!("the crontab has no variable called '{other}'")))
        };
        let index = match (&self.insertafter, &self.insertbefore) {
            (Some(other), _) => place(other)? + 1,
            (_, Some(other)) => place(other)?,
            _ => 0,
        };
        lines.insert(index, declaration);
        Ok(())
    }

    fn job_line(&self) -> Result<String> {
        let schedule =
            self.special_time.map_or_else(|| self.times().join(" "), |time| format!("@{}", time.as_str()));
        let user = self
            .cron_file
            .as_ref()
            .and(self.user.as_ref())
            .map(|user| format!(" {user}"))
            .unwrap_or_default();
        Ok(format!("{}{schedule}{user} {}", if self.disabled { "#" } else { "" }, self.job()?))
    }

    fn edit_job(&self, lines: &mut Vec<String>) -> Result<()> {
        let mark = format!("{MARK}{}", self.name);
        let job = (self.state == Presence::Present).then(|| self.job_line()).transpose()?;
        let entry: Vec<String> = job.iter().flat_map(|job| [mark.clone(), job.clone()]).collect();
        let mut old = std::mem::take(lines).into_iter().peekable();
        while let Some(line) = old.next() {
            if line == mark {
                old.next_if(|next| !next.starts_with(MARK));
                lines.extend(entry.clone());
            } else {
                lines.push(line);
            }
        }
        if let Some(job) = job.filter(|_| !lines.contains(&mark)) {
            // The same job without a name is adopted, not run twice.
            let is_nameless = |index: &usize| *index == 0 || !lines[index - 1].starts_with(MARK);
            match (0..lines.len()).filter(is_nameless).find(|index| lines[*index] == job) {
                Some(index) => lines.insert(index, mark),
                None => lines.extend(entry),
            }
        }
        Ok(())
    }
}

impl Resource for Cron {
    type Observed = Crontab;
    type Plan = Plan;

    async fn observe(&self, context: &Context) -> Result<Crontab> {
        self.check()?;
        let host = &context.observer;
        if let Some(file) = &self.cron_file {
            let file = host.expand(file).await?;
            let path = if file.starts_with('/') { file } else { format!("/etc/cron.d/{file}") };
            let text = read_editable(host, &path).await?.unwrap_or_default();
            return Ok(Crontab { path: Some(path), text, ..Crontab::default() });
        }
        // Only root may name a user, even its own name.
        let login = host.login().await?;
        let other =
            self.user.as_ref().filter(|user| login.uid == 0 || login.environment.get("USER") != Some(user));
        let program = tool(["crontab"]).args(other.into_iter().flat_map(|user| ["-u", user]));
        let listed = query(host, program.clone().arg("-l")).await?;
        // Taking any other failure for an empty table would wipe the user's jobs.
        let means_empty = ["no crontab", "No such file", "unknown"]
            .iter()
            .any(|words| listed.stderr_text().contains(words));
        let text =
            encoding::to_text(&if means_empty { listed } else { listed.require_success("crontab")? }.stdout);
        // Some crons list the three-line header that they add themselves.
        let header = if text.starts_with("# DO NOT EDIT THIS FILE") { 3 } else { 0 };
        Ok(Crontab { path: None, program, text: text.split_inclusive('\n').skip(header).collect() })
    }

    fn decide(&self, crontab: Crontab) -> Result<Decision<Plan>> {
        let mut lines: Vec<String> = crontab.text.lines().map(str::to_owned).collect();
        if self.env {
            self.edit_variable(&mut lines)?
        } else {
            self.edit_job(&mut lines)?
        }
        let variables =
            lines.iter().filter_map(|line| line.split(char::is_whitespace).next()?.split_once('='));
        let mut outcome = Outcome::ok()
            .with("jobs", lines.iter().filter_map(|line| line.strip_prefix(MARK)).collect::<Value>())
            .with("envs", variables.map(|(name, _)| name).collect::<Value>());
        if let Some(file) = &self.cron_file {
            outcome.set("cron_file", file);
            let name = file.rsplit('/').next().unwrap_or(file);
            if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
                outcome
                    .warnings
                    .push(format!("cron may pass over '{name}'; use only letters, digits, - and _"));
            }
        }
        // cron ignores a last line that has no line break, so adding one is a change too.
        let after = join_lines(&lines);
        if after == crontab.text {
            return Ok(Decision::keep(outcome));
        }
        let after = if after.trim().is_empty() {
            String::new()
        } else {
            format!("{}\n", after.trim_end_matches('\n'))
        };
        let step = match &crontab.path {
            Some(path) if after.is_empty() && !self.env => Step::Remove(path.clone()),
            Some(path) => Step::write(path, &after, crontab.text.is_empty().then_some(0o644)),
            None => Step::Run(crontab.program.arg("-").stdin(encoding::to_bytes(&after))),
        };
        let of_user =
            self.user.as_ref().map_or("crontab".to_owned(), |user| format!("crontab for user \"{user}\""));
        let diff = Diff::new(crontab.path.unwrap_or(of_user), &crontab.text, after);
        Ok(Decision::change(Plan { step, before: crontab.text }, outcome.with_diff(diff)))
    }

    fn edited_files(&self, plan: &Plan) -> Vec<String> {
        match &plan.step {
            // Users' tables are wherever `crontab` keeps them.
            Step::Run(_) => vec!["/var/spool/cron".to_owned()],
            step => edited_files(std::slice::from_ref(step)),
        }
    }

    async fn apply(&self, plan: Plan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        if self.backup {
            let path = call.target.temp(TempKind::File, None, "crontab", "").await?;
            call.target.write(&path, encoding::to_bytes(&plan.before), &WriteOptions::default()).await?;
            outcome.set("backup_file", path);
        }
        carry_out(vec![plan.step], call).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::Arguments;
    use crate::value::map;

    #[test]
    fn a_mark_without_its_job_does_not_swallow_the_next_one() {
        let task = Cron::parse(map! { "name" => "a", "state" => "absent" }, "cron").unwrap();
        let mut lines = ["#Ansible: a", "#Ansible: b", "@daily b"].map(str::to_owned).to_vec();
        task.edit_job(&mut lines).unwrap();
        assert_eq!(lines, ["#Ansible: b", "@daily b"]);
    }

    #[test]
    fn a_job_cannot_add_a_line() {
        let task = Cron::parse(map! { "name" => "a", "job" => "true\n* * * * * false" }, "cron").unwrap();
        assert!(task.decide(Crontab::default()).is_err());
    }
}
