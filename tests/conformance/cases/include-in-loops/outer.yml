- name: Inner
  include_tasks: inner.yml
  loop: [1, 2]
  when: item == 1 or letter == 'c'
