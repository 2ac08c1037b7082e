//! The modules for packages and their repositories.

use super::Case;
use crate::lab::apt::with_tool;

#[test]
fn apt_package_package_facts_dpkg_selections() {
    Case::new("apt").host(with_tool).compare();
}

#[test]
fn apt_chores_files_and_aptitude() {
    Case::new("apt-chores").host(with_tool).compare();
}

#[test]
fn apt_repository_deb822_repository_apt_key_debconf() {
    Case::new("repositories").host(with_tool).also_without_python().compare();
}

#[test]
fn pip() {
    Case::new("pip").compare();
}
