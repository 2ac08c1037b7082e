# Each pair of tasks gives the host another distribution's release files, and asks what it is.
# varies: start end delta

- name: Become ubuntu
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/ubuntu/* /etc
  check_mode: false
- name: Recognise ubuntu
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become sid
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/sid/* /etc
  check_mode: false
- name: Recognise sid
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become raspbian
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/raspbian/* /etc
  check_mode: false
- name: Recognise raspbian
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become mint
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/mint/* /etc
  check_mode: false
- name: Recognise mint
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become zorin
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/zorin/* /etc
  check_mode: false
- name: Recognise zorin
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become rhel
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/rhel/* /etc
  check_mode: false
- name: Recognise rhel
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become rocky
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/rocky/* /etc
  check_mode: false
- name: Recognise rocky
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become centos
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/centos/* /etc
  check_mode: false
- name: Recognise centos
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become stream
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/stream/* /etc
  check_mode: false
- name: Recognise stream
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become fedora
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/fedora/* /etc
  check_mode: false
- name: Recognise fedora
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become oracle
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/oracle/* /etc
  check_mode: false
- name: Recognise oracle
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become amazon
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/amazon/* /etc
  check_mode: false
- name: Recognise amazon
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become alpine
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/alpine/* /etc
  check_mode: false
- name: Recognise alpine
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become arch
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/arch/* /etc
  check_mode: false
- name: Recognise arch
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become leap
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/leap/* /etc
  check_mode: false
- name: Recognise leap
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become sles
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/sles/* /etc
  check_mode: false
- name: Recognise sles
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become flatcar
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/flatcar/* /etc
  check_mode: false
- name: Recognise flatcar
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}

- name: Become nixos
  shell: rm -f /etc/*-release /etc/debian_version; cp /srv/nixos/* /etc
  check_mode: false
- name: Recognise nixos
  setup: {gather_subset: ["!all", "!min", distribution, lsb]}
