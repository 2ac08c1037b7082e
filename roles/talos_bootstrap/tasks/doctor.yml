---
- name: Read the talconfig
  ansible.builtin.import_tasks: talosconfig.yml

- name: Check the nodes
  when: talos_cluster is success
  block:
    - name: Render the machine configs
      rplay.talos.config:
        talconfig: "{{ noble_talos_talconfig }}"
        output_dir: "{{ noble_talos_output_dir }}"
      when: noble_talos_genconfig | bool

    - name: Report the talconfig
      ansible.builtin.debug:
        msg: The talconfig describes {{ talos_cluster.nodes | length }} nodes

    - name: Ask each node for its state
      rplay.talos.facts:
        talosconfig: "{{ talos_cluster.talosconfig }}"
        cluster_nodes: "{{ talos_cluster.nodes }}"

    - name: Report each node
      ansible.builtin.assert:
        that: is_to_come or item.value.state in ['maintenance', 'configured'] and not item.value.was_configured | default(false)
        success_msg: >-
          Talos node {{ item.key }} is
          {{ 'a VM that deploy.yml will bring up' if is_to_come else 'configured' if item.value.state == 'configured' else 'in maintenance mode' }}
        fail_msg: >-
          Talos node {{ item.key }} at {{ item.value.address }}
          {{ 'belongs to another cluster. Check its ipAddress, or restore the talsecret.yaml that it was made with.'
             if item.value.state == 'foreign' else
             'was in the cluster, and is in maintenance mode now. If you wiped it, bring it back with -e noble_talos_reinstalled='
             ~ item.key ~ '; if not, find out who did.'
             if item.value.state == 'maintenance' else
             'does not answer. Boot it and check its ipAddress; a VM that deploy.yml has yet to create is no cause for concern.' }}
      loop: "{{ talos_nodes | default({}) | dict2items }}"
      vars:
        vms: "{{ hostvars[groups.proxmox_hosts[0]].proxmox_vms | default([], true) if groups.proxmox_hosts | default([]) else [] }}"
        # Without secrets there is no cluster yet.
        is_to_come: >-
          {{ talos_cluster.secrets_file is none and item.value.state not in ['maintenance', 'configured', 'foreign']
             and item.key in vms | map(attribute='name', default='') }}
