- name: Save what was seen
  ansible.builtin.copy: {content: "{{ seen | to_nice_json }}\n", dest: "{{ playbook_dir }}/seen.json"}
  delegate_to: localhost
  become: false
  diff: false
