---
# Undoes what the record on the cluster names, for `upgraded_host`. The record stays until all of it is done.
- name: Bring the host back
  vars:
    step_host: "{{ upgraded_host }}"
  block:
    - name: Wait for the host
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
      vars: {step: upgrade.wait_until_the_host_is_back}

    - name: Note its Talos nodes
      ansible.builtin.set_fact:
        proxmox_returning_nodes: >-
          {{ proxmox_answer.record.guests | selectattr('hostname', 'defined') | map(attribute='hostname') | unique | list }}

    - name: Start the guests
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
      vars: {step: upgrade.start_the_guests_that_were_running}

    - name: Wait for Ceph
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
      vars: {step: upgrade.wait_for_ceph}

  # Ceph must be free to heal itself if the host stays down.
  always:
    - name: Note that there are settings to undo
      ansible.builtin.set_fact:
        proxmox_is_released: false

    - name: Undo them, on the first member that can
      ansible.builtin.include_tasks: release.yml
      loop: "{{ ([upgraded_host] + groups.proxmox_hosts) | unique | list }}"
      loop_control:
        loop_var: proxmox_peer

    - name: Report settings that are left behind
      ansible.builtin.fail:
        msg: >-
          No member could unset noout and end the HA maintenance of {{ upgraded_host }}, where this run had set
          them. The next run does so, by /etc/pve/rplay-upgrade.json.
      when: not proxmox_is_released

- name: Bring the guests back
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars:
    step: upgrade.bring_the_guests_back
    step_host: "{{ upgraded_host }}"

- name: Wait for Talos
  when: proxmox_returning_nodes | length > 0
  block:
    - name: Find the Talos cluster
      ansible.builtin.include_tasks: talos.yml
      vars:
        guests: []
      when: talos_cluster.nodes is not defined

    - name: Require it
      ansible.builtin.assert:
        that: talos_cluster.nodes is defined
        fail_msg: >-
          An upgrade of {{ upgraded_host }} took the Talos nodes {{ proxmox_returning_nodes | join(', ') }} down.
          Finish it from the site that has their talconfig.
        quiet: true

    - name: See its nodes back into service
      ansible.builtin.include_role:
        name: talos_bootstrap
        tasks_from: maintenance
      vars:
        talos_state: in_service
        talos_names: "{{ proxmox_returning_nodes }}"

- name: Delete the record
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars:
    step: upgrade.delete_the_record
    step_host: "{{ upgraded_host }}"
