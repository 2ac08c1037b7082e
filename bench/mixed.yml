# The native tasks of remote.yml and the bridged ones of bridge.yml, so that a third are bridged.
- import_playbook: remote.yml
- import_playbook: bridge.yml
