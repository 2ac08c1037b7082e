#!/bin/sh
export ANSIBLE_NOCOLOR=1
# As AWX does it: a job is packed, run by a worker, and unpacked.
job() {
  name=$1
  shift
  mkdir "$name" "$name/project" "$name/env" "$name/inventory"
  cp hosts "$name/inventory"
  cp -R ansible.cfg hosts group_vars roles ./*.yml "$name/project"
  echo 'JOB_ID: 7' >"$name/env/envvars"
  ansible-runner transmit "$name" --ident 7 "$@" | ansible-runner worker --private-data-dir "$name-worker" |
    ansible-runner process "$name" --ident 7 >"$name.out"
  cat "$name/artifacts/7/status" "$name/artifacts/7/rc"
  echo
  python3 digest.py events "$name/artifacts/7"
  ls "$name/artifacts/7/fact_cache"
}
job site -p site.yml
cat >other.yml <<'END'
- hosts: web
  gather_subset: ["!all", "!min", env]
  serial: 1
  tasks:
    - {copy: {dest: file, content: "{{ inventory_hostname }}"}, diff: true}
    - ping:
      vars: {ansible_connection: ssh, ansible_host: 127.0.0.1, ansible_port: 1}
      ignore_unreachable: true
END
job other -p other.yml | sed -E "s/'(msg|diff)': .*//"
job ad-hoc -m debug -a msg=hi --hosts web
job nobody -m ping --hosts nobody
