//! Several runs at once, in one project.

use std::collections::BTreeSet;

use crate::lab::talos::{Options, TalosLab};
use crate::support::{Project, Run, run, tool};

fn at_once(project: &Project, count: usize, arguments: impl Fn(usize) -> Vec<String>) -> Vec<Run> {
    std::thread::scope(|scope| {
        let start = |arguments: Vec<String>| {
            scope.spawn(move || project.rplay(&Vec::from_iter(arguments.iter().map(String::as_str))))
        };
        let runs: Vec<_> = (0..count).map(arguments).map(start).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    })
}

fn play(tasks: &str) -> String {
    format!("- hosts: localhost\n  gather_facts: false\n  tasks:\n{tasks}")
}

#[test]
fn rival_runs_share_one_set_of_secrets_and_all_reach_the_kubeconfig() {
    let lab = TalosLab::start(Options { control_planes: 1, workers: 0, ..Options::default() });
    let project = Project::site();
    lab.configure(&project);
    let generate = "    - rplay.talos.secrets: {talconfig: talos/talconfig.yaml, output_dir: talos/out}\n    \
        - rplay.talos.config: {talconfig: talos/talconfig.yaml, output_dir: talos/out, offline: true}\n    \
        - debug: {msg: \"digest {{ lookup('file', 'talos/talsecret.yaml') | hash }}\"}\n";
    project.write("generate.yml", play(generate));
    let runs: Vec<_> =
        at_once(&project, 4, |_| vec!["generate.yml".into()]).into_iter().map(Run::succeeds).collect();
    let digests: BTreeSet<_> =
        runs.iter().map(|run| run.stdout.lines().find(|line| line.contains("digest ")).unwrap()).collect();
    assert_eq!(digests.len(), 1);
    project.rplay(&["generate.yml"]).succeeds().recap("localhost", "changed=0");
    project.rplay(&["playbooks/talos_phase_a.yml"]).succeeds();

    // Half of the runs reach the file through a link from another folder.
    std::os::unix::fs::symlink("talos/kubeconfig", project.path("link")).unwrap();
    let merge = "    - rplay.talos.kubeconfig:\n        talosconfig: talos/out/talosconfig\n        \
        path: \"{{ ['link', 'talos/kubeconfig'][run | int % 2] }}\"\n        context: rival-{{ run }}-{{ item }}\n      \
        loop: [a, b, c]\n";
    project.write("merge.yml", play(merge));
    for run in at_once(&project, 6, |index| vec!["merge.yml".into(), format!("-erun={index}")]) {
        run.succeeds();
    }
    let mut kubectl = project.command(tool("kubectl"));
    let contexts =
        run(kubectl.args("--kubeconfig link config get-contexts -o name".split(' '))).succeeds().stdout;
    assert_eq!(contexts.lines().count(), 6 * 3 + 1, "{contexts}");
}

#[test]
fn rival_runs_agree_on_a_generated_password() {
    let project = Project::new();
    let task = "    - copy: {content: \"{{ lookup('password', 'store/' ~ item) }}\", dest: '{{ run }}-{{ item }}'}\n      \
        loop: '{{ range(10) | list }}'\n";
    project.write("play.yml", play(task));
    for run in at_once(&project, 4, |index| vec!["play.yml".into(), format!("-erun={index}")]) {
        run.succeeds();
    }
    for (run, item) in (0..4).flat_map(|run| (0..10).map(move |item| (run, item))) {
        assert_eq!(project.read(&format!("{run}-{item}")), project.read(&format!("store/{item}")).trim_end());
    }
}

/// Whichever run held the journal last, it holds that run alone, whole.
#[test]
fn rival_runs_leave_one_sound_journal() {
    let project = Project::new();
    let tasks = "    - {set_fact: {mark: '{{ run }}-{{ item }}'}, loop: '{{ range(50) | list }}'}\n    \
        - assert: {that: mended is defined}\n    - copy: {content: '{{ mark }}', dest: out}\n";
    project.write("play.yml", play(tasks));
    let runs = at_once(&project, 8, |index| vec!["play.yml".into(), format!("-erun={index}")]);
    let holders = runs
        .into_iter()
        .map(|run| run.exits(2))
        .enumerate()
        .filter(|(_, run)| run.output().contains("--resume"));
    let resume = |index| project.rplay(&["play.yml", "--resume", "-emended=1", &format!("-erun={index}")]);
    // The journal of any other run is refused, since that read another value.
    let last = holders.map(|(index, _)| index).find(|index| resume(*index).code == Some(0)).unwrap();
    assert_eq!(project.read("out"), format!("{last}-49"));
}
