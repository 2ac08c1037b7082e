//! ansible.cfg and the ANSIBLE_* variables.
