//! Conditions, and what `--compat 2.18` and `ALLOW_BROKEN_CONDITIONALS` change.

use super::{World, trusted};
use crate::error::{ErrorKind, Result};
use crate::template::{Options, compat_hint};
use crate::value::Value;
use crate::warnings::take_warnings;

const VARIABLES: &str = r#"
word: "yes"
empty: []
flag: true
source: word == 'yes'
from_host: !unsafe 1 == 1
ports: "[{% for port in [1, 2] %}{{ port }}, {% endfor %}]"
"#;
const COMPAT: Options = Options { compat_2_18: true, allow_broken_conditionals: false };

fn condition(world: &World, text: &str) -> Result<bool> {
    world.templar.condition(&trusted(text), &world.scope)
}

#[test]
fn boolean_conditions_are_evaluated() {
    let world = World::new(VARIABLES);
    for text in
        ["flag", " not empty\n", "{{ flag }}", "{{ source }}", r"'\n' | length == 1", "'{{ word }}' == 'yes'"]
    {
        assert!(condition(&world, text).unwrap(), "{text}");
    }
    assert!(!condition(&world, "{{ not flag }}").unwrap());
    assert_eq!(condition(&world, "nowhere").unwrap_err().kind(), ErrorKind::Undefined);
    assert!(
        condition(&world, "{{ word }} == 'yes'").unwrap_err().hint().unwrap().contains("remove the {{ }}")
    );
}

#[test]
fn other_conditions_need_leave() {
    let has_warned = || take_warnings().iter().any(|warning| warning.message().contains("condition"));
    let allowed =
        World::with_options(VARIABLES, Options { allow_broken_conditionals: true, ..Options::default() });
    let (strict, compat) = (World::new(VARIABLES), World::with_options(VARIABLES, COMPAT));
    for (text, truth) in
        [("word", true), ("empty", false), ("{{ empty }}", false), ("none", false), (" ", true)]
    {
        let error = condition(&strict, text).unwrap_err();
        assert!(error.hint().unwrap().contains("--compat 2.18 or ALLOW_BROKEN_CONDITIONALS"), "{text}");
        assert_eq!(condition(&compat, text).unwrap(), truth, "{text}");
        assert!(!has_warned(), "{text}");
    }
    assert!(condition(&allowed, "word").unwrap() && has_warned());
    for (text, truth) in [("empty", false), ("{{ empty }}", false), ("none", false), (" ", true)] {
        assert_eq!(condition(&allowed, text).unwrap(), truth, "{text}");
    }
}

#[test]
fn untrusted_text_is_never_evaluated() {
    for world in [World::new(VARIABLES), World::with_options(VARIABLES, COMPAT)] {
        for text in ["{{ from_host }}", "{{ '1 == ' ~ 1 }}", "{{ flag }} and {{ flag }}"] {
            assert!(condition(&world, text).unwrap_err().message().contains("untrusted"), "{text}");
        }
        assert!(world.templar.condition(&"true".into(), &world.scope).is_err());
        assert!(world.templar.expression(&"flag".into(), &world.scope).is_err());
    }
}

#[test]
fn compat_reads_list_like_text() {
    let (strict, compat) = (World::new(VARIABLES), World::with_options(VARIABLES, COMPAT));
    assert!(compat_hint(&strict.render("{{ ports }}").unwrap()).is_some());
    assert!(strict.render("{{ ports + [3] }}").unwrap_err().hint().unwrap().contains("--compat 2.18"));
    assert_eq!(strict.render("{{ 1 + [3] }}").unwrap_err().hint(), None);
    let cases: [(&str, Value); 8] = [
        ("{{ ports + [3] }}", vec![1, 2, 3].into()),
        ("{% if flag %}{'a': -1}{% endif %}", crate::value::map! { "a" => -1 }.into()),
        ("{% if flag %}True{% endif %}", true.into()),
        ("[{{ word }}]", "[yes]".into()),
        ("[{{ 'true' }}]", "[true]".into()),
        ("{{ [1] | to_json }}", "[1]".into()),
        ("{{ range(2) }}", vec![0, 1].into()),
        ("{{ 'a' if false }}", "".into()),
    ];
    for (template, expected) in cases {
        assert_eq!(compat.render(template).unwrap().repr(), expected.repr(), "{template}");
    }
}
