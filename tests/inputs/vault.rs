//! Vault files pass both ways between `rplay vault` and `ansible-vault`.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Project, RPLAY, Run, run, tool};

const SECRET: &str = "token: s3cret-vâlue\n";

fn project() -> Project {
    let project = Project::new();
    project.write("one", "first password\r\n").write("two", "second\n").write("secret.yml", SECRET);
    project.write_executable("keys-client.sh", "#!/bin/sh\n[ \"$*\" = '--vault-id prod' ] && echo second\n");
    project
}

fn ours(project: &Project, line: &str) -> Run {
    run(project.command(RPLAY).arg("vault").args(line.split(' ')))
}

fn theirs(project: &Project, line: &str) -> Run {
    run(project.command(tool("ansible-vault")).args(line.split(' '))).succeeds()
}

#[test]
fn ansible_opens_what_rplay_encrypts() {
    let project = project();
    let binary: Vec<u8> = (0..=255).collect();
    project.write("binary", &binary).write("empty", "");
    ours(&project, "encrypt --vault-password-file one binary empty").succeeds();
    ours(
        &project,
        "encrypt --vault-id one --vault-id prod@keys-client.sh --encrypt-vault-id prod secret.yml",
    )
    .succeeds();
    assert!(project.read("binary").starts_with("$ANSIBLE_VAULT;1.1;AES256\n"));
    assert!(project.read("secret.yml").starts_with("$ANSIBLE_VAULT;1.2;AES256;prod\n"));
    theirs(&project, "decrypt --vault-id one --vault-id prod@two binary empty secret.yml");
    assert_eq!(fs::read(project.path("binary")).unwrap(), binary);
    assert_eq!([project.read("empty"), project.read("secret.yml")], ["", SECRET]);
}

#[test]
fn rplay_opens_and_rekeys_what_ansible_encrypts() {
    let project = project();
    theirs(&project, "encrypt --vault-id dev@one secret.yml");
    assert_eq!(ours(&project, "view --vault-id two --vault-id one secret.yml").succeeds().stdout, SECRET);
    ours(&project, "rekey --vault-id one --new-vault-id prod@two secret.yml").succeeds();
    ours(&project, "view --vault-id one secret.yml").fails().prints("vault id 'prod'");
    assert_eq!(theirs(&project, "view --vault-id prod@two secret.yml").stdout, SECRET);
    ours(&project, "decrypt --vault-id two secret.yml --output clear.yml").succeeds();
    assert_eq!(project.read("clear.yml"), SECRET);
    assert_eq!(project.path("clear.yml").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_fixed_salt_gives_the_same_bytes() {
    let project = project();
    project.write("ansible.cfg", "[defaults]\nvault_password_file = one\nvault_encrypt_salt = pepper\n");
    let line = "encrypt_string first second --name a --name b";
    assert_eq!(ours(&project, line).succeeds().stdout, theirs(&project, line).stdout);
}

#[test]
fn the_editor_works_on_a_draft_that_does_not_stay() {
    let project = project();
    project.write_executable(
        "editor",
        "#!/bin/sh\necho \"$2\" > draft-path\necho \"$1\" >> \"$2\"\n[ \"$1\" != bad ]\n",
    );
    let edit = |word: &str, line: &str| {
        run(project
            .command(RPLAY)
            .env("EDITOR", format!("./editor {word}"))
            .arg("vault")
            .args(line.split(' ')))
    };
    edit("first", "create --skip-tty-check --vault-id dev@one new/file.yml").succeeds();
    edit("again", "create --skip-tty-check --vault-id dev@one new/file.yml").fails().prints("exists");
    edit("second", "edit --vault-id two --vault-id one new/file.yml").succeeds();
    edit("bad", "edit --vault-id one new/file.yml").fails().prints("unchanged");
    assert!(!fs::exists(project.read("draft-path").trim()).unwrap());
    assert!(project.read("new/file.yml").starts_with("$ANSIBLE_VAULT;1.2;AES256;dev\n"));
    assert_eq!(ours(&project, "view --vault-id one new/file.yml").stdout, "first\nsecond\n");
}

#[test]
fn a_failure_changes_no_file() {
    let project = project();
    ours(&project, "encrypt --vault-id one --vault-id two secret.yml").fails().prints("--encrypt-vault-id");
    ours(&project, "encrypt --vault-id missing secret.yml")
        .fails()
        .prints("cannot read the Vault password file");
    ours(&project, "encrypt --vault-id one secret.yml").succeeds();
    let sealed = project.read("secret.yml");
    ours(&project, "encrypt --vault-id one two secret.yml").fails().prints("already encrypted");
    ours(&project, "decrypt --vault-id one secret.yml two").fails().prints("not vault encrypted");
    assert_eq!([project.read("secret.yml"), project.read("two")], [&sealed, "second\n"]);

    let (kept, last) = sealed.trim_end().split_at(sealed.len() - 3);
    project
        .write("altered", format!("{kept}{}", if last == "30" { "31" } else { "30" }))
        .write("short", &sealed[..99]);
    ours(&project, "view --vault-id one altered").fails().prints("Decryption failed");
    ours(&project, "view --vault-id one short").fails().prints("damaged");
}

#[test]
fn a_password_is_typed_without_echo() {
    const TYPIST: &str = "
import os, pty, sys
child, terminal = pty.fork()
if child == 0:
    os.execv(sys.argv[1], sys.argv[1:])
seen = b''
for prompts in (1, 2):
    while seen.count(b'password: ') < prompts:
        seen += os.read(terminal, 99)
    os.write(terminal, b'second\\n')
while b'successful' not in seen:
    seen += os.read(terminal, 99)
print(seen.decode())
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
";
    let project = project();
    run(project.command(tool("python")).args(["-c", TYPIST, RPLAY, "vault", "encrypt", "secret.yml"]))
        .succeeds()
        .prints("Confirm New Vault password")
        .never_prints("second");
    assert_eq!(ours(&project, "view --vault-id two secret.yml").stdout, SECRET);
}

#[test]
fn playbooks_use_vault_values_and_never_show_them() {
    let project = project();
    project.write("typed", "inline-value").write("hosts", "box ansible_connection=local key=ini-value\n");
    ours(&project, "encrypt --vault-id one secret.yml hosts").succeeds();
    let mut command = project.command(RPLAY);
    command.args(["vault", "encrypt_string", "--vault-id", "two", "--stdin-name", "inline"]);
    project.write(
        "host_vars/box.yml",
        run(command.stdin(File::open(project.path("typed")).unwrap())).succeeds().stdout,
    );
    let playbook = "
- hosts: box
  gather_facts: false
  vars_files: secret.yml
  tasks:
    - copy: {content: '{{ token }} {{ inline }} {{ key }}', dest: out}
    - debug: {msg: 'shown {{ token }} {{ inline }} {{ key }} {{ inline | b64encode }}'}
";
    project
        .play(playbook, &["-i", "hosts", "--diff", "-vvv", "--vault-id", "one", "--vault-id", "two"])
        .succeeds()
        .prints("shown ******** ******** ******** ********")
        .never_prints("s3cret")
        .never_prints("-value");
    assert_eq!(project.read("out"), "s3cret-vâlue inline-value ini-value");
    project.play(playbook, &["-i", "hosts"]).fails().prints("--vault-password-file");
}

#[test]
fn a_syntax_error_in_a_vault_file_shows_no_line() {
    let project = project();
    project.write("group_vars/all.yml", "a: 1\npassword: hunter2: x\n");
    ours(&project, "encrypt --vault-id one group_vars/all.yml").succeeds();
    project
        .rplay(&["inventory", "-i", "a,", "--list", "--vault-id", "one"])
        .fails()
        .prints("all.yml:2")
        .never_prints("hunter2");
}
