requires_ansible: ">=2.16"
action_groups:
  all:
    - metadata: {extend_group: [speaking]}
  speaking: [echo]
plugin_routing:
  modules:
    old_echo: {redirect: lab.tools.echo}
    probe: {redirect: ansible.builtin.ping}
    gone:
      tombstone: {removal_version: 1.0.0, warning_text: Use echo instead.}
