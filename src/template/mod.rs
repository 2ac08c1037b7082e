//! Jinja as Ansible runs it.
