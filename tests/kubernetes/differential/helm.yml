- name: add a repository
  kubernetes.core.helm_repository: &repository {name: lab, url: "{{ charts }}"}
- name: add it again
  kubernetes.core.helm_repository: *repository
- name: the same name with another URL
  kubernetes.core.helm_repository: {name: lab, url: "{{ charts }}/private"}
- name: a repository with a login
  kubernetes.core.helm_repository: {name: private, url: "{{ charts }}/private", username: reader, password: chart-repository-password}
- name: a repository with a wrong login
  kubernetes.core.helm_repository: {name: refused, url: "{{ charts }}/private", username: reader, password: wrong-password}
- name: check mode install
  kubernetes.core.helm: &first {name: one, namespace: "{{ ns }}", chart_ref: lab/demo, chart_version: 1.0.0, values: {greeting: hi, count: 2}}
  check_mode: true
- name: info on a missing release
  kubernetes.core.helm_info: {name: one, namespace: "{{ ns }}"}
- name: install
  kubernetes.core.helm: *first
- name: install again
  kubernetes.core.helm: *first
- name: check mode upgrade
  kubernetes.core.helm: &second {name: one, namespace: "{{ ns }}", chart_ref: demo, chart_repo_url: "{{ charts }}", values: {count: 3}}
  check_mode: true
- name: upgrade to the latest version
  kubernetes.core.helm: *second
- name: the latest version again
  kubernetes.core.helm: *second
- name: info
  kubernetes.core.helm_info: {name: one, namespace: "{{ ns }}"}
- name: info with all values
  kubernetes.core.helm_info: {name: one, namespace: "{{ ns }}", get_all_values: true}
- name: info in another state
  kubernetes.core.helm_info: {name: one, namespace: "{{ ns }}", release_state: [failed, pending]}
- name: reuse values
  kubernetes.core.helm: {name: one, namespace: "{{ ns }}", chart_ref: private/demo, reset_values: false, reuse_values: true, values: {more: true}}
- name: a local chart with a values file
  kubernetes.core.helm: &local {name: two, namespace: "{{ ns }}", chart_ref: ./demo-chart, values_files: [values.yml]}
- name: the local chart again
  kubernetes.core.helm: *local
- name: every source of values
  kubernetes.core.helm:
    name: three
    namespace: "{{ ns }}"
    chart_ref: demo-chart
    values_files: [values.yml]
    values: {nested: {b: 3}}
    set_values:
      - value: "list[1].y=true,list[3]=z,nested.c=007,zero=0,minus=-4,decimal=1.5,empty=,nothing=null"
      - {value: 'text=12,dotted\.key=a\,b=c,words={a,1},grid[0][1]=x', value_type: string}
      - {value: 'object={"a":[1,"b,c"]},number=2.5,flag=false', value_type: json}
      - {value: "content=lines.txt", value_type: file}
- name: a missing version
  kubernetes.core.helm: {name: four, namespace: "{{ ns }}", chart_ref: lab/demo, chart_version: 9.9.9}
- name: a missing namespace
  kubernetes.core.helm: {name: four, namespace: differential-nowhere, chart_ref: lab/demo}
- name: create the namespace
  kubernetes.core.helm: {name: four, namespace: "{{ ns }}-new", chart_ref: lab/demo, create_namespace: true, wait: true, wait_timeout: 2m}
- name: no chart
  kubernetes.core.helm: {name: four, namespace: "{{ ns }}"}
- name: render
  kubernetes.core.helm_template: {chart_ref: lab/demo, chart_version: 1.0.0, values: {greeting: hi}, show_only: [templates/demo.yaml]}
- name: render with a name
  kubernetes.core.helm_template: {chart_ref: ./demo-chart, name: named, release_namespace: other, values_files: [values.yml], include_crds: true}
- name: uninstall and keep the history
  kubernetes.core.helm: &removal {name: one, namespace: "{{ ns }}", state: absent, purge: false}
- name: uninstall it again
  kubernetes.core.helm: *removal
- name: uninstall
  kubernetes.core.helm: &purge {name: two, namespace: "{{ ns }}", state: absent, wait: true}
- name: uninstall again
  kubernetes.core.helm: *purge
- name: install over the kept history
  kubernetes.core.helm: *first
- name: remove a repository
  kubernetes.core.helm_repository: {name: lab, state: absent}
- name: remove it again
  kubernetes.core.helm_repository: {name: lab, state: absent}
