//! A closed terminal, and releases that a run left pending.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::json;

use super::helm::with_both_helms;
use super::{Bench, Helm, releases, until};
use crate::support::{RPLAY, run};

with_both_helms!(only_what_our_own_dead_run_left_pending_is_recovered);

fn task(image: &str, options: &str) -> String {
    releases::task(json!([{"name": "a", "wait": image == "missing", "values": {"image": image}}]), options)
}

/// Starts it as a shell starts a job, and returns once Helm is in a wait that does not end.
fn start_stuck(bench: &Bench, command: &mut Command) -> Child {
    let job = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    until(|| bench.get("deployments/a")["spec"].to_string().contains("missing"));
    job
}

#[test]
fn a_closed_terminal_ends_the_run_as_ctrl_c_does() {
    let bench = Bench::new("hangup", Helm::V4);
    bench.playing(&task("missing", ""), &[]);
    // The tests themselves may run under nohup.
    let mut job = start_stuck(&bench, bench.command("env").args(["--default-signal=HUP", RPLAY, "play.yml"]));
    kill_process_group(Pid::from_child(&job), Signal::HUP).unwrap();
    assert_eq!(job.wait().unwrap().code(), Some(99));
    until(|| bench.revisions("a") == ["failed"]);

    bench.playing("- shell: kill -HUP $(cat pid) && sleep 0.3\n- command: touch survived", &[]);
    run(bench.command("sh").args(["-c", r#"echo $$ >pid && exec nohup "$0" play.yml"#, RPLAY])).succeeds();
    assert!(bench.project.path("survived").exists());
}

fn only_what_our_own_dead_run_left_pending_is_recovered(helm: Helm, suffix: &str) {
    let bench = Bench::new(&format!("pending-{suffix}"), helm);
    // It outlives rplay, as a Helm that is slow to stop does.
    let script = format!(
        "#!/bin/sh\nexec 3<&0\nsetsid '{}' \"$@\" <&3 &\necho $! >'{}'\nwait $!\n",
        helm.program().display(),
        bench.project.path("helm.pid").display()
    );
    bench.project.write_executable("lasting-helm", &script);
    let mut job =
        start_stuck(&bench, &mut bench.playing(&task("missing", "binary_path: ./lasting-helm"), &[]));
    job.kill().and_then(|()| job.wait()).unwrap();
    let repair = task("web", "");
    bench.play(&repair, &[]).exits(2).prints("is still working on it").never_prints("helm uninstall");

    let pid = Pid::from_raw(bench.project.read("helm.pid").trim().parse().unwrap()).unwrap();
    kill_process(pid, Signal::KILL).unwrap();
    until(|| {
        bench.play(&repair, &["--check"]).output().contains("an interrupted run left it pending-install")
    });
    run(bench.playing(&repair, &[]).env("XDG_STATE_HOME", bench.project.path("another-machine")))
        .exits(2)
        .prints("another helm is working on it");
    assert_eq!(bench.revisions("a"), ["pending-install"]);
    bench.play(&repair, &[]).succeeds().recap("localhost", "changed=1");
    assert_eq!(bench.revisions("a"), ["superseded", "deployed"]);
    assert_eq!(bench.project.home().join(".local/state/rplay/helm").read_dir().unwrap().count(), 0);
}
