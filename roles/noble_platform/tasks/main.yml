---
# One task for each component. Its chart, version, namespace and values file are named once, in the
# Argo CD Application clusters/noble/bootstrap/argocd/app-of-apps/NAME.yaml. Besides `name`, a
# component may have anything that an entry of rplay.k8s.releases may have.

- name: Select Cilium
  tags: [cilium]
  ansible.builtin.set_fact: &select
    noble_components: "{{ noble_components + [component] }}"
  vars:
    component:
      name: cilium
      # The operator registers Cilium's CRDs only once it runs.
      waits:
        - api_version: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          name: ciliumnodes.cilium.io

- name: Select Argo CD
  tags: [argocd_install]
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: argocd
      needs: [cilium]
      waits:
        - api_version: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          name: applications.argoproj.io
