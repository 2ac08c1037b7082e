- name: Each batch flushes its own handlers
  hosts: all
  gather_facts: false
  serial: 2
  pre_tasks:
    - name: Drain
      assert: {that: "ansible_play_batch in [['n1', 'n2'], ['n3', 'n4']]"}
  tasks:
    - name: Change some
      debug:
      changed_when: inventory_hostname in ['n1', 'n2', 'n4']
      notify: Restart
  post_tasks:
    - name: Restore
      assert: {that: "ansible_play_hosts == ['n1', 'n3', 'n4']"}
  handlers:
    - name: Restart
      fail:
      when: inventory_hostname == 'n2'
