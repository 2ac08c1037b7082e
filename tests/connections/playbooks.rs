//! Connections as the user of the `rplay` program meets them.

use std::fs;
use std::io::{Read, Write};
use std::process::Stdio;

use tokio::net::TcpSocket;

use crate::lab::hosts::{Host, generate_key};
use crate::support::{Project, RPLAY, Run, run};

const WHO: &str = "
- hosts: all
  gather_facts: false
  tasks:
    - {command: id -un, register: who}
    - debug: {msg: 'I am {{ who.stdout }}'}
";

fn project(inventory: &str) -> Project {
    let project = Project::new();
    project.write("inventory", inventory).write("play.yml", WHO);
    project
}

/// Runs rplay on a terminal, and types each answer once its question has appeared.
fn converse(project: &Project, arguments: &str, dialogue: &[(&str, &str)]) -> Run {
    let line = format!("{} -i inventory {arguments} play.yml", rplay::target::quote(RPLAY));
    let mut script = project.command("timeout");
    script.args(["300", "script", "-qec", &line, "/dev/null"]).env("NO_COLOR", "1").env("TERM", "dumb");
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keyboard, mut screen) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (mut shown, mut byte) = (Vec::new(), [0]);
    for (question, answer) in dialogue {
        let start = shown.len();
        while !shown[start..].ends_with(question.as_bytes()) {
            assert!(
                screen.read_exact(&mut byte).is_ok(),
                "no {question:?} in {}",
                String::from_utf8_lossy(&shown)
            );
            shown.extend(byte);
        }
        writeln!(keyboard, "{answer}").unwrap();
    }
    screen.read_to_end(&mut shown).unwrap();
    Run {
        code: child.wait().unwrap().code(),
        stdout: String::from_utf8_lossy(&shown).into(),
        stderr: String::new(),
    }
}

#[test]
fn an_unreachable_host_is_reported_and_the_others_carry_on() {
    let (host, closed) = (Host::start("alive"), TcpSocket::new_v4().unwrap());
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (line, port) = (host.inventory_line(), closed.local_addr().unwrap().port());
    project(&format!("{line}\n{} ansible_port={port}\n", line.replacen("alive", "dead", 1)))
        .rplay(&["-i", "inventory", "play.yml"])
        .exits(4)
        .prints("fatal: [dead]: UNREACHABLE!")
        .prints(&format!("cannot connect to 127.0.0.1 port {port}: Connection refused"))
        .recap("dead", "ok=0 unreachable=1")
        .recap("alive", "ok=2 unreachable=0");
}

#[test]
fn a_wrong_host_key_stops_the_host_with_advice() {
    let host = Host::start("impostor");
    let project = project(&host.inventory_line());
    let other = generate_key(&project.path("other"), "ed25519", "");
    fs::write(host.known_hosts(), format!("[127.0.0.1]:{} {other}", host.port())).unwrap();
    project
        .rplay(&["-i", "inventory", "play.yml"])
        .exits(4)
        .prints("the host key has changed")
        .prints("known_hosts:1")
        .prints("ssh-keygen -f")
        .recap("impostor", "ok=0 unreachable=1");
    assert!(!host.read("/var/log/sshd.log").contains("Accepted"));
}

#[test]
fn a_new_host_is_asked_about_once_on_a_terminal() {
    let host = Host::start("first");
    let line = format!("{} ansible_ssh_args='-o StrictHostKeyChecking=ask'", host.inventory_line());
    let project = project(&format!("{line}\n{}\n", line.replacen("first", "second", 1)));
    fs::write(host.known_hosts(), "").unwrap();
    let detached = run(project.command("setsid").args(["-w", RPLAY, "-i", "inventory", "play.yml"]));
    detached.exits(4).prints("not in known_hosts");
    converse(&project, "-l first", &[("(yes/no)? ", "no")]).exits(4).prints("you did not trust its key");
    assert_eq!(fs::read_to_string(host.known_hosts()).unwrap(), "");
    converse(&project, "", &[("(yes/no)? ", "yes")]).succeeds();
    assert_eq!(fs::read_to_string(host.known_hosts()).unwrap().lines().count(), 1);
}

#[test]
fn a_passphrase_is_asked_for_once_and_only_for_a_key_that_the_server_takes() {
    let host = Host::start("first");
    let line = format!("{} ansible_ssh_args='-i unwanted -i locked'", host.inventory_line());
    let project = project(&format!("{line}\n{}\n", line.replacen("first", "second", 1)));
    generate_key(&project.path("unwanted"), "ed25519", "other phrase");
    host.write("/etc/lab/authorized_keys", generate_key(&project.path("locked"), "ed25519", "open sesame"));
    converse(&project, "", &[("'locked': ", "wrong"), ("'locked': ", "open sesame")])
        .succeeds()
        .never_prints("unwanted")
        .never_prints("sesame");

    project.write_executable("askpass", "#!/bin/sh\necho open sesame\n");
    let mut rplay = project.command(RPLAY);
    rplay.env("SSH_ASKPASS", project.path("askpass")).env("SSH_ASKPASS_REQUIRE", "force");
    run(rplay.args(["-i", "inventory", "play.yml"])).succeeds();
}

#[test]
fn passwords_come_from_prompts_or_variables_and_need_no_other_program() {
    let host = Host::builder("guarded")
        .sshd_config("PasswordAuthentication yes\nPubkeyAuthentication no")
        .setup("useradd -m -G sudo user; echo user:s3cret-word | chpasswd -c SHA256")
        .start();
    let project = project(&format!("{} ansible_user=user", host.inventory_line()));
    converse(&project, "-k -K -b", &[("password: ", "s3cret-word"), ("]: ", "")])
        .succeeds()
        .prints("I am root")
        .never_prints("s3cret");

    let with = |variables: &str| {
        let variables = format!("ansible_password=s3cret-word {variables}");
        run(project.command(RPLAY).env("PATH", "/nowhere").args([
            "-i",
            "inventory",
            "-e",
            &variables,
            "play.yml",
        ]))
    };
    with("").succeeds().prints("I am user");
    with("ansible_become=true ansible_become_password=s3cret-word").succeeds().prints("I am root");
    with("ansible_become=true ansible_become_password=not-it").exits(2).prints("Incorrect sudo password");
    with("ansible_ssh_args=-oForwardAgent=yes")
        .exits(4)
        .prints("the option forwardagent needs the ssh program");
}

#[test]
fn reset_connection_logs_in_afresh() {
    let host = Host::builder("grouped").setup("useradd -m user").start();
    let playbook = "
- hosts: all
  gather_facts: false
  tasks:
    - {command: usermod -aG staff user, vars: {ansible_user: root}}
    - {command: id -Gn, register: first}
    - {command: gpasswd -d user staff, vars: {ansible_user: root}}
    - {command: id -Gn, register: kept}
    - meta: reset_connection
    - {command: id -Gn, register: fresh}
    - assert: {that: [first.stdout == 'user staff', kept.stdout == 'user staff', fresh.stdout == 'user']}
";
    project(&format!("{} ansible_user=user", host.inventory_line()))
        .play(playbook, &["-i", "inventory"])
        .succeeds();
}
