//! Runaway templates fail with a message.

use super::World;

#[test]
fn runaway_templates_are_refused() {
    let chain: String =
        (0..1000).map(|index| format!("v{index}: '{{{{ v{} | string }}}}'\n", index + 1)).collect();
    let world = World::new(&format!("{chain}hosts: {{a: {{own: '{{{{ hostvars.a.own }}}}'}}}}"));
    world.write("again.j2", "{{ lookup('template', 'again.j2') }}");
    world.write("nested.j2", "{% include 'nested.j2' %}");
    world.write("heir.j2", "{% extends 'heir.j2' %}");
    let doubling = "{% set ns = namespace(a='x' * 1000000) %}{% for _ in range(40) %}{% set ns.a = ns.a ~ ns.a %}{% endfor %}";
    for (template, complaint) in [
        ("{{ v0 }}", "nested too deeply"),
        ("{{ hostvars.a.own }}", "nested too deeply"),
        ("{{ lookup('template', 'again.j2') }}", "nested too deeply"),
        ("{% set a = [] | list %}{{ a.append(a) }}{{ a }}", "nested too deeply"),
        ("{% set a = [] | list %}{{ a.append(a) }}{{ a | flatten }}", "nested too deeply"),
        ("{{ ('[' * 100000) | from_json }}", "nested too deeply"),
        ("{% include 'nested.j2' %}", "recursion"),
        ("{% include 'heir.j2' %}", "cycle"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion"),
        ("{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}", "recursion"),
        ("{{ range(10 ** 12) | list }}", "items"),
        ("{% for a in range(10 ** 12) %}{% endfor %}", "items"),
        ("{{ [1] * 10 ** 12 }}", "items"),
        ("{{ q('sequence', 'count=1000000000') }}", "items"),
        ("{{ range(2000) | product(range(2000)) }}", "items"),
        ("{{ '::/0' | ansible.utils.usable_range }}", "items"),
        ("{{ range(5000) | permutations(2) }}", "steps"),
        ("{{ 'a' * 10 ** 12 }}", "MiB"),
        ("{{ '%999999999999d' % 1 }}", "MiB"),
        ("{{ 'a' | center(10 ** 12) }}", "MiB"),
        (doubling, "MiB"),
        ("{{ 9 ** (9 ** 9) }}", "128-bit"),
        ("{{ 'a' | password_hash(rounds=999999999) }}", "rounds"),
        (&format!("{{{{ {}1{} }}}}", "(".repeat(500), ")".repeat(500)), "recursion"),
        (&format!("{{{{ {}1 }}}}", "not ".repeat(100_000)), "chains"),
        (&format!("{{{{ 1{} }}}}", " + 1".repeat(2000)), "chains"),
    ] {
        let error = world.render(template).unwrap_err();
        assert!(error.message().contains(complaint), "{template:.80}: {error:.300}");
        assert!(error.notes().len() <= 10 && error.message().len() < 500, "{template:.80}: {error:.600}");
    }
}

#[test]
fn long_but_real_templates_run() {
    let world = World::new("");
    let branches: String = (1..300).map(|index| format!("{{% elif 299 == {index} %}}{index}")).collect();
    assert_eq!(world.render(&format!("{{% if false %}}{branches}{{% endif %}}")).unwrap(), "299".into());
    assert_eq!(world.render(&format!("{{{{ {}1 }}}}", "0 or ".repeat(300))).unwrap(), 1.into());
    assert_eq!(world.render(&format!("{{{{ {}1 }}}}", "0 if false else ".repeat(300))).unwrap(), 1.into());
    assert_eq!(world.render(&format!("{{{{ 0{} }}}}", " + 1".repeat(300))).unwrap(), 300.into());
    assert_eq!(
        world.render("{{ (10 ** 12) | random(seed=1) < range(10 ** 12) | length }}").unwrap(),
        true.into()
    );
}

/// This runs on the test's own small stack.
#[test]
fn a_deeply_nested_list_is_freed() {
    let world = World::new("");
    let nesting = "{% set ns = namespace(a=[]) %}{% for _ in range(30000) %}{% set ns.a = [{'k': ns.a}] %}{% endfor %}done";
    assert_eq!(world.templar.resolve(&super::trusted(nesting), &world.scope).unwrap(), Some("done".into()));
}
