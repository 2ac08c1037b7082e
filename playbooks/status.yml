---
# Shows the whole lab on one screen, and changes nothing. It exits 2 if something needs attention, or could not be seen.
- name: Status - Proxmox hosts
  hosts: proxmox_hosts
  gather_facts: false
  check_mode: true
  tasks:
    - name: Refuse a limit that leaves the cluster out
      ansible.builtin.import_tasks: tasks/needs_localhost.yml

    - name: Look at the host
      ansible.builtin.import_role:
        name: lab_status
        tasks_from: host

- name: Status - VMs, Talos and Kubernetes
  hosts: localhost
  connection: local
  gather_facts: false
  # A fresh clone then makes its credentials in memory alone.
  check_mode: true
  vars:
    talos_only_checks: true
  roles:
    - lab_status
