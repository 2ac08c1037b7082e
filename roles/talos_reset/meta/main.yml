---
dependencies:
  - role: talos_bootstrap
    noble_talos_genconfig: false
