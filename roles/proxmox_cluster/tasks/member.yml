---
- name: Make this host a member
  when: inventory_hostname != proxmox_master and (proxmox_membership | length > 0 or not ansible_check_mode)
  block:
    - name: Read the master's status
      ansible.builtin.command: "{{ proxmox_get }} /cluster/status {{ proxmox_as_json }}"
      delegate_to: "{{ proxmox_master }}"
      register: proxmox_master_query
      changed_when: false
      check_mode: false

    - name: Require a quorate cluster on the master
      ansible.builtin.assert:
        that:
          - proxmox_master_membership.name | default('') == proxmox_cluster_name | string
          - proxmox_master_membership.quorate | int == 1
        fail_msg: >-
          {{ proxmox_master }} is not in a quorate cluster named {{ proxmox_cluster_name }}.
          See `pvecm status` there.
        quiet: true

    - name: Require that the master agrees about this host
      ansible.builtin.assert:
        that: (proxmox_node in proxmox_master_nodes | map(attribute='name')) == (proxmox_membership | length > 0)
        fail_msg: >-
          {% if proxmox_membership %}{{ inventory_hostname }} is in another cluster of the same name:
          {{ proxmox_master }} does not list it.{% else %}The cluster already lists a node named
          {{ proxmox_node }}, but {{ inventory_hostname }} is not in it. If the host was reinstalled or its join
          broke off, run `pvecm delnode {{ proxmox_node }}` on {{ proxmox_master }}.{% endif %}
        quiet: true

    - name: Join
      ansible.builtin.include_tasks: join.yml
      when: not proxmox_membership
