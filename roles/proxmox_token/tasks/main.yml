---
- name: Note the token that the site has
  ansible.builtin.set_fact:
    proxmox_stored_id: "{{ proxmox_stored_token.token_id | default('') }}"

- name: Read the cluster's CA
  ansible.builtin.slurp:
    src: /etc/pve/pve-root-ca.pem
  register: proxmox_authority

- name: Keep the CA in a private folder that Git ignores
  delegate_to: localhost
  become: false
  block:
    - name: Make the folder
      ansible.builtin.file:
        path: "{{ proxmox_access_dir }}"
        state: directory
        mode: "0700"

    - name: Write the CA and a .gitignore
      ansible.builtin.copy:
        dest: "{{ item.path }}"
        content: "{{ item.text }}"
        mode: "0644"
      loop:
        - {path: "{{ proxmox_access_dir }}/.gitignore", text: "*\n"}
        - {path: "{{ proxmox_ca_file }}", text: "{{ proxmox_authority.content | b64decode }}"}
      loop_control:
        label: "{{ item.path | basename }}"
      when: not ansible_check_mode or proxmox_access_dir is directory

- name: Grant the privileges
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars: {step: token.grant_what_the_vms_need}

- name: Make a token
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars:
    step: token.make_a_token_unless_the_site_has_one
    step_is_secret: true

- name: Replace the site's token
  when: proxmox_answer.token is defined
  block:
    - name: Store the new token
      ansible.builtin.copy:
        dest: "{{ proxmox_token_file }}"
        content: "{{ proxmox_answer.token | to_nice_json }}\n"
        mode: "0600"
      delegate_to: localhost
      become: false
      no_log: true

    - name: Revoke the earlier one
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
      vars: {step: token.revoke_the_earlier_token}
