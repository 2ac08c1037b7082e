//! The modules that manage files.

use super::Case;

#[test]
fn file() {
    Case::new("file").also_without_python().compare();
}

#[test]
fn copy_template_assemble() {
    Case::new("copy").also_without_python().compare();
}

#[test]
fn lineinfile_blockinfile_replace_ini_file() {
    Case::new("edit").also_without_python().compare();
}

#[test]
fn stat_find_slurp_fetch_tempfile() {
    Case::new("inspect").also_without_python().compare();
}

#[test]
fn links_owners_and_empty_arguments() {
    Case::new("edges").also_without_python().compare();
}

#[test]
fn unarchive() {
    Case::new("unarchive").also_without_python().compare();
}
