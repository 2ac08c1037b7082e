//! The lab's watcher must see what the other tests rely on it to see.

use super::*;
use crate::support::{run, tool};

#[test]
fn it_sees_an_outage_and_a_request_to_another_cluster() {
    let site = Site::running(nodes(1, 0));
    site.module("reboot", "drain: false, check_kubernetes: false", &[]).succeeds();
    let violations = site.lab.take_violations();
    let [quorum, api] = violations.as_slice() else { panic!("{violations:?}") };
    assert!(quorum.starts_with("NoQuorum") && api.starts_with("NoApiServer") && api.contains("cp1 Reboot"));

    run(site.project.command(tool("kubectl")).args(["create", "namespace", "stray"])).fails();
    assert!(!site.lab.stranger.take_requests().is_empty());
}
