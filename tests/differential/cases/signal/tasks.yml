# varies: start end delta
- name: Ended by a signal
  shell: kill -9 $$
