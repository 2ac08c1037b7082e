- name: "On {{ ansible_play_batch }} of {{ ansible_play_hosts_all }}"
  debug:
