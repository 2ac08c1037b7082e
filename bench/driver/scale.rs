//! Runs rplay on work of one size and of ten times that, to show how its cost grows.

use crate::contest::{Contest, Work};
use crate::growth::IDIOMS;
use crate::lab::hosts::Host;
use crate::timing::{self, show};
use crate::works::{controller_play, playbooks};

const HOSTVARS: &str = "{% for name in groups.lab %}{{ hostvars[name].address }} {{ name }}\\n{% endfor %}";

pub fn play(task: &str) -> String {
    format!("- hosts: lab\n  gather_facts: false\n  tasks:\n    - {task}\n")
}

pub fn measure(contest: &Contest) {
    let (project, host) = (playbooks(), Host::start("node"));
    let variables: String =
        host.variables().iter().map(|(name, value)| format!("{name}='{value}'\n")).collect();
    let hosts = |count: usize| {
        let names: String = (0..count).map(|number| format!("h{number} number={number}\n")).collect();
        project.write(
            "hosts",
            format!("[lab]\n{names}[lab:vars]\naddress='host-{{{{ number }}}}'\n{variables}"),
        );
    };
    let run = |playbook: &str| {
        project.write("play.yml", playbook);
        timing::with_memory(contest.rplay(&Work::new(&project, "-i hosts play.yml", &[])))
    };
    // `work` sets up one size, and returns the playbook.
    let row = |title: &str, size: usize, work: &dyn Fn(usize) -> String| {
        let [(small, _), (large, megabytes)] = [size / 10, size].map(|size| run(&work(size)));
        let growth = large.time.div_duration_f64(small.time);
        println!(
            "| {title} | {} | {} | {growth:.1}× | {megabytes:.0} MB |",
            show(small.time),
            show(large.time)
        );
    };

    hosts(1);
    run(&project.read("remote.yml"));
    println!(
        "\n| Work | At a tenth of the size | At full size | Growth | Peak memory |\n|---|---|---|---|---|"
    );
    row("5,000 tasks", 5000, &controller_play);
    row("10,000 loop items on a host", 10_000, &|count| {
        play(&format!(
            "{{stat: {{path: '/srv/{{{{ item }}}}'}}, loop: '{{{{ range({count}) | list }}}}', register: seen}}"
        ))
    });
    row("10,000 inventory hosts", 10_000, &|count| {
        hosts(count);
        play("set_fact: {label: '{{ inventory_hostname }} {{ address }}'}\n    - debug: {var: label}")
    });
    row("A template over 1,000 hosts' `hostvars`", 1000, &|count| {
        hosts(count);
        play(&format!("{{debug: {{msg: \"{HOSTVARS}\"}}, run_once: true}}"))
    });
    row("1,000 SSH connections, `read-only.yml`", 1000, &|count| {
        hosts(count);
        project.read("read-only.yml")
    });
    hosts(1);
    for (title, size, rest) in IDIOMS {
        row(title, size, &|size| {
            format!("- {{hosts: localhost, gather_facts: false, {}}}", rest(&project, size))
        });
    }
}
