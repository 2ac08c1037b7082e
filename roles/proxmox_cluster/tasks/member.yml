---
- name: Make this host a member
  when: inventory_hostname != proxmox_master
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
      when: proxmox_membership | length > 0 or proxmox_master_membership | length > 0 or not ansible_check_mode

    - name: Require that the master agrees about this host
      ansible.builtin.assert:
        that: (proxmox_node in proxmox_master_nodes | map(attribute='name')) == (proxmox_membership | length > 0)
        fail_msg: >-
          {% if proxmox_membership %}{{ inventory_hostname }} is in another cluster of the same name:
          {{ proxmox_master }} does not list it.{% elif namesake.online %}{{ inventory_hostname }} is named
          {{ proxmox_node }}, and so is the live member at {{ namesake.ip }}. Give {{ inventory_hostname }} a name of
          its own.{% else %}The cluster lists an offline node named {{ proxmox_node }}, at {{ namesake.ip | default('no address') }}.
          If that is another machine, give {{ inventory_hostname }} a name of its own. Only if it is this one, which was
          reinstalled or whose join broke off, run `pvecm delnode {{ proxmox_node }}` on {{ proxmox_master }}.{% endif %}
        quiet: true
      vars:
        namesake: "{{ proxmox_master_nodes | selectattr('name', 'eq', proxmox_node) | first | default({'online': 0}) }}"

    - name: Join
      ansible.builtin.include_tasks: join.yml
      when: not proxmox_membership and not ansible_check_mode
