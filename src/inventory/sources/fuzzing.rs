//! The fuzz targets for INI inventories and host patterns.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use super::Reader;
use crate::bridge::Bridge;
use crate::config::Config;
use crate::error::{Result, Source};
use crate::inventory::{Inventory, LOCALHOST_NAMES};
use crate::secrets::{Loader, Opened};
use crate::value::Map;

const HOSTS: &str = "10.0.0.1\n2001:db8::1\n[web]\nweb[01:04].lab\n[db]\ndb-[a:c]\né\n[empty]\n\
                     [prod:children]\nweb\ndb\n";

fn read(text: &str) -> Result<Inventory> {
    static EMPTY: LazyLock<Result<Inventory>> = LazyLock::new(|| {
        let (loader, config) = (Loader::default(), Config { no_bridge: true, ..Config::default() });
        Inventory::load(&[], &loader, &Bridge::new(config.into(), loader.keyring(), Map::new()))
    });
    let (mut inventory, path) = (EMPTY.clone()?, Path::new("/site/hosts.ini"));
    let opened = Opened { text: text.to_owned(), source: Source::new(path, text), was_vault: false };
    Reader { inventory: &mut inventory, loader: &Loader::default(), path }.ini(&opened)?;
    inventory.adopt_strays()?;
    Ok(inventory)
}

/// An error has a position. Otherwise `all` holds every host, and hosts and groups agree on membership.
pub fn ini(text: &str) {
    let inventory = match read(text) {
        Ok(inventory) => inventory,
        Err(error) => return assert!(error.position().is_some(), "an error without a position: {error}"),
    };
    assert_eq!(inventory.members(crate::inventory::ALL).len(), inventory.hosts.len());
    for group in 1..inventory.groups.len() {
        let members = inventory.members(group);
        for host in 0..inventory.hosts.len().min(20) {
            assert_eq!(members.contains(&host), inventory.groups_of(host).contains(&group));
        }
    }
}

/// A pattern selects known hosts, each once. Saying it twice changes nothing, and excluding a group works.
pub fn pattern(text: &str) {
    static INVENTORY: LazyLock<Inventory> = LazyLock::new(|| read(HOSTS).expect("the inventory is valid"));
    let Ok(selection) = INVENTORY.select(text) else { return };
    let hosts: BTreeSet<&Arc<str>> = selection.hosts.iter().collect();
    assert_eq!(hosts.len(), selection.hosts.len());
    assert!(
        hosts.iter().all(|host| INVENTORY.hosts.contains_key(*host) || LOCALHOST_NAMES.contains(&&***host))
    );
    let with = |more: &str| INVENTORY.select_all(&[text.to_owned(), more.to_owned()]).ok().map(|it| it.hosts);
    assert_eq!(with(text).as_ref(), Some(&selection.hosts));
    if !selection.hosts.is_empty() {
        let others = selection.hosts.iter().filter(|host| !host.starts_with("web"));
        assert_eq!(with("!web"), Some(others.cloned().collect()));
    }
}
