//! `rplay.k8s.resolve_secrets`, with the stand-in `op`.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use crate::support::{Project, Run, repository};

const PLAY: &str = "
- hosts: localhost
  gather_facts: false
  tasks:
    - rplay.k8s.resolve_secrets:
        definition: \"{{ lookup('file', 'objects.json') }}\"
      register: resolved
    - copy: {content: '{{ resolved.resources[0] | to_json }}', dest: result.json}
";

fn resolve(project: &Project, fields: Json) -> Run {
    let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "shop"}});
    secret.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    project.write("objects.json", secret.to_string()).play(PLAY, &["-vvv", "--diff"])
}

fn signed_in(fields: &[(&str, &[u8])]) -> Project {
    let project = Project::new();
    let item = project.path("../op/vaults/vault/item");
    fs::create_dir_all(&item).unwrap();
    fs::write(project.path("../op/session"), "").unwrap();
    fields.iter().for_each(|(name, content)| fs::write(item.join(name), content).unwrap());
    project.provide("op", &repository().join("tests/lab/flux/op.sh"));
    project
}

#[test]
fn each_reference_is_read_once_and_inserted_as_data() {
    let awkward = "hunter2: \"it's\"\n- {{ hunter2 }} ref+op://vault/item/other\n";
    let project = signed_in(&[("awkward", awkward.as_bytes()), ("pin", b"0123456")]);
    let fields = json!({
        "stringData": {
            "whole": "ref+op://vault/item/awkward",
            "inside": "a=ref+op://vault/item/pin+b ref+op://vault/item/pin\nref+ href+x",
        },
        "data": {"generated": BASE64_STANDARD.encode("ref+op://vault/item/awkward")},
    });
    resolve(&project, fields).succeeds().never_prints("hunter2").never_prints("0123456");
    let result: Json = serde_json::from_str(&project.read("result.json")).unwrap();
    assert_eq!(result["stringData"], json!({"whole": awkward, "inside": "a=0123456b 0123456\nref+ href+x"}));
    assert_eq!(result["data"]["generated"], BASE64_STANDARD.encode(awkward));
    assert_eq!(
        fs::read_to_string(project.path("../op/calls")).unwrap(),
        "whoami\nread --no-newline op://vault/item/awkward\nread --no-newline op://vault/item/pin\n"
    );
}

#[test]
fn what_cannot_be_resolved_is_refused() {
    let text = |reference: &str| json!({"stringData": {"key": reference}});
    let project = signed_in(&[("binary", b"\xff\xfe")]);
    resolve(&project, text("ref+vault://secret/shop#key")).exits(2).prints("not ref+vault://");
    resolve(&project, text("ref+op://my vault/item/field")).exits(2).prints("ends at a space");
    resolve(&project, text("ref+op://vault/item/binary")).exits(2).prints("it is not text");

    let without_op = Project::new();
    resolve(&without_op, text("no reference")).succeeds();
    resolve(&without_op, text("ref+op://vault/item/field")).exits(2).prints("install the 1Password CLI");
}
