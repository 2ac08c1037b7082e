- name: Site
  hosts: web
  gather_facts: false
  roles: [web]
  tasks:
    - name: Loop
      debug: {msg: "{{ item }}"}
      with_items: [1, 2]
      when: item == 1
    - {name: Include, include_tasks: more.yml}
    - {name: Hidden, debug: {msg: hush-hush}, no_log: true}
    - {name: Hidden loop, debug: {msg: "{{ item }}"}, loop: [hush-hush], no_log: true}
    - {name: Skipped, debug: {}, when: false}
    - {name: Ignored, fail: {msg: minor <&>}, ignore_errors: true}
    - {name: Retried, debug: {msg: again}, register: tried, until: tried.attempts == 2, retries: 2, delay: 0}
    - block:
        - {name: Rescued, fail: {msg: "{{ item }}"}, loop: [first]}
      rescue:
        - {name: Count, set_stats: {data: {hosts: 1, names: ["{{ inventory_hostname }}"]}}}
    - {name: Own count, set_stats: {data: {own: 2}, per_host: true}}
    - meta: flush_handlers
    - {name: Fails, fail: {msg: broken}, when: inventory_hostname == "b"}

- name: Nobody
  hosts: web:!web
  tasks: []
