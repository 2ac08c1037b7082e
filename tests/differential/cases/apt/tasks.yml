# varies: stdout stderr msg cache_update_time (rplay passes apt-get other, equivalent options)

- name: Update an old cache
  apt: {update_cache: true, cache_valid_time: 3600}

- name: Install with a dependency, a virtual name, a pattern and a version
  apt:
    name: [lab-app, lab-virtual, lab-glob-*, lab-pinned=1.*, lab-kept>=0.9]
    install_recommends: false

- name: Latest
  apt: {pkg: lab-latest, state: latest}

- name: A lower version needs permission
  apt: {name: lab-lowered=1.0}

- name: Downgrade
  apt: {name: lab-lowered=1.1, allow_downgrade: true}

- name: Only upgrade what is installed
  apt: {name: lab-hint, state: latest, only_upgrade: true}

- name: Keep a service from starting
  apt: {name: lab-daemon, policy_rc_d: 101}

- name: Remove and purge
  apt: {name: "lab-removed,lab-purged,never-heard-of", state: absent, purge: true}

- name: An unknown package
  apt: {name: lab-ap.}

- name: An unknown version
  apt: {name: lab-app=9}
  # only: msg

- name: Install a file
  apt: {deb: /srv/loose/pool/stable/main/lab-file_1.0_all.deb}

- name: Install from a URL
  apt: {deb: "file:///srv/loose/pool/stable/main/lab-download_1.0_all.deb"}

- name: Install through package
  package: {name: lab-generic, state: present}

- name: Hold
  dpkg_selections: {name: lab-held, selection: hold}

- name: Hold an unknown package
  dpkg_selections: {name: never-heard-of, selection: hold}

- name: Upgrade everything
  apt: {upgrade: dist}

- name: Remove what nothing needs
  apt: {autoremove: true}

- name: Clean
  apt: {clean: true}

- name: Package facts
  package_facts: {manager: auto}
  # only: packages.lab-app packages.lab-file packages.lab-held packages.lab-removed
