# A change to the inventory notifies only from the next item of a loop on, or through changed_when.
- hosts: localhost
  gather_facts: false
  tasks:
    - {add_host: {name: oak}, notify: Never}
    - {group_by: {key: "{{ item }}"}, loop: [red, blue], notify: "After {{ item }}"}
    - {add_host: {name: elm}, changed_when: true, notify: Told}
  handlers:
    - {name: Never, fail: {}}
    - {name: After red, debug: {}}
    - {name: After blue, debug: {}}
    - {name: Told, debug: {}}
