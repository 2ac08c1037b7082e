//! Real ansible-runner, with rplay as its `ansible-playbook`, against real hosts.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::linked;
use crate::lab::hosts::Host;
use crate::support::{Project, run, tool};

fn events(project: &Project, job: &str) -> Vec<Json> {
    let files = fs::read_dir(project.path(&format!("{job}/job_events"))).unwrap().flatten();
    files.map(|file| serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap()).collect()
}

#[test]
fn two_slices_run_at_once_and_a_job_can_be_cancelled() {
    let (project, hosts) = (linked(), ["one", "two"].map(Host::start));
    // Neither slice can end before the other has begun.
    let meeting = project.path("meeting").display().to_string();
    let playbook = format!(
        "- hosts: all
  tasks:
    - {{shell: 'touch {meeting}-{{{{ inventory_hostname }}}}', delegate_to: localhost}}
    - {{wait_for: {{path: '{meeting}-{{{{ item }}}}'}}, delegate_to: localhost, loop: [one, two]}}
    - copy: {{dest: /root/slice, content: '{{{{ ansible_hostname }}}}'}}
    - set_stats: {{data: {{host: '{{{{ ansible_hostname }}}}'}}}}
"
    );
    for host in &hosts {
        let name = host.name();
        project.write(&format!("{name}/project/play.yml"), &playbook);
        project.write(&format!("{name}/inventory/hosts"), host.inventory_line());
    }
    let script = "for slice in one two; do
      ansible-runner transmit $slice --ident 1 -p play.yml | ansible-runner worker | ansible-runner process $slice --ident 1 &
    done; wait";
    run(project.command("sh").args(["-c", script])).succeeds().never_prints("\x1b[?7l");
    for host in &hosts {
        let (name, job) = (host.name(), format!("{}/artifacts/1", host.name()));
        assert_eq!(
            (host.read("/root/slice"), project.read(&format!("{job}/status"))),
            (name.into(), "successful".into())
        );
        let events = events(&project, &job);
        let stats = &events.iter().find(|it| it["event"] == "playbook_on_stats").unwrap()["event_data"];
        assert_eq!((&stats["ok"], &stats["artifact_data"]), (&json!({name: 5}), &json!({"host": name})));
        assert!(project.read(&format!("{job}/fact_cache/s1_{name}")).contains("ansible_distribution"));
    }

    let tasks = "[{shell: 'echo $$ >/root/pid; exec sleep 600'}, {command: touch /root/later}]";
    project.write("one/project/play.yml", format!("- {{hosts: all, gather_facts: false, tasks: {tasks}}}"));
    let cancel = "import ansible_runner, os, sys
ran = ansible_runner.run(private_data_dir='one', playbook='play.yml', cancel_callback=lambda: os.path.exists(sys.argv[1]),
    settings={'pexpect_timeout': 0.2})
print(ran.status, [event['event'] for event in ran.events][-1])";
    let cancelled = run(project.command(tool("python")).args(["-c", cancel]).arg(hosts[0].path("/root/pid")));
    cancelled.succeeds().prints("canceled runner_on_start");
    let started = Instant::now();
    while hosts[0].run("kill -0 $(cat /root/pid)").code == Some(0) {
        assert!(started.elapsed() < Duration::from_secs(60), "the command outlived the job");
        std::thread::sleep(Duration::from_millis(100));
    }
    assert!(!hosts[0].path("/root/later").exists());
}
