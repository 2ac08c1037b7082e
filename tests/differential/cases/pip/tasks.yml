# varies: stdout stderr

- name: Create an environment and install a version
  pip: {name: alpha, version: "1.0", virtualenv: /srv/env, virtualenv_command: python3 -m venv}

- name: Requirements, with a umask
  pip: {requirements: requirements.txt, chdir: /srv, virtualenv: env, virtualenv_command: python3 -m venv, umask: "0077"}

- name: Remove
  pip: {name: [beta, gamma], state: absent, virtualenv: /srv/env, virtualenv_command: python3 -m venv}

- name: Latest
  pip: {name: alpha, state: latest, extra_args: --no-compile, executable: /srv/env/bin/pip}

- name: A version and the latest
  pip: {name: alpha, version: "1.0", state: latest}
