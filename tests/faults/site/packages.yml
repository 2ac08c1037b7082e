# Each task is named after a path that shows its work.
- hosts: all
  gather_facts: false
  tasks:
    - when: inventory_hostname == 'victim'
      block:
        - name: /usr/share/tool
          apt: {name: tool, update_cache: true, update_cache_retries: 1, policy_rc_d: 101}
        - name: /usr/share/aged
          apt: {name: aged, state: latest}
        - name: /usr/share/unwanted
          apt: {name: unwanted, state: absent}
    - name: /srv/app/last
      copy: {content: "last\n", dest: /srv/app/last}
