//! What tasks cost in round trips and in memory.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use crate::lab::hosts::Host;
use crate::support::Project;

const UNCHANGED: [&str; 16] = [
    "file: {path: /srv/folder, state: directory, owner: root, mode: '0755'}",
    "file: {path: /srv/folder, recurse: true, group: root}",
    "file: {path: /srv/link, src: folder, state: link}",
    "copy: {content: text, dest: /srv/text, owner: root, group: root}",
    "copy: {src: tree/leaf, dest: /srv/folder}",
    "copy: {src: tree, dest: /srv/}",
    "copy: {src: /srv/text, dest: /srv/twin, remote_src: true}",
    "template: {src: files/tree/leaf, dest: /srv/rendered, validate: 'true %s'}",
    "lineinfile: {path: /srv/lines, line: one, create: true, mode: '0600'}",
    "stat: {path: /srv/text}",
    "find: {paths: /srv, recurse: true, age: 1d}",
    "fetch: {src: /srv/text, dest: fetched}",
    "command: touch /srv/made creates=/srv/made",
    "shell: echo $HOME",
    "{file: {path: '/srv/{{ item }}', state: directory}, loop: '{{ range(20) | list }}'}",
    "{stat: {path: '/srv/{{ item }}'}, loop: [text, lines, missing], register: found}",
];

const STRETCH: &[&str] = &[
    "file: {path: /srv/folder, state: directory}",
    "set_fact: {word: text}",
    "{command: 'false', when: word != 'text'}",
    "{copy: {content: '{{ word }}', dest: /srv/text}, register: copied}",
    "debug: {var: copied}",
    "{file: {path: '/srv/{{ item }}', state: directory}, with_items: [1, 2]}",
    "lineinfile: {path: /srv/lines, line: one}",
];

/// Passes one connection on to `port`, and adds a byte to `tally` whenever the client speaks after an answer.
fn counting_relay(port: u16, tally: PathBuf) -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let own_port = listener.local_addr().unwrap().port();
    let mut tally = fs::File::create(tally).unwrap();
    thread::spawn(move || {
        let (client, server) = (listener.accept()?.0, TcpStream::connect((Ipv4Addr::LOCALHOST, port))?);
        let answered = Arc::new(AtomicBool::new(false));
        let (from, to, answering) = (server.try_clone()?, client.try_clone()?, answered.clone());
        thread::spawn(move || {
            pass_on(from, to, || {
                // The rest of a batch gets time to go out, even on a busy machine, before the first answer comes in.
                thread::sleep(Duration::from_millis(100));
                answering.store(true, Ordering::SeqCst);
            })
        });
        pass_on(client, server, || {
            if answered.swap(false, Ordering::SeqCst) {
                tally.write_all(b".").unwrap();
            }
        })
    });
    own_port
}

fn pass_on(mut from: TcpStream, mut to: TcpStream, mut before_each: impl FnMut()) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    to.set_nodelay(true)?;
    while let length @ 1.. = from.read(&mut buffer)? {
        before_each();
        to.write_all(&buffer[..length])?;
    }
    to.shutdown(Shutdown::Write)
}

#[test]
fn an_unchanged_task_or_a_stretch_of_them_takes_one_round_trip() {
    const REPEATS: usize = 4;
    let (host, project) = (Host::start("node"), Project::new());
    let port = counting_relay(host.port(), project.path("tally"));
    project.write("files/tree/leaf", "leaf").write("files/tree/sub/inner", "inner");
    project.write(
        "hosts",
        format!("{} ansible_port={port} ansible_host_key_checking=false", host.inventory_line()),
    );
    let mark = "set_fact: {marks: \"{{ marks | default([]) + [lookup('file', 'tally') | length] }}\"}";
    let measured = UNCHANGED.iter().flat_map(|task| [[*task, mark]; REPEATS]).flatten();
    let store = "{copy: {content: '{{ marks }}', dest: ./marks}, delegate_to: localhost}";
    let together = [STRETCH, &[mark]].concat().repeat(REPEATS);
    let tasks = UNCHANGED.into_iter().chain([mark]).chain(measured).chain(together).chain([store]);
    let tasks: String = tasks.flat_map(|task| ["  - ", task, "\n"]).collect();
    project
        .play(&format!("- hosts: node\n  gather_facts: false\n  tasks:\n{tasks}"), &["-i", "hosts"])
        .succeeds();

    let marks: Vec<usize> = serde_json::from_str(&project.read("marks")).unwrap();
    let trips: Vec<_> = marks.windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert_eq!(trips.len(), (UNCHANGED.len() + 1) * REPEATS);
    // A busy machine can split a batch, which adds to the count, but nothing can take from it.
    for (task, counts) in UNCHANGED.iter().chain(&["the stretch"]).zip(trips.chunks(REPEATS)) {
        assert_eq!(counts.iter().min(), Some(&1), "{task}");
    }
}

#[test]
fn a_large_file_is_never_held_in_memory() {
    const MEBIBYTES: u64 = 48;
    let (host, project) = (Host::start("node"), Project::new());
    project.write("hosts", host.inventory_line());
    fs::File::create(project.path("large")).unwrap().set_len(MEBIBYTES << 20).unwrap();
    let playbook = r#"
- hosts: node
  gather_facts: false
  tasks:
    - ping:
    - &peak {shell: "awk '/VmHWM/ { print $2 }' /proc/$PPID/status >>peaks", delegate_to: localhost}
    - copy: {src: large, dest: /srv/large}
    - fetch: {src: /srv/large, dest: back, flat: true}
    - *peak
"#;
    project.play(playbook, &["-i", "hosts", "--diff"]).succeeds();
    let peaks: Vec<u64> = project.read("peaks").lines().map(|kibibytes| kibibytes.parse().unwrap()).collect();
    assert!(peaks[1] - peaks[0] < (MEBIBYTES << 10) / 2, "{peaks:?}");
    assert_eq!(fs::metadata(project.path("back")).unwrap().len(), MEBIBYTES << 20);
}
