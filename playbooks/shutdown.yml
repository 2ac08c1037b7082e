---
# For a power cut: stops the workloads, the workers and the control planes, in that order. startup.yml undoes it.
# To switch the Proxmox hosts off too, pass -e noble_shutdown_hosts=true
- name: Shut the cluster down
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Shut it down
      ansible.builtin.import_role:
        name: lab_power
        tasks_from: shutdown

- name: Switch the Proxmox hosts off, if that is asked for
  hosts: proxmox_hosts
  gather_facts: false
  tasks:
    - name: Refuse a limit that leaves the cluster out
      ansible.builtin.import_tasks: tasks/needs_localhost.yml

    - name: Switch it off
      ansible.builtin.include_role:
        name: lab_power
        tasks_from: host_off
      when: hostvars.localhost.power_stops_hosts

- name: Say what is off
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Say it
      ansible.builtin.import_role:
        name: lab_power
        tasks_from: account
