//! `rplay init`: writes the shipped site from the copy in the program, or brings a site up to it.

mod answers;
mod create;
mod layout;
mod merge;
mod questions;
mod record;
mod templates;
mod update;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use answers::Answers;
pub use update::{is_out_of_date, refuse_conflicts};

const README: &str = "README.md";
const GITIGNORE: &str = ".gitignore";
const TALCONFIG: &str = "talos/talconfig.yaml";

pub struct SiteFile {
    pub path: &'static str,
    pub mode: u32,
    pub content: &'static [u8],
}

/// The files that the program carries.
pub struct Shipped {
    pub site: &'static [SiteFile],
    /// The folder `init`, whose README describes them.
    pub init: &'static [SiteFile],
}

/// The texts of a site's files, by their paths in it.
type Texts = BTreeMap<String, String>;

impl Shipped {
    /// The site as it is written without answers.
    fn example(&self) -> Result<Texts> {
        let text =
            |file: &SiteFile| (file.path.to_owned(), String::from_utf8_lossy(file.content).into_owned());
        let mut texts: Texts = self.site.iter().map(text).collect();
        if let Some(ignored) = texts.get_mut(GITIGNORE) {
            // The part before that concerns only rplay's own source.
            ignored.drain(..ignored.find("# Secrets").unwrap_or(0));
        }
        texts.insert(README.to_owned(), templates::readme(self, None)?);
        Ok(texts)
    }

    fn mode(&self, path: &str) -> u32 {
        self.site.iter().find(|file| file.path == path).map_or(0o644, |file| file.mode)
    }

    fn init_file(&self, name: &str) -> &'static [u8] {
        self.init
            .iter()
            .find(|file| file.path.strip_prefix("init/") == Some(name))
            .map_or(&[], |file| file.content)
    }
}

/// Writes a site from your answers to nine questions, or updates one. It dials nothing.
#[derive(clap::Parser)]
pub struct Arguments {
    /// The site's folder
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Take the answers from this YAML file: name, network, gateway, free_addresses, control_planes, workers,
    /// proxmox_hosts, ssh_public_key and git_url
    #[arg(long, value_name = "FILE", group = "way")]
    answers: Option<PathBuf>,
    /// Ask nothing and write the example, as without a terminal
    #[arg(long, group = "way")]
    example: bool,
    /// Bring the site to this rplay's version, and keep your edits
    #[arg(long, group = "way")]
    update: bool,
    /// With --update: say what would change, and write nothing
    #[arg(short = 'C', long, requires = "update", conflicts_with_all = ["answers", "example"])]
    check: bool,
    /// With --update: show each change
    #[arg(short = 'D', long, requires = "update", conflicts_with_all = ["answers", "example"])]
    diff: bool,
}

pub fn run(arguments: &Arguments, shipped: &Shipped) -> Result<()> {
    let folder = &arguments.folder;
    if arguments.update {
        return update::run(arguments, shipped);
    }
    let has_terminal = io::stdin().is_terminal() && io::stderr().is_terminal();
    let answers = match &arguments.answers {
        Some(file) => Some(Answers::from_file(file)?),
        None if has_terminal && !arguments.example && !create::has_cluster(folder, shipped)? => {
            Some(questions::ask(folder)?)
        }
        None => None,
    };
    create::run(folder, answers.as_ref(), shipped)
}

/// None if there is no such file.
fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn make_folder_for(path: &Path) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

fn write(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    make_folder_for(path).and_then(|()| crate::files::write_atomically(path, content, mode))
}
