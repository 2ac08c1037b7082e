- name: One host fails
  hosts: all
  gather_facts: false
  tasks:
    - name: Remember
      set_fact: {word: kept}
    - name: Break
      fail:
      when: inventory_hostname == 'n1'

- name: Only the failed host
  hosts: n1
  gather_facts: false
  tasks:
    - name: Not reached
      debug:

- name: Everybody else
  hosts: all
  gather_facts: false
  tasks:
    - name: "Hosts {{ ansible_play_hosts }} of {{ ansible_play_hosts_all }}, and n1 has {{ hostvars.n1.word }}"
      debug:
    - name: Delegated to the failed host
      debug:
      delegate_to: n1
