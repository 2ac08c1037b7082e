//! Modules are forked from one interpreter on the host, and still see what a new one would.

use std::time::{Duration, Instant};

use super::{host, with_ansible};

const MODULE: &str = r#"#!/usr/bin/python
import os, signal, time
from ansible.module_utils import basic

module = basic.AnsibleModule({"act": {"default": ""}})
was_used, basic.is_used = hasattr(basic, "is_used"), True
try:
    from installed import WORD
except ImportError:
    WORD = None
if module.params["act"] == "hang":
    os.system("sleep 300")
if module.params["act"] == "kill":
    os.system("echo ran >>/srv/killings")
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(300)
module.exit_json(
    parent=os.getppid(), was_used=was_used, word=WORD, zone=time.tzname[0], folder=module.tmpdir,
    cwd=os.getcwd(), uid=os.getuid(), given=os.environ.get("GIVEN"),
)
"#;

const PLAYBOOK: &str = r#"
- hosts: node
  gather_facts: false
  tasks:
    - {probe: , register: first}
    - {probe: , register: given, environment: {GIVEN: word}}
    - {probe: , register: second}
    - assert:
        that:
          - first.parent == second.parent and not second.was_used
          - given.given == 'word' and second.given is none
          - second.cwd == '/root'
    - command: test ! -e {{ second.folder }}

    - shell: |
        mkdir /opt/extra && echo 'WORD = "new"' >/opt/extra/installed.py
        echo /opt/extra >/usr/lib/python3/dist-packages/extra.pth
    - {probe: , register: installed}
    - file: {path: /etc/localtime, src: /usr/share/zoneinfo/Asia/Tokyo, state: link, force: true}
    - {probe: , register: moved}
    - assert: {that: installed.word == 'new' and moved.zone == 'JST'}

    - {probe: , register: guest, become: true, become_user: app, failed_when: guest.uid == 0}
    - command: userdel app

    - command: kill -KILL {{ moved.parent }}
    - {probe: {act: kill}, ignore_errors: true}
    - {probe: {act: hang}, timeout: 2, ignore_errors: true}
    - probe:
"#;

#[test]
fn nothing_of_one_task_reaches_the_next_and_nothing_is_left() {
    let (host, project) = (host("node").start(), with_ansible());
    project.write("hosts", host.inventory_line()).write("library/probe.py", MODULE);
    project.play(PLAYBOOK, &["-i", "hosts"]).succeeds().recap("node", "ignored=2");
    assert_eq!(host.read("/srv/killings"), "ran\n");
    let started = Instant::now();
    while host.run("pgrep 'python|sleep'").code == Some(0) {
        assert!(started.elapsed() < Duration::from_secs(30), "{}", host.run("ps -eo comm").stdout);
        std::thread::sleep(Duration::from_millis(50));
    }
}
