//! How Ansible copies a folder within the host. One that is missing is copied whole, with its times and extended
//! attributes. One that is there is compared entry by entry, and some differences are overlooked.

use std::collections::HashSet;

use futures_util::future::OptionFuture;

use super::managed::ManagedFile;
use super::metadata::look_up;
use super::paths;
use crate::error::{Error, Result};
use crate::modules::Context;
use crate::target::{Links, Stat};

/// The source of a copy within the host.
pub struct Twin {
    pub path: String,
    /// Describes a link only if it is not followed.
    pub stat: Stat,
    role: Role,
    /// A link that Ansible fails to make a second time if it leads to a file that is yet to be updated.
    pub is_remade: bool,
}

#[derive(PartialEq)]
enum Role {
    Plain,
    Link,
    BrokenLink,
}

impl Twin {
    pub fn top(path: &str, stat: &Stat) -> Self {
        Self { path: path.to_owned(), stat: stat.clone(), role: Role::Plain, is_remade: false }
    }

    pub async fn look(
        context: &Context,
        path: String,
        own: Stat,
        local_follow: Option<bool>,
    ) -> Result<Self> {
        let beyond = OptionFuture::from(own.is_link().then(|| look_up(context, &path, Links::Follow))).await;
        let (stat, role) = match beyond.transpose()? {
            None => (own, Role::Plain),
            Some(None) => (own, Role::BrokenLink),
            Some(Some(stat)) => (if local_follow == Some(true) { stat } else { own }, Role::Link),
        };
        let looks_down = stat.link_target.as_ref().is_some_and(|text| !text.starts_with(".."));
        Ok(Self { path, stat, role, is_remade: looks_down && local_follow == Some(false) })
    }
}

/// Is asked about each path at the destination, parents first.
#[derive(Default)]
pub struct Twins {
    local_follow: Option<bool>,
    fresh_folders: HashSet<String>,
    warnings: Vec<String>,
}

impl Twins {
    pub fn new(local_follow: Option<bool>) -> Self {
        Self { local_follow, ..Self::default() }
    }

    pub fn links(&self) -> Links {
        Links::follow_if(self.local_follow == Some(true))
    }

    pub fn note_fresh_folder(&mut self, path: &str) {
        self.fresh_folders.insert(paths::normalize(path));
    }

    pub fn is_in_fresh_folder(&self, path: &str) -> bool {
        self.fresh_folders.contains(paths::parent(&paths::normalize(path)))
    }

    /// Whether a file that differs from its source passes for a copy.
    pub fn mistakes(&mut self, file: &ManagedFile, twin: &Twin) -> bool {
        let is_alike = |old: &Stat| (old.size, old.mtime) == (twin.stat.size, twin.stat.mtime);
        file.stat.as_ref().is_some_and(is_alike)
            && self.leave_out(twin, "the old copy differs, but has its size and time")
    }

    /// Whether a link that is missing at the destination stays so.
    pub fn omits_link(&mut self, path: &str, twin: &Twin) -> Result<bool> {
        let (is_fresh, is_broken) = (self.is_in_fresh_folder(path), twin.role == Role::BrokenLink);
        Ok(match self.local_follow {
            Some(true) if is_fresh => {
                return Err(Error::failed(format!(
                    "{} is a link to nothing, so it cannot be followed",
                    twin.path
                ))
                .with_hint("set local_follow to false to copy links as they are"));
            }
            _ if is_fresh => false,
            _ if is_broken => self.leave_out(twin, "a folder that exists takes no broken link"),
            None => self.leave_out(twin, "a folder that exists takes a link only if local_follow is given"),
            Some(_) => false,
        })
    }

    /// Says how `file` is to be written.
    pub fn prepare(&self, file: &mut ManagedFile, twin: &Twin) {
        let mode = Some(twin.stat.mode());
        match &file.stat {
            _ if self.is_in_fresh_folder(&file.path) => file.inherit_from_source(mode),
            None => file.start_afresh(mode.filter(|_| twin.role != Role::Link)),
            // Ansible overwrites it, which reaches its other names and ends its capabilities.
            Some(old) => {
                file.manner.in_place = old.nlink > 1;
                file.manner.drops_capabilities = true;
                file.manner.mode = mode;
            }
        }
    }

    pub fn warnings(self) -> Vec<String> {
        self.warnings
    }

    fn leave_out(&mut self, twin: &Twin, reason: &str) -> bool {
        self.warnings.push(format!("{} is not copied: as in Ansible, {reason}", twin.path));
        true
    }
}
