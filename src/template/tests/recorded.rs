//! Answers recorded from real Ansible. `scripts/record-templates` records them again.

use super::World;
use crate::python::json;
use crate::value::Value;

#[test]
fn awkward_templates_match_ansible() {
    compare(include_str!("../../../tests/conformance/templates.json"));
}

#[test]
fn every_filter_test_method_and_lookup_matches_ansible() {
    compare(include_str!("../../../tests/conformance/expressions.json"));
}

fn compare(recording: &str) {
    let recording = json::loads(recording).unwrap();
    let world = World::new(&json::dumps(recording.get("vars").unwrap(), None, false, false));
    for (name, content) in recording.get("includes").unwrap().as_map().unwrap() {
        world.write(name.as_str().unwrap(), content.as_str().unwrap());
    }
    let mut misses = Vec::new();
    for section in ["inline", "files"] {
        let cases = recording.get(section).unwrap().as_list().unwrap();
        assert!(!cases.is_empty());
        for case in cases {
            let template = case.get("template").unwrap().as_str().unwrap();
            let ours = if section == "files" {
                world.write("subject.j2", template);
                world.render("{{ lookup('template', 'subject.j2') }}")
            } else {
                world.render(template)
            };
            // As JSON, 1 differs from 1.0 and from true. The given recording has some keys sorted.
            let is_ordered = recording.get("ordered").is_some();
            let spell = |value: &Value| json::dumps(value, None, !is_ordered, false);
            // A case that `differs` gives the reason, and rplay's own answer unless that is to fail.
            let expected = case.get(if case.get("differs").is_some() { "rplay" } else { "value" });
            let (ours, theirs) = (ours.as_ref().map(spell), expected.map(spell));
            assert!(case.get("value").or(case.get("fails")).is_some(), "{template} has no recorded answer");
            if ours.as_ref().ok() != theirs.as_ref() {
                let ours = ours.unwrap_or_else(|error| format!("fails: {error}"));
                misses.push(format!(
                    "{template}\n  expected: {}\n  rplay:    {ours}",
                    theirs.as_deref().unwrap_or("fails")
                ));
            }
        }
    }
    assert!(misses.is_empty(), "{} differ:\n{}", misses.len(), misses.join("\n"));
}
