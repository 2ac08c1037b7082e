---
- name: Read the talconfig
  rplay.talos.config:
    talconfig: "{{ noble_talos_talconfig }}"
    output_dir: "{{ noble_talos_output_dir }}"
    generate: false
  register: talos_cluster

- name: Check the nodes
  when: talos_cluster is success
  block:
    - name: Report the talconfig
      ansible.builtin.debug:
        msg: The talconfig describes {{ talos_cluster.nodes | length }} nodes

    - name: Ask each node for its state
      rplay.talos.facts:
        talosconfig: "{{ talos_cluster.talosconfig }}"
        cluster_nodes: "{{ talos_cluster.nodes }}"

    - name: Report each node
      ansible.builtin.assert:
        that: item.value.state in ['maintenance', 'configured']
        success_msg: Talos node {{ item.key }} is {{ 'configured' if item.value.state == 'configured' else 'in maintenance mode' }}
        fail_msg: >-
          Talos node {{ item.key }} at {{ item.value.address }}
          {{ 'belongs to another cluster. Check its ipAddress, or restore the talsecret.yaml that it was made with.'
             if item.value.state == 'foreign' else
             'does not answer. Boot it and check its ipAddress; a VM that deploy.yml has yet to create is no cause for concern.' }}
      loop: "{{ talos_nodes | default({}) | dict2items }}"
