//! What the output of apt-get means for a task's result.

use crate::modules::{Diff, Outcome};
use crate::target::Output;

/// Such as "1 upgraded, 0 newly installed, 0 to remove and 2 not upgraded."
fn is_summary(line: &str) -> bool {
    line.starts_with(|first: char| first.is_ascii_digit()) && line.contains(" upgraded, ")
}

fn reports_change(stdout: &str) -> bool {
    let counts_any = |line: &str| {
        let acted_on = line.split(" and ").next().unwrap_or(line);
        acted_on.split(' ').any(|word| word.parse::<u32>().is_ok_and(|count| count > 0))
    };
    stdout.lines().any(|line| {
        (is_summary(line) && counts_any(line))
            || line.ends_with("not fully installed or removed.")
            || line.starts_with("Del ")
    })
}

/// The part of apt's output that lists the packages.
fn plan_of(stdout: &str) -> String {
    let lines: Vec<&str> = stdout.lines().collect();
    let start = lines
        .iter()
        .position(|line| line.starts_with("Reading state information"))
        .map_or(0, |index| index + 1);
    let end = lines.iter().position(|line| is_summary(line)).map_or(lines.len(), |index| index + 1);
    lines.get(start..end).unwrap_or_default().join("\n")
}

pub fn report(verb: &str, output: &Output) -> Outcome {
    let (stdout, stderr) = (output.stdout_text(), output.stderr_text());
    let outcome = if !output.succeeded() {
        Outcome::failure(format!("apt-get {verb} failed: {}", stderr.trim())).with("rc", output.rc)
    } else if reports_change(&stdout) {
        Outcome::changed().with_diff(Diff::Prepared(plan_of(&stdout)))
    } else {
        Outcome::ok()
    };
    outcome.with("stdout", stdout).with("stderr", stderr)
}

/// For upgrades and cleaning, Ansible repeats the output in `msg`.
pub fn with_message(outcome: Outcome) -> Outcome {
    let message = outcome.fields.get("msg").or(outcome.fields.get("stdout")).cloned();
    outcome.with("msg", message)
}

/// Reports `earlier` work together with `later`.
pub fn combine(earlier: Outcome, mut later: Outcome) -> Outcome {
    later.changed |= earlier.changed;
    later.diffs.splice(..0, earlier.diffs);
    later.warnings.splice(..0, earlier.warnings);
    later.fields = earlier.fields.into_iter().chain(later.fields).collect();
    later
}

/// apt forgets a removed package that no source offers, and then refuses its name.
pub fn names_a_lost_package(outcome: &Outcome) -> bool {
    outcome.fields.get("stderr").is_some_and(|stderr| stderr.to_string().contains("Unable to locate package"))
}

/// The second look decides whether the task succeeded. The first keeps its output if the second did nothing.
pub fn with_second_look(mut first: Outcome, second: Outcome) -> Outcome {
    if first.failed {
        first.fields = Default::default();
    } else if !second.changed && !second.failed {
        return first;
    }
    combine(first, second)
}

#[cfg(test)]
mod tests {
    #[test]
    fn packages_that_are_kept_back_are_no_change() {
        for (stdout, expected) in [
            ("0 upgraded, 0 newly installed, 0 to remove and 12 not upgraded.", false),
            ("10 upgraded, 0 newly installed, 0 to remove and 0 not upgraded.", true),
            ("0 upgraded, 0 newly installed, 1 downgraded, 0 to remove and 0 not upgraded.", true),
            ("0 upgraded, 0 newly installed, 0 to remove.\n1 not fully installed or removed.", true),
        ] {
            assert_eq!(super::reports_change(stdout), expected, "{stdout}");
        }
    }
}
