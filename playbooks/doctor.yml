---
# The checks behind `rplay doctor`, which runs this as a dry run. Each assert's messages are what it prints.
- name: Doctor - Proxmox hosts
  hosts: proxmox_hosts
  gather_facts: false
  ignore_errors: true
  ignore_unreachable: true
  tasks:
    - name: Refuse an example address
      ansible.builtin.assert:
        that: ansible_host | default(inventory_hostname) is not match('192[.]0[.]2[.]')
        fail_msg: "{{ inventory_hostname }} has an example address. Put its own in {{ inventory_file }}."
        quiet: true
      register: doctor_address

    - name: Log in
      ansible.builtin.stat:
        path: /etc/pve
      register: doctor_login
      when: doctor_address is success

    - name: Find Proxmox VE
      ansible.builtin.assert:
        that: doctor_login.stat.exists
        success_msg: "{{ inventory_hostname }} accepts the login and runs Proxmox VE"
        fail_msg: "{{ inventory_hostname }} has no /etc/pve. Check its address in {{ inventory_file }}."
      when: doctor_login.stat is defined

- name: Doctor - this machine, Talos and Kubernetes
  hosts: localhost
  connection: local
  gather_facts: false
  ignore_errors: true
  tasks:
    - name: Find helm
      ansible.builtin.assert:
        that: lookup('ansible.builtin.env', 'PATH').split(':') | product(['/helm']) | map('join') | select('file') | list | length > 0
        success_msg: helm is installed
        fail_msg: helm is not on PATH. Install Helm 3 or 4.

    - name: Check the platform's secrets and placeholders
      ansible.builtin.include_role:
        name: noble_platform
        tasks_from: doctor.yml

    - name: Check Talos
      ansible.builtin.include_role:
        name: talos_bootstrap
        tasks_from: doctor.yml

    - name: Check the Kubernetes API
      ansible.builtin.include_role:
        name: noble_preflight
        tasks_from: doctor.yml
