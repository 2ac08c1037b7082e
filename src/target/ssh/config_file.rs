//! Reads ssh configuration files that use only `Host`, `Include` and options that rplay understands.

use std::io::ErrorKind;
use std::path::Path;

use super::options::{Options, split_option};
use crate::python::fnmatch::matches_list;
use crate::target::local;

/// OpenSSH's own limit.
const MAX_INCLUDE_DEPTH: u32 = 16;

/// Adds what the files say about `host`. The error names what only `ssh` can read.
pub fn apply(options: &mut Options, host: &str) -> Result<(), String> {
    let personal = Path::new(&local::own_account().home).join(".ssh");
    match options.config_file.clone() {
        Some(file) if file == "none" => Ok(()),
        Some(file) if !Path::new(&file).exists() => Err(format!("the missing file {file}")),
        Some(file) => read(options, host, Path::new(&file), &personal, 0),
        None => read(options, host, &personal.join("config"), &personal, 0)
            .and_then(|()| read(options, host, Path::new("/etc/ssh/ssh_config"), Path::new("/etc/ssh"), 0)),
    }
}

/// Included files are relative to `base`.
fn read(options: &mut Options, host: &str, path: &Path, base: &Path, depth: u32) -> Result<(), String> {
    let text = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        text => text.map_err(|_| format!("the file {}", path.display()))?,
    };
    let mut applies = true;
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (keyword, value) = split_option(line);
        let is_plain = !value.contains(['"', '\'', '\\', '#', '%', '$', '~']);
        match keyword.as_str() {
            "host" if is_plain => applies = matches_list(value.split_whitespace(), host),
            "host" | "match" => return Err(format!("a {keyword} line in {}", path.display())),
            _ if !applies => {}
            "include" if is_plain && depth < MAX_INCLUDE_DEPTH => {
                for pattern in value.split_whitespace() {
                    let mut files = local::glob(base, pattern);
                    files.sort();
                    files
                        .iter()
                        .try_for_each(|file| read(options, host, &base.join(file), base, depth + 1))?;
                }
            }
            _ => options.add(line)?,
        }
    }
    Ok(())
}
