//! A host whose agent talks nonsense after a sound start fails alone.

use crate::lab::hosts::Host;
use crate::support::Project;

/// Stands in for Python. It runs the real agent, and has it say `$1` in place of its second answer.
const IMPOSTOR: &str = r#"#!/usr/bin/python3
import os, sys
write, answers = os.write, 0
def tamper(descriptor, data):
    global answers
    answers += descriptor == 1 and bytes(data).removeprefix(b"rplay python\n")[:2] == b"r\0"
    if descriptor == 1 and answers == 2:
        exec(open("/srv/" + sys.argv[1]).read())
        os._exit(0)
    return write(descriptor, data)
os.write = tamper
exec(sys.argv[-1], {})
"#;

const BEHAVIOURS: [(&str, &str, &str); 6] = [
    ("garbled", r#"write(1, b"hello there")"#, "garbled"),
    ("oversized", r#"write(1, b"r\xff\xff\xff\xff")"#, "garbled"),
    ("endless", r#"while True: write(1, b"o\0\0\x80\0" + bytes(1 << 15))"#, "more than 256 MiB"),
    ("nested", r#"write(1, b"r\0\1\0\0" + b"[" * (1 << 16))"#, "garbled"),
    ("unfitting", r#"write(1, b'r\0\0\0\6"done"')"#, "does not fit the request"),
    ("torn", r#"write(1, b'r\0\0\0\x0c{"exited"')"#, "agent on the host ended"),
];

#[test]
fn a_bad_reply_fails_its_host_alone() {
    let host = Host::builder("box").file("/usr/bin/impostor", IMPOSTOR, 0o755).start();
    let line = |name: &str| host.inventory_line().replacen("box", name, 1);
    let mut inventory = line("sound") + "\n";
    for (name, behaviour, _) in BEHAVIOURS {
        host.write(&format!("/srv/{name}"), behaviour);
        inventory += &format!("{} ansible_python_interpreter='/usr/bin/impostor {name}'\n", line(name));
    }
    let project = Project::new();
    project.write("hosts", inventory);
    let playbook = "- hosts: all\n  gather_facts: false\n  tasks:\n    - command: 'true'\n    \
        - copy: {content: x, dest: '/srv/reached-{{ inventory_hostname }}'}\n";
    let mut run =
        project.play(playbook, &["-i", "hosts"]).fails().recap("sound", "ok=2 failed=0 unreachable=0");
    for (name, _, reason) in BEHAVIOURS {
        let verdict = run.stdout.lines().find(|line| line.starts_with(&format!("fatal: [{name}]")));
        assert!(verdict.is_some_and(|line| line.contains(reason)), "{name}:\n{}", run.output());
        run = run.recap(name, "ok=0");
    }
    assert_eq!(host.run("cd /srv; echo reached-*").stdout, "reached-sound\n");
}
