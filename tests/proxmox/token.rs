use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::Site;
use crate::lab::proxmox::Options;
use crate::support::run;

#[test]
fn the_site_gets_a_limited_token_and_renews_it() {
    let site = Site::new(Options { hosts: 1, release: 8, ..Options::default() });
    let make = |flags: &[&str]| site.run("token", json!({}), flags).succeeds().never_prints("planted-token");
    let home = || site.lab.state(|state| state["homes"]["pve1"].clone());
    let stored = || serde_json::from_str::<Value>(&site.project.read("proxmox/token.json")).unwrap();
    make(&["--check", "--diff"]);
    assert!(!site.project.path("proxmox").exists() && site.lab.take_events().is_empty());

    make(&["-vvv", "--diff"]);
    let first = stored();
    assert_eq!(site.project.path("proxmox/token.json").metadata().unwrap().permissions().mode(), 0o100600);
    run(site.project.command("sh").args(["-c", "git init -q && git status --short proxmox"]))
        .succeeds()
        .never_prints("proxmox");
    let roles = home()["roles"].to_string();
    assert!(
        roles.contains("VM.Monitor") && !roles.contains("Sys.Modify") && !roles.contains("VM.Console"),
        "{roles}"
    );
    make(&[]).recap("pve1", "changed=0");

    let name = first["token_id"].as_str().unwrap().strip_prefix("rplay@pve!").unwrap();
    let now = jiff::Timestamp::now().as_second();
    let expiry = home()["users"]["rplay@pve"][name]["expire"].as_i64().unwrap();
    assert_eq!((expiry - now + 3600) / 86400, 365);
    site.set(&["homes", "pve1", "users", "rplay@pve", name, "expire"], json!(now + 86400));
    make(&["-vvv", "--diff"]);
    assert_ne!(stored()["token_secret"], first["token_secret"]);
    let tokens = home()["users"]["rplay@pve"].clone();
    assert!(tokens[name].is_null() && tokens.as_object().unwrap().len() == 1, "{tokens}");
}
