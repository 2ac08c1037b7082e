//! What the recorded cases cannot hold, because it needs links.

use crate::support::Project;

#[test]
fn a_linked_role_keeps_its_name_and_lives_where_the_link_leads() {
    let project = Project::new();
    project
        .write(
            "vendor/web-1.2/tasks/main.yml",
            "- debug: {msg: '{{ role_name }} in {{ role_path | basename }}'}",
        )
        .write("vendor/web-1.2/meta/main.yml", "dependencies: [neighbour]")
        .write("vendor/neighbour/tasks/main.yml", "- debug: {msg: the neighbour ran}")
        .write("roles/.keep", "");
    std::os::unix::fs::symlink("../vendor/web-1.2", project.path("roles/web")).unwrap();
    let playbook = "- {hosts: localhost, gather_facts: false, roles: [web]}";
    project.play(playbook, &[]).succeeds().prints("web in web-1.2").prints("the neighbour ran");
}
