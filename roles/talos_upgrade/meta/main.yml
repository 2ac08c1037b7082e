---
dependencies:
  - talos_bootstrap
