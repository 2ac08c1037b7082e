//! Idioms on the controller whose cost could grow with the square of their size.

use serde_json::json;

use crate::support::Project;
use crate::timing;

/// A title, the full size, and what makes the rest of a play of some size.
pub type Idiom = (&'static str, usize, fn(&Project, usize) -> String);

pub const IDIOMS: [Idiom; 7] = [
    ("A `set_fact` loop that collects 3,000 items in a list", 3000, |_, count| {
        collecting("all | default([]) + [{'name': 'user' ~ item, 'uid': item}]", count)
    }),
    ("The same in a dict", 3000, |_, count| {
        collecting("all | default({}) | combine({'user' ~ item: item})", count)
    }),
    ("1,000 handlers with templated names", 1000, |_, count| {
        let task =
            |number| json!({"debug": {}, "changed_when": true, "notify": format!("restart s{number}")});
        let handler = |number| json!({"debug": {}, "name": format!("restart {{{{ prefix }}}}{number}")});
        let (tasks, handlers): (Vec<_>, Vec<_>) = (0..count).map(|it| (task(it), handler(it))).unzip();
        format!("vars: {{prefix: s}}, tasks: {}, handlers: {}", json!(tasks), json!(handlers))
    }),
    ("`unique`, `difference` and `append_rp` over 4,000 dicts", 4000, |project, count| {
        let facts = json!({
            "distinct": "{{ users | unique | length }}",
            "rest": "{{ users | difference(users[:10]) | length }}",
            "merged": "{{ {'k': users} | combine({'k': users[1:]}, list_merge='append_rp') | length }}",
        });
        format!("{}, tasks: [set_fact: {facts}]", users(project, count))
    }),
    ("2,000 loop items that each search a derived list", 2000, |project, count| {
        let names = json!({"names": "{{ users | map(attribute='name') | list }}"});
        let task = json!({"debug": {}, "when": "item.name in names", "loop": "{{ users }}", "vars": names});
        format!("{}, tasks: [{task}]", users(project, count))
    }),
    ("Masking 10,000 secrets that start alike", 10_000, |project, count| {
        let tokens: Vec<_> = (0..count).map(|_| format!("tok_{:032x}", rand::random::<u128>())).collect();
        project.write("vault.json", json!({"tokens": tokens}).to_string());
        project.write("phrase", "phrase").write("ansible.cfg", "[defaults]\nvault_password_file = phrase");
        let mut encrypt = project.command(crate::support::RPLAY);
        encrypt.args(["vault", "encrypt", "vault.json"]);
        timing::once(encrypt);
        "vars_files: [vault.json], tasks: [{debug: {var: item}, loop: '{{ tokens }}'}]".to_owned()
    }),
    ("A command that prints 214 MB", 25_000_000, |_, lines| {
        format!("tasks: [{{command: seq {lines}, register: printed}}]")
    }),
];

fn collecting(expression: &str, count: usize) -> String {
    let facts = json!({"all": format!("{{{{ {expression} }}}}")});
    format!("tasks: [{{set_fact: {facts}, loop: '{{{{ range({count}) | list }}}}'}}]")
}

fn users(project: &Project, count: usize) -> &'static str {
    let users: Vec<_> = (0..count).map(|number| json!({"name": format!("u{number}")})).collect();
    project.write("users.json", json!({"users": users}).to_string());
    "vars_files: [users.json]"
}
