//! Inventories, settings and secrets, checked against the real programs.

mod generated_templates;
mod inventory;
mod saved_files;
mod settings;
mod sops;
mod vault;
mod yaml;

use crate::support::Run;

fn json(run: Run) -> serde_json::Value {
    serde_json::from_str(&run.succeeds().stdout).unwrap()
}
