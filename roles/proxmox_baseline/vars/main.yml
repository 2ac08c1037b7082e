---
proxmox_toolkit: /usr/share/javascript/proxmox-widget-toolkit/proxmoxlib.js
# Both Python and `sed -E` read this pattern.
proxmox_dialog_function: 'checked_command: function ?\(orig_cmd\) \{'
proxmox_dialog_bypass: " orig_cmd(); return; /* no subscription dialog */"
proxmox_dialog_script: /usr/local/sbin/proxmox-remove-subscription-dialog
proxmox_dialog_hook: /etc/apt/apt.conf.d/99-proxmox-subscription-dialog
