---
# The tagged tasks only say what is wanted. Steps that several stages share would otherwise carry all
# their tags, and skipping one stage would skip those steps for the others.
- name: Select the stage talos
  tags: [talos]
  ansible.builtin.set_fact: &select
    flux_stages: "{{ flux_stages | default([]) + [stage] }}"
  vars: {stage: talos}

- name: Select the stage kube
  tags: [kube]
  ansible.builtin.set_fact: *select
  vars: {stage: kube}

- name: Select the stage kubeconfig
  tags: [kubeconfig]
  ansible.builtin.set_fact: *select
  vars: {stage: kubeconfig}

- name: Select the stage wait
  tags: [wait]
  ansible.builtin.set_fact: *select
  vars: {stage: wait}

- name: Select the stage namespaces
  tags: [namespaces]
  ansible.builtin.set_fact: *select
  vars: {stage: namespaces}

- name: Select the stage resources
  tags: [resources]
  ansible.builtin.set_fact: *select
  vars: {stage: resources}

- name: Select the stage crds
  tags: [crds]
  ansible.builtin.set_fact: *select
  vars: {stage: crds}

- name: Select the stage apps
  tags: [apps]
  ansible.builtin.set_fact: *select
  vars: {stage: apps}

- name: Run the selected stages
  tags: [always]
  ansible.builtin.include_tasks:
    file: stages.yml
    apply:
      tags: [always]
  when: flux_stages is defined
