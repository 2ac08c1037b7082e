---
proxmox_toolkit: /usr/share/javascript/proxmox-widget-toolkit/proxmoxlib.js
# Both Python and `sed -E` read this pattern.
proxmox_dialog_function: 'checked_command: function ?\(orig_cmd\) \{'
proxmox_dialog_bypass: " orig_cmd(); return; /* no subscription dialog */"
proxmox_dialog_script: /usr/local/sbin/proxmox-remove-subscription-dialog
proxmox_dialog_hook: /etc/apt/apt.conf.d/99-proxmox-subscription-dialog

# Earlier versions of this role wrote these.
proxmox_stray_files: >-
  {{ proxmox_source_files.results | selectattr('item', 'search', '/ceph-[a-z]+-no-subscription[.](list|sources)$') | list }}
proxmox_own_sources: "{{ proxmox_sources | select('search', ' ' ~ proxmox_codename ~ '( |$)') | list }}"
proxmox_stray_sources: "{{ proxmox_own_sources | select('search', '^/[^ ]*/ceph-[a-z]+-no-subscription[.]') | list }}"
proxmox_kept_sources: >-
  {{ proxmox_own_sources | reject('in', proxmox_stray_sources)
     | reject('search', '^$' if proxmox_is_subscribed else 'enterprise[.]proxmox[.]com') | list }}
proxmox_lacks_pve_source: >-
  {{ proxmox_kept_sources | select('search', '/pve/? ') | select('search', ' pve-(no-subscription|enterprise)( |$)')
     | list | length == 0 }}
# The release of the stock file, which pveceph keeps true, or else of a stray one.
proxmox_lacking_ceph_source: >-
  {{ [] if proxmox_kept_sources | select('search', '/ceph-[a-z]+/? ') | list
     else ((proxmox_own_sources | reject('in', proxmox_stray_sources) | list + proxmox_stray_sources)
           | map('regex_findall', '/(ceph-[a-z]+)/? ') | flatten)[:1] }}
