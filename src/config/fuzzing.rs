//! The fuzz target for ansible.cfg.

use std::path::PathBuf;

use super::{Config, Sources, ini};

/// Whatever is refused is refused at a line of the file.
pub fn ansible_cfg(text: &str) {
    let path = PathBuf::from("/site/ansible.cfg");
    let entries = ini::parse(text, &path);
    let sources = entries.map(|entries| Sources { entries, path: Some(path), ..Sources::default() });
    if let Err(error) = sources.and_then(Config::checked) {
        assert!(error.position().is_some(), "an error without a position: {error}");
    }
}
