- hosts: localhost
  gather_facts: false
  tasks:
    - shell: printf a >f; ln f twin
    - {copy: {content: a, dest: "{{ playbook_dir }}/f"}, diff: true, register: copied}
    - {name: "From {{ copied.diff.before.state }} to {{ copied.diff.after.state }}", debug: }
    - {unarchive: {src: a.tar, dest: null, creates: "{{ playbook_dir }}/f"}, ignore_errors: true}
    - {unarchive: {src: null, dest: ., creates: "{{ playbook_dir }}/f"}, ignore_errors: true}
