# A cleared host goes on after the block that it failed in, once the others have finished. One that failed in the
# play's own list does not.
- hosts: all
  gather_facts: false
  tasks:
    - {name: Breaks at the top, fail: {}, when: "inventory_hostname == 'c'"}
    - block:
        - block:
            - {name: Breaks within, fail: {}, when: "inventory_hostname == 'a'"}
            - {name: Rest of the inner block, debug: {}}
        - {name: Rest of the outer block, debug: {}}
    - meta: clear_host_errors
    - {name: Last, debug: {msg: "{{ ansible_play_hosts }}"}}
- hosts: all
  gather_facts: false
  tasks:
    - {name: Next play, debug: {}}
