//! `rplay init`: writes the shipped site from the copy in the program.

use std::fs;
use std::path::PathBuf;

use crate::error::{Context, Result};
use crate::files;
use crate::report::Console;

pub struct SiteFile {
    pub path: &'static str,
    pub mode: u32,
    pub content: &'static [u8],
}

/// Writes the shipped playbooks, roles and examples, never over an existing file.
#[derive(clap::Parser)]
pub struct Arguments {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(arguments: &Arguments, site: &[SiteFile]) -> Result<()> {
    let mut written = 0;
    for SiteFile { path: name, mode, content } in site {
        let ignored = (*name == ".gitignore").then(|| String::from_utf8_lossy(content));
        // The part before that concerns only rplay's own source.
        let ignored = ignored.as_ref().map(|text| &text[text.find("# Secrets").unwrap_or(0)..]);
        let content = ignored.map_or(*content, str::as_bytes);
        let path = arguments.folder.join(name);
        let folder = path.parent().unwrap_or(&arguments.folder);
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        if files::create_atomically(&path, content, *mode)? {
            written += 1;
        } else if fs::read(&path).ok().as_deref() != Some(content) {
            let advice =
                ignored.map(|lines| format!("; make sure that it lists:\n{lines}")).unwrap_or_default();
            Console::print(&format!("Kept your own {}{advice}", path.display()));
        }
    }
    let folder = arguments.folder.display();
    Console::print(&format!(
        "Wrote {written} files to {folder}. Fill in talos/talconfig.yaml there, then run 'rplay doctor'."
    ));
    Ok(())
}
