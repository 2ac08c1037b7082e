//! `rplay vars` and `rplay completions`.

use crate::support::{Project, run};

#[test]
fn vars_shows_where_a_value_was_set_and_what_it_overrode() {
    let project = Project::new();
    project
        .write("hosts", "[web]\nw1 ansible_password=tangovictor\n")
        .write("group_vars/all.yml", "---\nport: 80\nurl: 'http://{{ inventory_hostname }}:{{ port }}'\n")
        .write("host_vars/w1.yml", "port: 8080\n")
        .write("roles/site/defaults/main.yml", "other: 1\nport: 1\n")
        .write("play.yml", "- {name: Web, hosts: web, roles: [site]}\n");
    let place = |file: &str| project.path(file).display().to_string();
    let port = project.rplay(&["vars", "-i", "hosts", "w1", "port"]).succeeds();
    let (host, all) = (place("host_vars/w1.yml"), place("group_vars/all.yml"));
    assert_eq!(port.stdout, format!("port = 8080\n  set at {host}:1:1\n  overrides 80, set at {all}:2:1\n"));
    project
        .rplay(&["vars", "-i", "hosts", "w1"])
        .prints("url = \"http://w1:8080\"")
        .never_prints("tangovictor");
    project
        .rplay(&["vars", "-i", "hosts", "w1", "port", "-p", "play.yml"])
        .prints("'Web'")
        .prints("defaults/main.yml:2:1");
    project.rplay(&["vars", "-i", "hosts", "w1", "prot"]).exits(1).prints("did you mean 'port'?");
    project.rplay(&["vars", "-i", "hosts", "w2"]).exits(1).prints("did you mean 'w1'?");
}

#[test]
fn completions_and_the_manual_page_know_the_flags() {
    let project = Project::new();
    project.write("rplay.bash", project.rplay(&["completions", "bash"]).succeeds().stdout);
    let complete = "source rplay.bash; COMP_WORDS=(rplay --resu); COMP_CWORD=1; _rplay rplay --resu rplay; echo $COMPREPLY";
    run(project.command("bash").args(["-c", complete])).succeeds().prints("--resume");
    project.rplay(&["completions", "man"]).succeeds().prints(".TH rplay 1").prints("\\-\\-skip\\-tags");
}
