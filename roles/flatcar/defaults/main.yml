---
# With true, a machine runs from memory and keeps its state on /persist. With false, it is installed.
enable_live: false

# Each machine's own. The install disk is overwritten.
flatcar_mac: ""
flatcar_install_disk: ""
# The disk for /persist, which is wiped if the machine has no such partition yet. Empty means the
# smallest disk, and only if that is blank.
flatcar_persist_disk: ""

flatcar_ssh_authorized_keys: []

# matchbox: the URL at which machines reach it, the inventory host that it runs on, and its -data-path there.
flatcar_matchbox_url: ""
flatcar_matchbox_host: localhost
flatcar_matchbox_dir: /var/lib/matchbox
flatcar_matchbox_become: false

flatcar_channel: stable
flatcar_version: current
flatcar_architecture: amd64
# A folder with one subfolder for each version.
flatcar_image_url: https://{{ flatcar_channel }}.release.flatcar-linux.net/{{ flatcar_architecture }}-usr
flatcar_kernel_args: []

flatcar_kubernetes_version: v1.34.3
flatcar_kubelet_url: https://dl.k8s.io/release/{{ flatcar_kubernetes_version }}/bin/linux/{{ flatcar_architecture }}/kubelet
# Required unless that URL is an HTTPS one.
flatcar_kubelet_sha256: ""
# Laid over the KubeletConfiguration in vars/main/boot.yml, and over the machine's Ignition config (3.3.0).
flatcar_kubelet_config: {}
flatcar_ignition: {}

# The user's files: all/, controllers/, workers/, hosts/NAME/, bootstrap/ and kubeconfig.
flatcar_cluster_dir: "{{ playbook_dir | dirname }}/flatcar"
flatcar_kubeconfig: "{{ flatcar_cluster_dir }}/kubeconfig"

# Seconds: for a machine to boot, which may include its install; for the API, and then for the manifests.
flatcar_boot_timeout: 1800
flatcar_api_timeout: 900
