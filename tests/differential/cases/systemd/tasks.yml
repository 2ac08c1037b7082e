- name: Start and enable
  systemd_service: {name: fresh, state: started, enabled: true, daemon_reload: true}
  # only: name state enabled status.Id status.ActiveState status.LoadState status.UnitFileState

- name: Restart
  systemd: {unit: running.service, state: restarted}
  # only: name state enabled status.Id status.ActiveState status.LoadState status.UnitFileState

- name: Reload through service
  service: {name: running, state: reloaded, daemon_reload: true}
  # only: name state enabled status.Id status.ActiveState status.LoadState status.UnitFileState

- name: Stop and disable through service
  service: {name: retired, state: stopped, enabled: false}
  # only: name state enabled status.Id status.ActiveState status.LoadState status.UnitFileState

- name: Mask
  systemd_service: {name: retired, masked: true, enabled: false}
  # only: name state enabled status.Id status.ActiveState status.LoadState status.UnitFileState

- name: Unmask, enable and start at once
  systemd_service: {name: hidden, masked: false, enabled: true, state: started}
  # only: name state enabled status.Id status.ActiveState status.LoadState status.UnitFileState

- name: Only reload the manager
  systemd_service: {daemon_reload: true}
  # only: name state enabled status.Id status.ActiveState status.LoadState status.UnitFileState

- name: A unit that fails to start
  systemd_service: {name: broken, state: started}
  # only: name state enabled status.Id status.ActiveState status.LoadState status.UnitFileState

- name: A missing unit
  service: {name: missing, state: stopped}
  # only: msg
  # exact: msg

- name: A pattern
  systemd_service: {name: "run*", state: stopped}
  # only: name state enabled status.Id status.ActiveState status.LoadState status.UnitFileState

- name: Service facts
  service_facts:
  # only: fresh.service running.service retired.service hidden.service broken.service
  # only: services.ssh.service services.sshd.service getty@.service services.cron services.ssh

- name: Rename the host
  hostname: {name: renamed.lab.test}
  # only: name ansible_hostname ansible_nodename ansible_fqdn ansible_domain

- name: Set the time zone
  community.general.timezone: {name: Europe/Paris}

- name: An unknown time zone
  community.general.timezone: {name: Europe/Atlantis}
