//! Writes a new site.

use std::path::Path;

use super::answers::Answers;
use super::layout::Layout;
use super::update::is_out_of_date;
use super::{GITIGNORE, README, Shipped, TALCONFIG, Texts, make_folder_for, read, record, templates, write};
use crate::cli::streams;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::files;
use crate::report::Console;

/// Whether the folder has a talconfig other than the example.
pub fn has_cluster(folder: &Path, shipped: &Shipped) -> Result<bool> {
    let example = shipped.site.iter().find(|file| file.path == TALCONFIG).map(|file| file.content);
    Ok(read(&folder.join(TALCONFIG))?.is_some_and(|own| Some(own.as_slice()) != example))
}

pub fn run(folder: &Path, answers: Option<&Answers>, shipped: &Shipped) -> Result<()> {
    let example = shipped.example()?;
    let layout = answers.map(Layout::of).transpose()?;
    let tailored = layout.as_ref().map(|layout| templates::tailor(shipped, &example, layout)).transpose()?;
    let tailored = tailored.unwrap_or_default();
    let mut wanted = example.clone();
    wanted.extend(tailored.clone());

    let (mut missing, mut kept) = (Vec::new(), Vec::new());
    for (name, text) in &wanted {
        let own = read(&folder.join(name))?;
        let is = |text: &String| own.as_deref() == Some(text.as_bytes());
        if own.is_none() || (!is(text) && example.get(name).is_some_and(is)) {
            missing.push((name, text, own.is_some()));
        } else if !is(text) {
            kept.push(name.as_str());
        }
    }
    refuse_disagreement(folder, &kept, &tailored)?;

    for (name, text, is_example) in &missing {
        let (path, mode) = (folder.join(name), shipped.mode(name));
        if *is_example {
            write(&path, text.as_bytes(), mode)?;
        } else {
            make_folder_for(&path)?;
            files::create_atomically(&path, text.as_bytes(), mode)?;
        }
    }
    // Playbooks that were there may be another rplay's, and a record would pass them off as the user's edits.
    let was_site = record::exists(folder)
        || kept.iter().any(|name| name.starts_with("playbooks/") || name.starts_with("roles/"));
    if !was_site {
        record::write(folder, &example)?;
    }

    for name in &kept {
        let advice = if *name == GITIGNORE {
            format!("; make sure that it lists:\n{}", wanted[*name])
        } else {
            String::new()
        };
        Console::print(&format!("Kept your own {}{advice}", folder.join(name).display()));
    }
    streams::warn(layout.iter().flat_map(Layout::warnings).collect(), &Config::default());
    let next = match layout {
        _ if was_site && is_out_of_date(folder, shipped).unwrap_or(true) => {
            "To bring the site to this rplay's version, run 'rplay init --update' there.".to_owned()
        }
        Some(_) if kept.contains(&README) => {
            "Copy .env.sample to .env there and fill it in, then run 'rplay doctor'.".to_owned()
        }
        Some(_) => format!("{} has the addresses and the next commands.", folder.join(README).display()),
        None if kept.contains(&TALCONFIG) => "Run 'rplay doctor' there.".to_owned(),
        None => format!("Fill in {TALCONFIG} there, then run 'rplay doctor'."),
    };
    Console::print(&format!("Wrote {} files to {}. {next}", missing.len(), folder.display()));
    Ok(())
}

/// Some files from the answers beside others from elsewhere would describe no cluster.
fn refuse_disagreement(folder: &Path, kept: &[&str], tailored: &Texts) -> Result<()> {
    let matters = |name: &&&str| tailored.contains_key(**name) && ![README, GITIGNORE].contains(*name);
    kept.iter().find(matters).map_or(Ok(()), |name| {
        Err(Error::failed(format!("{} is your own, so nothing was written", folder.join(name).display()))
            .with_hint("edit that site's files, or write the new site to another folder"))
    })
}
