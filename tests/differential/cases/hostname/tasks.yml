- name: Without systemd, only the file changes
  hostname: {name: one.lab.test}
- name: The file of redhat
  hostname: {name: redhat, use: redhat}
- name: The file of sles
  hostname: {name: sles, use: sles}
- name: The file of openrc
  hostname: {name: openrc, use: openrc}
