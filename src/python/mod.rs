//! The parts of Python's library whose exact behaviour shows in Ansible, inside and outside templates.

pub mod escape;
pub mod fnmatch;
pub mod json;
pub mod quote;
pub mod regex;
pub mod shlex;
