---
- name: Require that localhost takes part
  ansible.builtin.assert:
    that: ansible_limit is not defined or 'localhost' in query('ansible.builtin.inventory_hostnames', ansible_limit)
    fail_msg: This playbook reaches the cluster and reports from localhost, so --limit must include it.
    quiet: true
