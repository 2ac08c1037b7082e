//! `rplay init`: writes the shipped site from the copy that `build.rs` put in the binary.

use std::fs;
use std::path::PathBuf;

use crate::error::{Context, Result};
use crate::files;
use crate::report::Console;

/// Each file's path, mode and content.
const SITE: &[(&str, u32, &[u8])] = include!(concat!(env!("OUT_DIR"), "/site.rs"));
const GITIGNORE: &str = include_str!("../../.gitignore");

/// Writes the shipped playbooks, roles and examples, never over an existing file.
#[derive(clap::Parser)]
pub struct Arguments {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    // The part before that concerns only rplay's own source.
    let ignored = &GITIGNORE[GITIGNORE.find("# Secrets").unwrap_or(0)..];
    let mut written = 0;
    for (name, mode, content) in SITE.iter().chain(&[(".gitignore", 0o644, ignored.as_bytes())]) {
        let path = arguments.folder.join(name);
        let folder = path.parent().unwrap_or(&arguments.folder);
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        if files::create_atomically(&path, content, *mode)? {
            written += 1;
        } else if fs::read(&path).ok().as_deref() != Some(content) {
            let advice = if *name == ".gitignore" {
                format!("; make sure that it lists:\n{ignored}")
            } else {
                String::new()
            };
            Console::print(&format!("Kept your own {}{advice}", path.display()));
        }
    }
    let folder = arguments.folder.display();
    Console::print(&format!(
        "Wrote {written} files to {folder}. Fill in talos/talconfig.yaml there, then run 'rplay doctor'."
    ));
    Ok(())
}
