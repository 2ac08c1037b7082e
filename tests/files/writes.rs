//! Diffs, refusals, and what a write leaves behind.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Project, Run, repository};

pub fn tasks(project: &Project, tasks: &[&str], flags: &[&str]) -> Run {
    let tasks: String = tasks.iter().flat_map(|task| ["  - ", task, "\n"]).collect();
    project.play(&format!("- hosts: localhost\n  gather_facts: false\n  tasks:\n{tasks}"), flags)
}

pub fn names(project: &Project, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(project.path(folder)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn a_dry_run_shows_diffs_and_changes_nothing() {
    let project = Project::new();
    project.write("etc/conf", "a=1\n").write("files/binary", "\0").write("files/large", "x".repeat(200_000));
    let steps = [
        "copy: {content: \"a=2\\n\", dest: etc/conf}",
        "lineinfile: {path: etc/conf, line: b=1, mode: '0600'}",
        "copy: {src: binary, dest: etc/}",
        "copy: {src: large, dest: etc/}",
        "file: {path: etc/folder, state: directory, owner: not-made-yet}",
        "file: {path: etc, state: absent}",
    ];
    tasks(&project, &steps, &["--check", "--diff"])
        .succeeds()
        .recap("localhost", "changed=6")
        .prints("-a=1\n+a=2\n")
        .prints("--- before: etc/conf (content)")
        .prints("+b=1\n")
        .prints("+    \"mode\": \"0600\"")
        .prints("diff skipped: source file appears to be binary")
        .prints("diff skipped: source file size is greater than 104448")
        .prints("failed to look up user not-made-yet")
        .prints("-            \"etc/conf\"");
    assert_eq!(
        (names(&project, "etc"), project.read("etc/conf")),
        (vec!["conf".to_owned()], "a=1\n".to_owned())
    );
}

#[test]
fn refused_content_leaves_no_trace() {
    let project = Project::new();
    project.write("etc/conf", "old");
    for (arguments, complaint) in [
        ("backup: true, validate: 'false %s'", "failed to validate"),
        ("backup: true, validate: 'no-such-checker %s'", "No such file"),
        ("validate: 'true'", "validate must contain %s"),
        ("owner: no-such-user", "failed to look up user no-such-user"),
        ("mode: u=q", "mode must be in octal or symbolic form"),
    ] {
        tasks(&project, &[&format!("copy: {{content: new, dest: etc/conf, {arguments}}}")], &[])
            .exits(2)
            .prints(complaint);
        assert_eq!(
            (names(&project, "etc").len(), project.read("etc/conf").as_str()),
            (1, "old"),
            "{arguments}"
        );
    }
}

#[test]
fn backups_within_one_second_are_all_kept() {
    let project = Project::new();
    project.write("etc/conf", "0");
    tasks(&project, &["{copy: {content: '{{ item }}', dest: etc/conf, backup: true}, loop: [a, b, c]}"], &[])
        .succeeds();
    let mut contents: Vec<_> =
        names(&project, "etc").iter().map(|name| project.read(&format!("etc/{name}"))).collect();
    contents.sort();
    assert_eq!(contents, ["0", "a", "b", "c"]);
}

#[test]
fn a_vault_file_is_copied_as_its_clear_text() {
    let project = Project::new();
    project.write("password", "sesame").write("files/key", "the private key\n");
    project.rplay(&["vault", "encrypt", "--vault-password-file", "password", "files/key"]).succeeds();
    let steps = ["copy: {src: key, dest: ./clear}", "copy: {src: key, dest: ./sealed, decrypt: false}"];
    tasks(&project, &steps, &["--vault-password-file", "password", "--diff"])
        .succeeds()
        .never_prints("the private key");
    assert_eq!(project.read("clear"), "the private key\n");
    assert_eq!(project.read("sealed"), project.read("files/key"));
}

#[test]
fn links_in_a_copied_folder_are_followed_unless_they_circle() {
    let project = Project::new();
    project.write("files/tree/sub/leaf", "leaf");
    symlink("sub/leaf", project.path("files/tree/short")).unwrap();
    symlink("..", project.path("files/tree/sub/up")).unwrap();
    let steps = ["copy: {src: tree/, dest: followed}", "copy: {src: tree/, dest: kept, local_follow: false}"];
    tasks(&project, &steps, &[]).succeeds().recap("localhost", "changed=2");
    tasks(&project, &steps, &[]).succeeds().recap("localhost", "changed=0");
    let links =
        ["followed/short", "followed/sub/up", "kept/short"].map(|path| project.path(path).is_symlink());
    assert_eq!((links, project.read("followed/short").as_str()), ([false, true, true], "leaf"));
}

#[test]
fn what_is_in_the_place_of_a_link_stays_whole_without_force() {
    let project = Project::new();
    project.write("files/tree/leaf", "leaf").write("dest/other", "other");
    symlink("nowhere", project.path("files/tree/link")).unwrap();
    symlink("other", project.path("dest/link")).unwrap();
    let mode = || project.path("dest/link").metadata().unwrap().permissions();
    let before = mode();
    tasks(&project, &["copy: {src: tree/, dest: dest, force: false, mode: '0400'}"], &[]).succeeds();
    assert_eq!((mode(), project.read("dest/link").as_str()), (before, "other"));
}

#[test]
fn mistakes_are_named() {
    let project = Project::new();
    project.write("conf", "a\n").write("out/inner/kept", "");
    for (task, complaint) in [
        ("file: {path: [a, b], state: directory}", "a list is not a path"),
        ("file: {path: '', state: touch}", "the path is empty"),
        ("file: {path: out, src: conf, state: link, force: true}", "is not empty"),
        ("lineinfile: {path: conf, regexp: '(', line: x}", "not a valid regular expression"),
        ("lineinfile: {path: out, line: x}", "is a directory"),
        ("replace: {path: conf, regexp: a, encoding: klingon}", "'klingon' is not supported"),
        (
            "fetch: {src: '../../../../../../../../..{{ playbook_dir }}/conf', dest: out}",
            "would be stored outside",
        ),
        ("command: {cmd: \"echo it's\"}", "No closing quotation"),
        ("find: {paths: out, age: soon}", "failed to process age"),
    ] {
        tasks(&project, &[task], &[]).exits(2).prints(complaint);
    }
    assert_eq!(names(&project, "out"), ["inner"]);
}

#[test]
fn what_ansible_would_get_wrong_is_refused() {
    let project = Project::new();
    project.write("files/one", "1").write("from/a", "first").write("from/b", "second").write("to/a", "old");
    project.write("ini", "a = 1\n");
    symlink("a", project.path("to/b")).unwrap();
    symlink("circle", project.path("circle")).unwrap();
    let zip = repository().join("tests/differential/cases/unarchive/files/pkg.zip");
    fs::copy(zip, project.path("files/pkg.zip")).unwrap();
    for (task, complaint) in [
        ("copy: {src: '{{ playbook_dir }}/files/one/', dest: to/}", "ends with a slash, but is a file"),
        ("copy: {src: from/, dest: ./to, remote_src: true}", "are one file"),
        ("file: {path: to/b, src: from/a, state: hard, mode: '0600'}", "symbolic link to another file"),
        ("file: {path: ., src: ./to, state: hard, mode: '0700'}", "already exists as a directory"),
        ("lineinfile: {path: circle, line: x, create: true}", "Too many levels"),
        (
            "ini_file: {path: ini, option: a, value: 2, section_has_values: [{option: b}]}",
            "section_has_values",
        ),
        ("unarchive: {src: pkg.zip, dest: to, extra_opts: [-j], mode: '0600'}", "extra_opts put"),
    ] {
        tasks(&project, &[task], &[]).exits(2).prints(complaint);
    }
    assert_eq!((names(&project, "to").len(), project.read("to/b").as_str()), (2, "old"));
}
