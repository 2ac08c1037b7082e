- name: Forgetting facts and rereading the inventory
  hosts: all
  gather_facts: false
  tasks:
    - name: Plain fact
      set_fact: {plain: 1}
    - name: Cacheable fact
      set_fact: {cached: 2, cacheable: true}
    - name: "Before {{ ansible_facts.cached }}"
      debug:
    - name: Clear
      meta: clear_facts
    - name: "After {{ plain }} {{ cached }} {{ ansible_facts.cached | default('gone') }}"
      debug:
    - name: Add a host
      add_host: {name: added, groups: extra}
    - name: Extend the file
      shell: printf '[late]\nn9\n' >> inventory
    - name: Refresh
      meta: refresh_inventory
    - name: Nothing
      meta: noop
    - name: Reset
      meta: reset_connection
    - name: "Groups {{ groups.late }} {{ groups.extra }}, play {{ ansible_play_hosts }}"
      debug:
