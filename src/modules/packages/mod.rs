//! Modules for packages and their repositories.

mod apt;
mod apt_key;
mod apt_outcome;
mod apt_repository;
mod apt_request;
mod deb822_repository;
mod debconf;
mod dpkg;
mod dpkg_selections;
mod package;
mod package_facts;
mod pip;
mod pip_requirement;
mod repair;
mod transaction;
mod version;

use super::Module;

pub const MODULES: &[&Module] = &[
    &apt::MODULE,
    &apt_key::MODULE,
    &apt_repository::MODULE,
    &deb822_repository::MODULE,
    &debconf::MODULE,
    &dpkg_selections::MODULE,
    &package::MODULE,
    &package_facts::MODULE,
    &pip::MODULE,
];
