# Your Talos cluster, in talhelper's format. Check it with: rplay talos validate
# Replace each 192.0.2.x address with your own; until then, the playbooks stop here.
clusterName: noble
talosVersion: v1.13.9
kubernetesVersion: v1.35.2
# The address that the control planes share (their vip, below). It must be free on your network.
endpoint: https://192.0.2.10:6443
# kube-vip's address: noble_kube_vip_address in inventory/group_vars/all.yml.
additionalApiServerCertSans: [192.0.2.9]
# Longhorn keeps three replicas, which takes more than the one worker.
allowSchedulingOnControlPlanes: true
# Cilium is installed later, by playbooks/noble.yml.
cniConfig:
  name: none

# ipAddress is where rplay reaches a node, and networkInterfaces is what the node sets up.
# On a machine with several network cards, select one by hardwareAddr.
nodes:
  - hostname: cp-1
    ipAddress: 192.0.2.11
    controlPlane: true
    installDisk: /dev/sda
    networkInterfaces:
      - deviceSelector: {physical: true}
        addresses: [192.0.2.11/24]
        routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]
        vip: {ip: 192.0.2.10}

  - hostname: cp-2
    ipAddress: 192.0.2.12
    controlPlane: true
    installDisk: /dev/sda
    networkInterfaces:
      - deviceSelector: {physical: true}
        addresses: [192.0.2.12/24]
        routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]
        vip: {ip: 192.0.2.10}

  - hostname: cp-3
    ipAddress: 192.0.2.13
    controlPlane: true
    installDisk: /dev/sda
    networkInterfaces:
      - deviceSelector: {physical: true}
        addresses: [192.0.2.13/24]
        routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]
        vip: {ip: 192.0.2.10}

  - hostname: worker-1
    ipAddress: 192.0.2.21
    # The first disk of a VM that rplay made, however many it has. For another machine, use installDisk.
    installDiskSelector: {wwid: "naa.572706c*00"}
    networkInterfaces:
      - deviceSelector: {physical: true}
        addresses: [192.0.2.21/24]
        routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]

# Defaults for every worker and, through the anchor, for every control plane.
worker: &every_node
  nameservers: [192.0.2.1]
  schematic:
    customization:
      systemExtensions:
        officialExtensions:
          - siderolabs/iscsi-tools # Longhorn
          - siderolabs/qemu-guest-agent # Proxmox; remove it on bare metal
          - siderolabs/util-linux-tools # Longhorn
  # Longhorn's data, at /var/mnt/longhorn.
  # For a disk of its own, replace volumeType with:
  #   provisioning: {diskSelector: {match: "!system_disk"}, minSize: 50GiB, grow: true}
  userVolumes:
    - name: longhorn
      volumeType: directory

controlPlane:
  <<: *every_node
  # Drops the default label that keeps MetalLB from announcing on control planes.
  nodeLabels: {}
  patches:
    # Talos would take kube-vip's address for the own address of whichever control plane holds it.
    - |-
      machine:
        kubelet:
          nodeIP:
            validSubnets: [192.0.2.0/24, "!192.0.2.9/32"]
      cluster:
        etcd:
          advertisedSubnets: [192.0.2.0/24, "!192.0.2.9/32"]

patches:
  # Cilium replaces kube-proxy.
  - |-
    cluster:
      proxy:
        disabled: true
  # Longhorn mounts volumes below its data folder, and the kubelet must see them.
  - |-
    machine:
      kubelet:
        extraMounts:
          - destination: /var/mnt/longhorn
            source: /var/mnt/longhorn
            type: bind
            options: [bind, rshared, rw]
