//! The variables that a play and a task bring. Every list of layers runs from lowest precedence to highest.

use std::path::PathBuf;
use std::sync::Arc;

use super::VarsFiles;
use crate::value::Map;

#[derive(Clone, Default)]
pub struct PlayVars {
    /// The folder of the playbook that holds the play.
    pub folder: PathBuf,
    /// The defaults of all public roles, which every task of the play sees.
    pub role_defaults: Arc<Map>,
    pub vars: Arc<Map>,
    pub files: Arc<VarsFiles>,
    /// The `vars/` of all public roles.
    pub role_vars: Arc<Map>,
    /// `ansible_play_hosts` and its kin.
    pub magic: Arc<Map>,
}

#[derive(Clone, Default)]
pub struct TaskVars {
    pub role_defaults: Vec<Arc<Map>>,
    pub role_vars: Vec<Arc<Map>>,
    /// The `vars` of the enclosing blocks and imports, and of the task.
    pub vars: Vec<Arc<Map>>,
    pub role_params: Vec<Arc<Map>>,
    pub include_params: Vec<Arc<Map>>,
    /// `role_name` and its kin.
    pub magic: Arc<Map>,
    /// The task's role, then the roles that brought it in.
    pub role_folders: Vec<PathBuf>,
    /// The folder of the task's file, then those of the files that included it.
    pub file_folders: Vec<PathBuf>,
}
