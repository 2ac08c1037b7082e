---
- name: Create matchbox's folders
  ansible.builtin.file:
    path: "{{ flatcar_matchbox_dir }}/{{ item }}"
    state: directory
  loop: [ignition, profiles, groups]

# In this order, nothing is referred to before it exists.
- name: Write the machine's Ignition configs, profiles and groups
  ansible.builtin.copy:
    dest: "{{ flatcar_matchbox_dir }}/{{ item.path }}"
    content: "{{ item.content | to_nice_json(indent=2) }}\n"
    mode: "0644"
  loop: "{{ flatcar_matchbox_files | rejectattr('path', 'search', '-install[.]ign$') | list if flatcar_is_live else flatcar_matchbox_files }}"
  loop_control:
    label: "{{ item.path }}"

- name: Remove the installer of a live machine
  ansible.builtin.file:
    path: "{{ flatcar_matchbox_dir }}/ignition/{{ flatcar_id }}-install.ign"
    state: absent
  when: flatcar_is_live
