---
- name: Look for the dialog's code
  ansible.builtin.command:
    argv: [grep, -cE, "{{ proxmox_dialog_function }}", "{{ proxmox_toolkit }}"]
  register: proxmox_dialog_matches
  changed_when: false
  failed_when: false
  check_mode: false

- name: Remove the subscription dialog
  when: proxmox_remove_subscription_dialog | bool
  block:
    - name: Skip the dialog, and run the action that it guards
      ansible.builtin.replace:
        path: "{{ proxmox_toolkit }}"
        regexp: "({{ proxmox_dialog_function }})(?!{{ proxmox_dialog_bypass | regex_escape }})"
        replace: '\1{{ proxmox_dialog_bypass }}'
      when: proxmox_dialog_matches.stdout == '1'

    - name: Report an unknown toolkit
      ansible.builtin.debug:
        msg: This version of proxmox-widget-toolkit is unknown, so the subscription dialog stays.
      when: proxmox_dialog_matches.stdout != '1'

    - name: Install the script that repeats the edit
      ansible.builtin.template:
        src: remove-dialog.sh.j2
        dest: "{{ proxmox_dialog_script }}"
        mode: "0755"

    - name: Have apt run that script
      ansible.builtin.copy:
        content: |
          DPkg::Post-Invoke { "{{ proxmox_dialog_script }} || true"; };
        dest: "{{ proxmox_dialog_hook }}"
        mode: "0644"

- name: Put the subscription dialog back
  when: not (proxmox_remove_subscription_dialog | bool)
  block:
    - name: Remove apt's hook and its script
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop: ["{{ proxmox_dialog_hook }}", "{{ proxmox_dialog_script }}"]

    - name: Undo the edit
      ansible.builtin.replace:
        path: "{{ proxmox_toolkit }}"
        regexp: "{{ proxmox_dialog_bypass | regex_escape }}"
      when: proxmox_dialog_matches.rc == 0
