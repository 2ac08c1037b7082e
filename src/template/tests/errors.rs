//! What errors say, and where they point.

use super::World;
use crate::error::{Error, ErrorKind};
use crate::secrets::{Password, vault};
use crate::template::FileOptions;

const VARIABLES: &str = r#"server: {port: 80, items: 1}
address: "{{ servre.port }}"
url: "http://{{ address }}"
ping: "{{ pong }}"
pong: "{{ ping }}"
"#;

fn place(error: &Error) -> String {
    let position = error.position().unwrap();
    format!("{}:{}", position.path().file_name().unwrap().display(), position.line)
}

#[test]
fn an_undefined_name_is_traced_through_variables() {
    let error = World::new(VARIABLES).render("{{ url | upper }}").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Undefined);
    assert_eq!(error.message(), "in the value of 'address': 'servre' is undefined");
    assert_eq!((place(&error).as_str(), error.hint()), ("vars.yml:2", Some("did you mean 'server'?")));
    let note = error.notes().last().unwrap();
    assert_eq!((note.text.as_str(), note.position.as_ref().unwrap().line), ("in the value of 'url'", 3));
}

#[test]
fn slips_are_named_and_get_hints() {
    let world = World::new(VARIABLES);
    for (template, message, hint) in [
        ("{{ server.prot }}", "'server.prot' is undefined: the dict has no attribute 'prot'", "'port'"),
        ("{{ server['prot'] + 1 }}", "'server.prot' is undefined", "'port'"),
        ("{{ 1 | defualt(2) }}", "no filter named 'defualt'", "'default'"),
        ("{{ 1 is defind }}", "no test named 'defind'", "'defined'"),
        ("{{ lookup('ansible.builtin.fiel', 'a') }}", "no lookup named 'ansible.builtin.fiel'", "'file'"),
        ("{{ [1] | sort(revers=true) }}", "the filter 'sort' failed: unknown argument 'revers'", "'reverse'"),
        ("{{ server.items }}", "the function 'items' cannot be a value", "['items']"),
        ("{{ '1' > 0 }}", "cannot order str and int", "| int"),
        ("{{ 0644 }}", "0644 is not a valid integer", "quotes"),
        ("{{ ping }}", "recursive loop", "different names"),
    ] {
        let error = world.render(template).unwrap_err();
        assert!(error.message().contains(message), "{template}: {error}");
        assert!(error.hint().unwrap().contains(hint), "{template}: {:?}", error.hint());
    }
}

#[test]
fn errors_in_files_point_at_their_line() {
    let world = World::new(VARIABLES);
    world.write("inner.j2", "{% macro fine() %}{{ varargs }}{% endmacro %}\n{% macro bad() %}\n{{ 1 / 0 }}{% endmacro %}\n{{ lost }}");
    for (source, expected) in [
        ("a\r\n\r\n{{ lost }}", "outer.j2:3"),
        (
            "#jinja2: trim_blocks: False\n{% if true %}\n{% for a in lost %}{% endfor %}{% endif %}",
            "outer.j2:3",
        ),
        ("{% if false %}\n{% elif lost %}{% endif %}", "outer.j2:2"),
        ("a\n{{ 1 + }}\n", "outer.j2:2"),
        ("a\n\n{{ '\\xZ' }}\n", "outer.j2:3"),
        ("a\n{% include 'absent.j2' %}", "outer.j2:2"),
        ("{% include 'inner.j2' %}", "inner.j2:4"),
        ("{{ url }}", "vars.yml:2"),
    ] {
        let path = world.write("outer.j2", source);
        let error = world.templar.render_file(&path, &FileOptions::default(), &world.scope).unwrap_err();
        assert_eq!(place(&error), expected, "{source}: {error}");
    }
}

#[test]
fn the_lines_of_an_encrypted_template_are_not_shown() {
    let password = Password::new(None, "key");
    let world = World::with_loader("", crate::secrets::Loader::new(password.clone().into()));
    let path = world.write("locked.j2", &vault::encrypt(b"token=abc {{ lost }}", &password));
    let error = world.templar.render_file(&path, &FileOptions::default(), &world.scope).unwrap_err();
    assert_eq!((place(&error).as_str(), error.position().unwrap().source_line()), ("locked.j2:1", None));
}
