//! Trust, laziness, `omit`, `hostvars` and loops.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{World, trusted};
use crate::template::{FileOptions, Syntax, with_variables};
use crate::value::{Value, map};

#[test]
fn only_trusted_text_is_templated() {
    let world = World::new("{word: expanded, raw: !unsafe '{{ word }}', plain: text}");
    let data = Value::from(vec!["{{ word }}"]);
    assert_eq!(world.templar.resolve(&data, &world.scope).unwrap(), Some(data));
    for template in [
        "{{ raw }}",
        "{{ raw | trim }}",
        "{{ '{{' }} word }}",
        "{% raw %}{{ word }}{% endraw %}",
        "{{ lookup('list', raw) }}",
        "{{ lookup('vars', 'raw') }}",
        "{{ ([raw] | to_yaml | from_yaml)[0] }}",
        "{{ lookup('template', 'given.j2', template_vars={'given': raw}) }}",
    ] {
        world.write("given.j2", "{{ given }}");
        let result = world.render(template).unwrap();
        assert_eq!(
            (result.as_str(), result.as_text().unwrap().is_trusted()),
            (Some("{{ word }}"), false),
            "{template}"
        );
    }
    assert!(world.render("{{ plain }}").unwrap().as_text().unwrap().is_trusted());
    assert!(!world.render("{{ plain }}!").unwrap().as_text().unwrap().is_trusted());
}

#[test]
fn omit_is_dropped_at_any_depth() {
    let world = World::new("table: {a: '{{ omit }}', b: [1, '{{ lost | default(omit) }}']}");
    let expected = Some(Value::from(map! { "b" => vec![1] }));
    assert_eq!(
        world.templar.resolve(&world.scope.variable("table").unwrap(), &world.scope).unwrap(),
        expected
    );
    assert_eq!(world.templar.resolve(&trusted("{{ table }}"), &world.scope).unwrap(), expected);
    assert_eq!(world.templar.resolve(&trusted("{{ table.a }}"), &world.scope).unwrap(), None);
}

#[test]
fn data_is_passed_on_without_a_copy() {
    let world = World::new("");
    let items = Arc::new(vec![Value::from(map! { "k" => vec![1] })]);
    let scope =
        with_variables(&world.scope, map! { "result" => map! { "items" => Value::List(items.clone()) } });
    for template in ["{{ result['items'] }}", "{{ result['items'] | default([]) }}"] {
        let passed = world.templar.resolve(&trusted(template), &scope).unwrap();
        assert!(matches!(passed, Some(Value::List(passed)) if Arc::ptr_eq(&passed, &items)), "{template}");
    }
}

#[test]
fn a_value_is_templated_only_when_read_and_then_once() {
    let world = World::new(
        r#"table: {used: "{{ lookup('pipe', 'echo used >> log') }}", idle: "{{ lookup('pipe', 'echo idle >> log') }}"}"#,
    );
    world.render("{{ table.used }}{{ table.used }}").unwrap();
    world.render("{{ table.used ~ table.used ~ table | length }}").unwrap();
    assert_eq!(world.render("{{ lookup('file', 'log') }}").unwrap(), "used\nused".into());
}

#[test]
fn hostvars_are_templated_for_their_owner_in_linear_time() {
    let hosts: String = (0..1000)
        .map(|index| format!("  h{index}: {{address: '{{{{ inventory_hostname }}}}.lan'}}\n"))
        .collect();
    let world = World::new(&format!("inventory_hostname: me\nhosts:\n{hosts}"));
    let listing = world.render("{% for name in hostvars %}{{ hostvars[name].address }} {{ hostvars[name].inventory_hostname }}\n{% endfor %}");
    assert_eq!(listing.unwrap().as_str().unwrap().lines().nth(999), Some("h999.lan h999"));
    assert_eq!(world.hosts_visited.load(Ordering::Relaxed), 1001, "one listing, and each host once");
    let mixed = "{{ [['h1'] | map('extract', hostvars, 'address'), 'h2' in hostvars, 'x' in hostvars, vars.inventory_hostname, hostvars.h3] }}";
    assert_eq!(
        world.render(mixed).unwrap().repr(),
        "[['h1.lan'], True, False, 'me', {'inventory_hostname': 'h3', 'address': 'h3.lan'}]"
    );
}

#[test]
fn loops_take_their_items_from_lookups() {
    let world = World::new(
        "{rows: [1, [2]], names: ['{{ lost }}.yml', a.yml], broken: ['{{ lost }}'], hosts: {a: {group_names: [g], x_1: [1]}, b: {group_names: [], x_1: [2]}}}",
    );
    let (in_vars, in_files) = (world.write("vars/a.yml", ""), world.write("files/a.yml", ""));
    let items = |name, terms, action| {
        world.templar.lookup_items(name, &trusted(terms), action, &world.scope).map(Value::from)
    };
    assert_eq!(items("items", " {{ rows }}\n", "debug").unwrap(), vec![1, 2].into());
    assert_eq!(items("inventory_hostnames", "b", "debug").unwrap(), vec!["b"].into());
    assert_eq!(items("first_found", "{{ names }}", "include_vars").unwrap(), vec![in_vars.as_path()].into());
    assert_eq!(items("first_found", "{{ names }}", "copy").unwrap(), vec![in_files.as_path()].into());
    assert!(items("items", "{{ broken }}", "debug").unwrap_err().message().contains("'lost' is undefined"));
    let merged = "{{ lookup('merge_variables', '^x_', groups=['g']) }} {{ lookup('merge_variables', '^x_', groups=['all']) }}";
    assert_eq!(world.render(merged).unwrap(), "[1] [1, 2]".into());
}

#[test]
fn a_changed_file_is_compiled_again() {
    let world = World::new("rows: [a]");
    let syntax = Syntax { newline_sequence: "\r\n".into(), ..Syntax::default() };
    let options = FileOptions { syntax, src: Some("a.j2".into()), dest: Some("/etc/a".into()) };
    for (source, expected) in [
        ("{{ rows }}", "['a']"),
        ("{{ template_path }}\n{{ template_destpath }}\n", "a.j2\r\n/etc/a\r\n"),
        ("{{ none }}", ""),
    ] {
        let path = world.write("a.j2", source);
        assert_eq!(world.templar.render_file(&path, &options, &world.scope).unwrap(), expected);
    }
}
