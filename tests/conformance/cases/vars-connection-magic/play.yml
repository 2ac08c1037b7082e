- name: Connection settings are variables too
  hosts: n1
  gather_facts: false
  remote_user: walter
  tasks:
    - name: In arguments
      set_fact:
        seen: "{{ ansible_host | default('-') }} {{ ansible_connection | default('-') }} {{ ansible_user | default('-') }} {{ ansible_port | default('-') }}"
        other: "{{ hostvars.n2.ansible_host | default('-') }}"
      port: 2200
    - name: In conditions
      debug:
      when: ansible_host is defined and ansible_connection == 'local'
    - name: Under delegation
      set_fact: {delegated: "{{ ansible_host }}"}
      delegate_to: n2
    - name: "Saw {{ seen }}, {{ other }}, {{ delegated }} and in a name {{ ansible_host | default('-') }}"
      debug:
