---
# After shutdown.yml or a power cut: waits for the hosts, starts the VMs, lifts rplay's cordons and waits for health.
- name: See the Proxmox hosts back
  hosts: proxmox_hosts
  gather_facts: false
  tasks:
    - name: Refuse a limit that leaves the cluster out
      ansible.builtin.import_tasks: tasks/needs_localhost.yml

    - name: See it back
      ansible.builtin.import_role:
        name: lab_power
        tasks_from: host_on

- name: Start the cluster
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Start it
      ansible.builtin.import_role:
        name: lab_power
        tasks_from: startup
