//! What scripts/fuzz has found.

use crate::support::Project;

#[test]
fn a_stray_not_is_named_as_the_mistake() {
    for template in ["{{ -not - 3 }}", "{{ 'a' ~ not }}", "{% macro m(not) %}{% endmacro %}"] {
        let playbook =
            format!("- {{hosts: localhost, gather_facts: false, tasks: [debug: {{msg: \"{template}\"}}]}}");
        Project::new().play(&playbook, &[]).exits(2).prints("'not' stands where a value or a name must");
    }
}
