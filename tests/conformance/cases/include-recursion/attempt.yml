- block:
    - name: Count
      set_fact: {attempts: "{{ attempts | default(0) + 1 }}"}
    - name: Too early
      fail:
      when: attempts < 3
  rescue:
    - name: Again
      include_tasks: attempt.yml
