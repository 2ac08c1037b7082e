---
# Files are named for the MAC address, so that a renamed machine leaves no second match behind.
flatcar_address: "{{ flatcar_mac | lower | replace('-', ':') }}"
flatcar_id: flatcar-{{ flatcar_address | replace(':', '') }}
flatcar_release_url: "{{ flatcar_image_url.rstrip('/') }}/{{ flatcar_version }}"
flatcar_keys: "{{ [flatcar_ssh_authorized_keys] | flatten | select | map('trim') | list }}"

flatcar_kubelet_defaults:
  apiVersion: kubelet.config.k8s.io/v1beta1
  kind: KubeletConfiguration
  authentication:
    x509:
      clientCAFile: /etc/kubernetes/pki/ca.crt
  cgroupDriver: systemd
  clusterDNS: [10.96.0.10]
  clusterDomain: cluster.local
  containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
  resolvConf: /run/systemd/resolve/resolv.conf
  rotateCertificates: true
  staticPodPath: /etc/kubernetes/manifests
  # The default is below /usr, which is read-only.
  volumePluginDir: /var/lib/kubelet/volumeplugins

flatcar_login:
  users:
    - name: core
      sshAuthorizedKeys: "{{ flatcar_keys }}"

flatcar_node_ignition: >-
  {{ flatcar_common_ignition
     | combine(flatcar_live_ignition if flatcar_is_live else {}, flatcar_ignition, recursive=true, list_merge='append') }}

flatcar_common_ignition:
  ignition: {version: 3.3.0}
  passwd: "{{ flatcar_login }}"
  storage:
    files:
      - path: /etc/hostname
        mode: 0644
        overwrite: true
        contents:
          source: "data:;base64,{{ (inventory_hostname ~ '\n') | b64encode }}"
      - path: /etc/kubelet.json
        mode: 0644
        contents:
          source: data:;base64,{{ flatcar_kubelet_defaults | combine(flatcar_kubelet_config, recursive=true) | to_nice_json | b64encode }}
      - path: /opt/bin/kubelet
        mode: 0755
        contents:
          source: "{{ flatcar_kubelet_url }}"
          verification: "{{ {'hash': 'sha256-' ~ flatcar_kubelet_sha256} if flatcar_kubelet_sha256 else {} }}"
  systemd:
    units:
      - name: kubelet.service
        enabled: true
        contents: "{{ lookup('ansible.builtin.template', 'kubelet.service.j2') }}"
      # It would reboot the machine for an update, without a drain.
      - name: locksmithd.service
        mask: true

flatcar_live_ignition:
  storage:
    files:
      - path: /opt/bin/persist
        mode: 0755
        contents:
          source: data:;base64,{{ lookup('ansible.builtin.file', 'persist.sh', rstrip=false) | b64encode }}
  systemd:
    units:
      - name: persist.service
        enabled: true
        contents: "{{ lookup('ansible.builtin.template', 'persist.service.j2') }}"
      # Only an order: if there is no /persist, you can still log in and see why.
      - name: sshd@.service
        dropins:
          - name: 10-persist.conf
            contents: |
              [Unit]
              After=persist.service

flatcar_installer_ignition:
  ignition: {version: 3.3.0}
  passwd: "{{ flatcar_login }}"
  storage:
    files:
      - path: /opt/bin/install-once
        mode: 0755
        contents:
          source: data:;base64,{{ lookup('ansible.builtin.file', 'install-once.sh', rstrip=false) | b64encode }}
      - path: /opt/node.ign
        mode: 0600
        contents:
          source: data:;base64,{{ flatcar_node_ignition | to_json | b64encode }}
  systemd:
    units:
      - name: install.service
        enabled: true
        contents: "{{ lookup('ansible.builtin.template', 'install.service.j2') }}"
      # On port 22, the installer would be taken for the installed machine.
      - name: sshd.socket
        dropins:
          - name: 10-port.conf
            contents: |
              [Socket]
              ListenStream=
              ListenStream=2222

# iPXE fills in the ${...}.
flatcar_config_url: >-
  {{ flatcar_matchbox_url.rstrip('/') }}/ignition?uuid=${uuid}&mac=${mac:hexhyp}{{ '&os=installed' if flatcar_is_live else '' }}

# matchbox takes the matching group that has the most selectors. So a request with os=installed gets the
# node's config, and one with the MAC address alone gets the network boot.
flatcar_matchbox_files:
  - path: ignition/{{ flatcar_id }}.ign
    content: "{{ flatcar_node_ignition }}"
  - path: ignition/{{ flatcar_id }}-install.ign
    content: "{{ flatcar_installer_ignition }}"
  - path: profiles/{{ flatcar_id }}.json
    content:
      id: "{{ flatcar_id }}"
      name: "{{ inventory_hostname }}"
      ignition_id: "{{ flatcar_id }}.ign"
  - path: profiles/{{ flatcar_id }}-boot.json
    content:
      id: "{{ flatcar_id }}-boot"
      name: "{{ inventory_hostname }}, {{ 'live' if flatcar_is_live else 'installer' }}"
      ignition_id: "{{ flatcar_id }}{{ '' if flatcar_is_live else '-install' }}.ign"
      boot:
        kernel: "{{ flatcar_release_url }}/flatcar_production_pxe.vmlinuz"
        initrd: ["{{ flatcar_release_url }}/flatcar_production_pxe_image.cpio.gz"]
        args: >-
          {{ ['initrd=flatcar_production_pxe_image.cpio.gz', 'flatcar.first_boot=yes',
              'flatcar.config.url=' ~ flatcar_config_url] + [flatcar_kernel_args] | flatten }}
  - path: groups/{{ flatcar_id }}.json
    content:
      id: "{{ flatcar_id }}"
      name: "{{ inventory_hostname }}"
      profile: "{{ flatcar_id }}"
      selector: {mac: "{{ flatcar_address }}", os: installed}
  - path: groups/{{ flatcar_id }}-boot.json
    content:
      id: "{{ flatcar_id }}-boot"
      name: "{{ inventory_hostname }}, network boot"
      profile: "{{ flatcar_id }}-boot"
      selector: {mac: "{{ flatcar_address }}"}
