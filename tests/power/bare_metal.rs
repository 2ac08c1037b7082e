//! A site without Proxmox, whose machines the operator switches on.

use super::{assert_row, kill_when, plant_backup, play};
use crate::lab::talos::{Mishap, Options, Stage, TalosLab};
use crate::support::Project;

fn running_cluster() -> (TalosLab, Project) {
    let (lab, project) = (TalosLab::start(Options::default()), Project::site());
    lab.configure(&project);
    project.write("talos/talsecret.yaml", crate::talos::secrets());
    play(&project, "talos_phase_a").succeeds();
    lab.forget_events();
    (lab, project)
}

#[test]
fn status_marks_what_is_wrong_and_what_it_cannot_see() {
    let (lab, project) = running_cluster();
    assert_row(&play(&project, "status").exits(2), "! backup", "none");

    // A fresh clone gets its answer without a file being written.
    plant_backup(&project, 5);
    std::fs::remove_dir_all(project.path("talos/out")).unwrap();
    let status = play(&project, "status").succeeds().recap("localhost", "changed=0");
    assert_row(&status, "  worker1", "Talos v1.12.6, as wanted");
    assert_row(&status, "  cp2", "20.00 KB, 16.00 KB in use");
    assert_row(&status, "  Talos CA", "in 36");
    assert_row(&status, "  backup", "5 hours old");
    assert!(!project.path("talos/out").exists());

    let talconfig = lab.talconfig(&["cp1", "cp2", "worker1"]).replace("v1.12.6", "v1.12.7");
    project.write("talos/talconfig.yaml", talconfig);
    lab.arrange("worker1", "Version", Mishap::Hang);
    let strict =
        "-e noble_status_timeout=12 -e noble_status_backup_hours=4 -e noble_status_certificate_days=400";
    let status = play(&project, &format!("status --check {strict}")).exits(2);
    assert_row(&status, "! worker1", "no answer within 12 s");
    assert_row(&status, "! cp1", "wants Talos v1.12.7");
    assert_row(&status, "! cp3", "none of the control planes is this member");
    assert_row(&status, "! talosconfig", "expires soon");
    assert_row(&status, "! backup", "older than 4 hours");

    lab.power_off("cp2");
    lab.power_off("cp3");
    let status = play(&project, "status -e noble_talos_check_kubernetes=true").exits(2);
    assert_row(&status, "! cp1", "no leader");
    assert_row(&status, "! cp2", "does not answer");
    assert_row(&status, "! Kubernetes API", "unknown");
}

#[test]
fn a_shutdown_that_was_killed_is_finished_in_order() {
    let (lab, project) = running_cluster();
    play(&project, "shutdown --check").succeeds().prints("Would shut down: worker1, cp1, cp2, cp3");
    play(&project, "shutdown -e noble_talos_nodes=worker1").exits(2).prints("for the whole cluster");
    play(&project, "shutdown -e noble_shutdown_hosts=true").exits(2).prints("has no Proxmox hosts");
    play(&project, "destroy -e noble_destroy_confirm=noble").exits(2).prints("talos_reset.yml");
    assert_eq!(lab.events(&["Shutdown"]), [""; 0]);

    // Until the worker is off, the watcher still requires the control planes.
    lab.arrange("worker1", "Shutdown", Mishap::Hang);
    kill_when(&project, "shutdown", || lab.machine("worker1", |machine| machine.faults.mishaps.is_empty()));
    lab.assert_unharmed();
    lab.expect_outage();
    lab.arrange("cp1", "Shutdown", Mishap::LoseRequest);
    lab.arrange("cp2", "Shutdown", Mishap::LoseReply);
    play(&project, "shutdown").succeeds().prints("Shut down: worker1, cp1, cp2, cp3");
    let events = lab.events(&["Shutdown", "down", "drains"]);
    let first_control_plane = events.iter().position(|event| event.starts_with("cp")).unwrap();
    assert_eq!(events[first_control_plane - 1], "worker1 down", "{events:?}");
    assert_eq!(lab.events(&["drains"]), [""; 0]);
    assert!(lab.names().iter().all(|name| lab.machine(name, |machine| machine.stage == Stage::Off)));
    play(&project, "shutdown").succeeds().recap("localhost", "changed=0").prints("taken to be off: cp1");

    play(&project, "startup --check").succeeds();
    for name in ["cp1", "cp2", "cp3"] {
        lab.begin_power_cycle(name, |_| {});
    }
    play(&project, "startup -e noble_talos_timeout=2").exits(2).prints("worker1");
    lab.begin_power_cycle("worker1", |_| {});
    play(&project, "startup").succeeds();
    assert_eq!(lab.etcd_clusters(), [["cp1", "cp2", "cp3"]]);
}
