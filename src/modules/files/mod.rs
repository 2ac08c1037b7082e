//! Modules that manage a host's files, and the parts that they share with every module that writes one.

// One module each.
mod assemble;
mod blockinfile;
mod copy;
mod fetch;
mod file;
mod find;
mod get_url;
mod ini_file;
mod lineinfile;
mod replace;
mod slurp;
mod stat;
mod tempfile;
mod template;
mod unarchive;

// Shared parts.
mod archive;
pub mod attributes;
mod editing;
pub mod folders;
mod ini;
mod listing;
pub mod managed;
mod metadata;
pub mod mode;
pub mod paths;
mod placement;
mod preview;
pub mod scratch;
pub mod source;
mod times;
mod together;
mod tree;
mod twins;

use super::Module;

pub const MODULES: &[&Module] = &[
    &assemble::MODULE,
    &blockinfile::MODULE,
    &copy::MODULE,
    &fetch::MODULE,
    &file::MODULE,
    &find::MODULE,
    &get_url::MODULE,
    &ini_file::MODULE,
    &lineinfile::MODULE,
    &replace::MODULE,
    &slurp::MODULE,
    &stat::MODULE,
    &tempfile::MODULE,
    &template::MODULE,
    &unarchive::MODULE,
];
