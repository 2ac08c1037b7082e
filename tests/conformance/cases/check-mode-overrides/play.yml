- name: Tasks that opt out of check mode
  hosts: all
  gather_facts: false
  tasks:
    - name: Skipped command
      command: touch skipped
      register: skipped
    - name: Guarded command
      command: touch guarded
      args: {creates: guarded}
    - check_mode: false
      block:
        - name: Real command
          command: touch real
        - name: Checked again
          copy: {content: x, dest: checked}
          check_mode: true
          notify: Handler
        - name: "Inside the block {{ ansible_check_mode }}"
          debug:
    - name: "Made {{ ['skipped', 'guarded', 'real', 'checked'] | select('exists') | list }}, {{ skipped is skipped }}"
      debug:
  handlers:
    - name: Handler
      command: touch handled
