# Facts that depend on the machine are compared with Ansible's as they are, in tests/system/facts.rs.

- name: Filter by pattern, with and without the prefix
  setup:
    gather_subset: min
    filter: [ansible_distribution_*release, distribution, "os_famil[y]", "*_mgr", ansible_local, fqdn, domain, user_*]

- name: One subset, with what it needs
  gather_facts:
    gather_subset: ["!all", "!min", pkg_mgr]
  # only: ansible_pkg_mgr ansible_os_family gather_subset module_setup

- name: An exclusion alone leaves the minimum
  setup:
    gather_subset: "!hardware"
    filter: [system, interfaces, memtotal_mb, virtualization_role]
  register: minimum

- name: Nothing else was gathered
  debug:
    msg: "{{ minimum.ansible_facts.keys() | sort }}"

- name: Unknown subset
  setup:
    gather_subset: nonsense

- name: One user
  getent: {database: passwd, key: root}

- name: A database with repeated keys
  getent: {database: services, service: files}

- name: A missing key
  getent: {database: group, key: nobody-here}

- name: A missing key that is allowed
  getent: {database: group, key: nobody-here, fail_key: false, split: ":"}
  # varies: msg

- name: Facts from several modules
  gather_facts: {gather_subset: min}
  vars: {ansible_facts_modules: [setup, package_facts]}
  # only: ansible_os_family packages.dpkg
