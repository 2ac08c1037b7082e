# With one fork, the first host finishes before the second starts.
- hosts: all
  gather_facts: false
  strategy: host_pinned
  tasks:
    - {name: One, debug: {}}
    - {name: Two, debug: {}}
