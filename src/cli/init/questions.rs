//! Asks for the answers on a terminal.

use std::path::Path;

use super::answers::{self, Answers, KEYS};
use crate::cli::streams::note;
use crate::error::{Error, Result};
use crate::files;
use crate::secrets::prompt;

fn question(key: &str) -> &'static str {
    match key {
        "name" => "Name of the cluster",
        "network" => "Network of the nodes",
        "gateway" => "Gateway, which is their name server too",
        "free_addresses" => "Free addresses for nodes and Services, outside DHCP's range",
        "control_planes" => "Control planes",
        "workers" => "Workers",
        "proxmox_hosts" => "Proxmox hosts, as pve1=ADDRESS pve2=ADDRESS, or none",
        "ssh_public_key" => "SSH public key, for root on the hosts",
        _ => "Git URL for Argo CD, or none",
    }
}

pub fn ask(folder: &Path) -> Result<Answers> {
    note("Nine questions. Enter takes the default, and nothing is written before the last.");
    let mut answers = Answers::none_yet();
    for (number, key) in KEYS.into_iter().enumerate() {
        ask_one(&mut answers, key, folder)?;
        // The nodes and the hosts come after the range, and may show that it does not do.
        while KEYS[..=number].contains(&"free_addresses")
            && let Err(error) = answers.check_range()
        {
            complain(&error);
            ask_one(&mut answers, "free_addresses", folder)?;
            if key != "free_addresses" && answers.check_range().is_err() {
                ask_one(&mut answers, key, folder)?;
            }
        }
    }
    Ok(answers)
}

fn ask_one(answers: &mut Answers, key: &str, folder: &Path) -> Result<()> {
    let default = match key {
        "name" => {
            let own =
                answers::name(&files::absolute(folder).file_name().unwrap_or_default().to_string_lossy());
            own.unwrap_or_else(|_| "lab".to_owned())
        }
        _ => answers.default_for(key),
    };
    let shown = if default.is_empty() { String::new() } else { format!(" [{default}]") };
    loop {
        let line = prompt::visible(&format!("{}{shown}: ", question(key)))?;
        let is_none = default.is_empty() && line.trim() == "none";
        let text = Some(line.trim()).filter(|text| !text.is_empty() && !is_none).unwrap_or(&default);
        match answers.set(key, text) {
            Ok(()) => return Ok(()),
            Err(error) => complain(&error),
        }
    }
}

fn complain(error: &Error) {
    note(&format!(
        "  {}{}",
        error.message(),
        error.hint().map(|hint| format!("; {hint}")).unwrap_or_default()
    ));
}
