- name: create
  kubernetes.core.k8s: &first
    namespace: "{{ ns }}"
    definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: web}}, data: {one: "1", two: "2"}}
- name: create again
  kubernetes.core.k8s: *first
- name: patch keeps other keys and removes nulls
  kubernetes.core.k8s: {kind: ConfigMap, name: a, namespace: "{{ ns }}", definition: {data: {two: null, three: "3"}}}
- name: check mode patch
  kubernetes.core.k8s: {kind: ConfigMap, name: a, namespace: "{{ ns }}", definition: {data: {one: dry}}}
  check_mode: true
- name: check mode create
  kubernetes.core.k8s: {kind: ConfigMap, name: dry, namespace: "{{ ns }}"}
  check_mode: true
- name: check mode delete
  kubernetes.core.k8s: {kind: ConfigMap, name: a, namespace: "{{ ns }}", state: absent, delete_options: {gracePeriodSeconds: 0}}
  check_mode: true
- name: check mode changed nothing
  kubernetes.core.k8s_info: {kind: cm, namespace: "{{ ns }}", field_selectors: ["metadata.name!=kube-root-ca.crt"]}
- name: force replaces
  kubernetes.core.k8s: &forced {kind: ConfigMap, name: a, namespace: "{{ ns }}", force: true, definition: {data: {only: x}}}
- name: force again
  kubernetes.core.k8s: *forced
- name: patched and missing
  kubernetes.core.k8s: {kind: ConfigMap, name: nowhere, namespace: "{{ ns }}", state: patched}
- name: patched and present
  kubernetes.core.k8s: {kind: ConfigMap, name: a, namespace: "{{ ns }}", state: patched, definition: {metadata: {labels: {app: db}}}}
- name: text with two documents
  kubernetes.core.k8s:
    namespace: "{{ ns }}"
    inline: "kind: ConfigMap\nmetadata: {name: b}\n---\nkind: ConfigMap\nmetadata: {name: c, labels: {app: db}}\n"
- name: a list kind
  kubernetes.core.k8s:
    namespace: "{{ ns }}"
    definition: {apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: b}}, {metadata: {name: d}}]}
- name: src
  kubernetes.core.k8s: {src: pair.yml, namespace: "{{ ns }}"}
- name: src filtered by labels
  kubernetes.core.k8s: {src: pair.yml, namespace: "{{ ns }}", label_selectors: ["side in (left, middle)"]}
- name: templates
  kubernetes.core.k8s:
    template: [map.j2, {path: brackets.j2, variable_start_string: "[[", variable_end_string: "]]"}]
- name: a secret with string data
  kubernetes.core.k8s: &secret {kind: Secret, name: s, namespace: "{{ ns }}", definition: {stringData: {word: swordfish}}}
- name: the secret again
  kubernetes.core.k8s: *secret
- name: append_hash
  kubernetes.core.k8s: {kind: ConfigMap, name: hashed, namespace: "{{ ns }}", append_hash: true, definition: {data: {z: "é😀", a: b}}}
- name: apply creates
  kubernetes.core.k8s: {apply: true, kind: ConfigMap, name: applied, namespace: "{{ ns }}", definition: {data: {old: "1", kept: "1"}}}
- name: somebody adds a key
  kubernetes.core.k8s: {kind: ConfigMap, name: applied, namespace: "{{ ns }}", definition: {data: {theirs: "1"}}}
- name: apply removes only its own key
  kubernetes.core.k8s: &applied {apply: true, kind: ConfigMap, name: applied, namespace: "{{ ns }}", definition: {data: {kept: "2"}}}
- name: apply again
  kubernetes.core.k8s: *applied
- name: server-side apply
  kubernetes.core.k8s: &served
    {apply: true, server_side_apply: {field_manager: one}, kind: ConfigMap, name: served, namespace: "{{ ns }}", definition: {data: {k: "1"}}}
- name: server-side apply again
  kubernetes.core.k8s: *served
- name: server-side conflict
  kubernetes.core.k8s: {apply: true, server_side_apply: {field_manager: two}, kind: ConfigMap, name: served, namespace: "{{ ns }}", definition: {data: {k: "2"}}}
- name: server-side conflict forced
  kubernetes.core.k8s:
    {apply: true, server_side_apply: {field_manager: two, force_conflicts: true}, kind: ConfigMap, name: served, namespace: "{{ ns }}", definition: {data: {k: "2"}}}
- name: a deployment, waited for
  kubernetes.core.k8s:
    namespace: "{{ ns }}"
    wait: true
    wait_sleep: 1
    hidden_fields: [metadata.annotations, spec.strategy, "spec.template.spec.containers[0].resources"]
    definition:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {containers: [{name: one, image: "one:1"}, {name: two, image: "two:1"}]}
- name: a strategic merge keeps the other container
  kubernetes.core.k8s:
    {api_version: apps/v1, kind: Deployment, name: web, namespace: "{{ ns }}", wait: true, wait_sleep: 1,
     definition: {spec: {template: {spec: {containers: [{name: two, image: "two:2"}]}}}}}
- name: a merge patch replaces the list
  kubernetes.core.k8s:
    {api_version: apps/v1, kind: Deployment, name: web, namespace: "{{ ns }}", merge_type: merge,
     definition: {spec: {template: {spec: {containers: [{name: two, image: "two:3"}]}}}}}
- name: info waits for a condition
  kubernetes.core.k8s_info:
    {api_version: apps/v1, kind: Deployment, name: web, namespace: "{{ ns }}", wait: true, wait_sleep: 1,
     wait_condition: {type: Available, status: true}, hidden_fields: [spec]}
- name: a condition that never comes
  kubernetes.core.k8s_info:
    {api_version: apps/v1, kind: Deployment, name: web, namespace: "{{ ns }}", wait: true, wait_sleep: 1, wait_timeout: 1,
     wait_condition: {type: Available, reason: Never}}
- name: a CRD
  kubernetes.core.k8s:
    wait: true
    wait_sleep: 1
    wait_condition: {type: Established}
    definition:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: gadgets.differential.test}
      spec:
        group: differential.test
        scope: Namespaced
        names: {kind: Gadget, plural: gadgets}
        versions:
          - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
- name: a custom object
  kubernetes.core.k8s: {api_version: differential.test/v1, kind: Gadget, name: g, namespace: "{{ ns }}", definition: {spec: {size: 1, parts: [a]}}}
- name: a custom object is patched
  kubernetes.core.k8s: {api_version: differential.test/v1, kind: Gadget, name: g, namespace: "{{ ns }}", definition: {spec: {parts: [b]}}}
- name: info by label
  kubernetes.core.k8s_info: {kind: ConfigMap, namespace: "{{ ns }}", label_selectors: ["app = db"]}
- name: info on a missing object
  kubernetes.core.k8s_info: {kind: ConfigMap, name: nowhere, namespace: "{{ ns }}"}
- name: info on an unknown kind
  kubernetes.core.k8s_info: {kind: Nonsense}
- name: info on a cluster-wide kind
  kubernetes.core.k8s_info: {kind: Namespace, name: "{{ ns }}"}
- name: an unknown kind
  kubernetes.core.k8s: {kind: Nonsense, name: a}
- name: an unknown context
  kubernetes.core.k8s_info: {kind: Namespace, context: nowhere}
- name: a missing namespace
  kubernetes.core.k8s: {kind: ConfigMap, name: a, namespace: differential-nowhere}
- name: no namespace
  kubernetes.core.k8s: {kind: ConfigMap, name: a}
- name: an invalid object
  kubernetes.core.k8s: {kind: ConfigMap, name: Not_Valid, namespace: "{{ ns }}"}
- name: src and definition together
  kubernetes.core.k8s: {src: pair.yml, definition: {kind: ConfigMap}}
- name: continue_on_error
  kubernetes.core.k8s:
    {continue_on_error: true, kind: ConfigMap, namespace: "{{ ns }}", definition: [{metadata: {name: Not_Valid}}, {metadata: {name: e}}]}
- name: a user without rights
  kubernetes.core.k8s_info: {kind: Secret, namespace: "{{ ns }}", impersonate_user: nobody}
- name: delete
  kubernetes.core.k8s: &deletion {kind: ConfigMap, name: b, namespace: "{{ ns }}", state: absent, wait: true, wait_sleep: 1}
- name: delete again
  kubernetes.core.k8s: *deletion
- name: delete a file's objects
  kubernetes.core.k8s: {src: pair.yml, namespace: "{{ ns }}", state: absent}
- name: delete all with a label
  kubernetes.core.k8s: {kind: ConfigMap, namespace: "{{ ns }}", state: absent, delete_all: true, label_selectors: [app=db]}
- name: what is left
  kubernetes.core.k8s_info: {kind: configmaps, namespace: "{{ ns }}", hidden_fields: [data, metadata.annotations]}
- name: a node
  kubernetes.core.k8s: {kind: Node, name: differential, definition: {spec: {taints: [{key: reserved, effect: NoSchedule}]}}}
- name: cordon
  kubernetes.core.k8s_drain: {name: differential, state: cordon}
- name: cordon again
  kubernetes.core.k8s_drain: {name: differential, state: cordon}
- name: uncordon
  kubernetes.core.k8s_drain: {name: differential, state: uncordon}
- name: uncordon again
  kubernetes.core.k8s_drain: {name: differential, state: uncordon}
- name: a pod on the node
  kubernetes.core.k8s:
    {kind: Pod, name: lone, namespace: "{{ ns }}", wait: true, wait_sleep: 1, hidden_fields: [spec],
     definition: {spec: {nodeName: differential, containers: [{name: main, image: lone}]}}}
- name: drain refuses a pod without a controller
  kubernetes.core.k8s_drain: {name: differential}
- name: drain by force
  kubernetes.core.k8s_drain: {name: differential, delete_options: {force: true, wait_timeout: 60, wait_sleep: 1}}
- name: drain again
  kubernetes.core.k8s_drain: {name: differential}
- name: drain a missing node
  kubernetes.core.k8s_drain: {name: nowhere}
