"""Runs in the Python of the user's Ansible, and calls that Ansible's modules and plugins for rplay."""
