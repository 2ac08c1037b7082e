//! Hosts and groups.
