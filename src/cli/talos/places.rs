//! Where a command's files are: in the working folder, as for talhelper, or where a site keeps them.

use std::path::{Path, PathBuf};

use crate::talos::config::{Bundle, Cluster};

const TALCONFIG: &str = "talconfig.yaml";
const SITE_TALCONFIG: &str = "talos/talconfig.yaml";

pub struct Places {
    pub talconfig: PathBuf,
    /// Holds the secrets and the talenv files.
    pub folder: PathBuf,
    pub out_dir: PathBuf,
}

impl Places {
    pub fn of(given: Option<&Path>) -> Self {
        let here = Path::new("");
        let is_site_root = !Path::new(TALCONFIG).exists() && Path::new(SITE_TALCONFIG).exists();
        // talhelper looks here for these, wherever the talconfig is.
        let has_own_files = Bundle::usual_files(here).iter().any(|path| path.exists())
            || !Cluster::usual_env_files(here).is_empty();
        if is_site_root && (given.is_none() || !has_own_files && Path::new("playbooks").is_dir()) {
            let talconfig = given.unwrap_or(Path::new(SITE_TALCONFIG)).to_owned();
            let folder = talconfig.with_file_name("");
            return Self { talconfig, out_dir: folder.join("out"), folder };
        }
        let talconfig = given.unwrap_or(Path::new(TALCONFIG)).to_owned();
        Self { talconfig, folder: here.to_owned(), out_dir: "clusterconfig".into() }
    }
}
