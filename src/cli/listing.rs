//! `--list-hosts`, `--list-tasks`, `--list-tags` and `--syntax-check`.

use std::collections::BTreeSet;

use super::playbook_flags::Arguments;
use crate::engine::Runner;
use crate::error::Result;
use crate::playbook::{Play, Playbook};
use crate::report::Console;
use crate::value::Value;

pub fn print(playbook: &Playbook, arguments: &Arguments, runner: &mut Runner) -> Result<()> {
    let mut lines = vec![format!("\nplaybook: {}", playbook.path.display())];
    let plays =
        playbook.plays.iter().filter(|_| arguments.list_hosts || arguments.list_tasks || arguments.list_tags);
    for (number, play) in (1..).zip(plays) {
        let (name, patterns, hosts) = runner.preview(play)?;
        lines.push(format!(
            "\n  play #{number} ({}): {name}\tTAGS: [{}]",
            patterns.join(","),
            sorted(&play.inherited.tags, ",")
        ));
        if arguments.list_hosts {
            lines.push(format!("    pattern: {}\n    hosts ({}):", Value::from(patterns), hosts.len()));
            lines.extend(hosts.iter().map(|host| format!("      {host}")));
        }
        let (tasks, tags) = tasks_and_tags(play);
        if arguments.list_tasks {
            lines.push("    tasks:".to_owned());
            lines.extend(tasks);
        }
        if arguments.list_tags {
            lines.push(format!("      TASK TAGS: [{}]", sorted(&tags, ", ")));
        }
    }
    Console::print(&lines.join("\n"));
    Ok(())
}

fn tasks_and_tags(play: &Play) -> (Vec<String>, Vec<String>) {
    let (mut lines, mut tags) = (Vec::new(), Vec::new());
    for step in play.steps.iter() {
        step.for_each_task(false, &mut |task| {
            if !task.implicit {
                let title = if task.name.is_some() { task.title() } else { task.action_name.to_string() };
                lines.push(format!("      {title}\tTAGS: [{}]", sorted(&task.inherited.tags, ", ")));
                tags.extend(task.inherited.tags.iter().cloned());
            }
        });
    }
    (lines, tags)
}

fn sorted(tags: &[String], separator: &str) -> String {
    Vec::from_iter(BTreeSet::from_iter(tags.iter().map(String::as_str))).join(separator)
}
