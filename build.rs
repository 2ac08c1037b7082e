//! Puts a copy of the shipped site in the binary, for `rplay init`.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const SITE: [&str; 7] =
    ["ansible.cfg", ".env.sample", "clusters", "inventory", "playbooks", "roles", "talos/talconfig.yaml"];
/// What somebody who works in the checkout may have added for their own machines.
const PRIVATE: [&str; 3] = ["inventory/flatcar.yml", "inventory/host_vars", "inventory/proxmox.yml"];

fn main() -> io::Result<()> {
    let mut entries = String::new();
    for root in SITE {
        println!("cargo::rerun-if-changed={root}");
        for path in files(Path::new(root))? {
            let mode = if path.metadata()?.permissions().mode() & 0o100 == 0 { 0o644 } else { 0o755 };
            // Cargo keeps this list when the checkout is moved, so it holds no absolute path.
            let source = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?})"#);
            entries += &format!("({path:?}, {mode:#o}, include_bytes!({source})),\n");
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("site.rs"), format!("&[{entries}]"))
}

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if PRIVATE.iter().any(|private| path == *private) || path.to_string_lossy().ends_with(".sops.yaml") {
        return Ok(Vec::new());
    } else if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path)? {
        found.extend(files(&entry?.path())?);
    }
    found.sort();
    Ok(found)
}
