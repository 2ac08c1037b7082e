//! Config patches: strategic merges, which are maps, and RFC 6902 operations, which are lists.

mod deletion;
mod merge;
mod operations;

use deletion::Deletion;

use super::dialect::{Raw, RawKind};
use super::machine::{Document, Identity, MachineConfig};
use super::schema::{Decoder, Unknown};
use crate::error::{Error, Result};

/// Applies the documents of one patch, for Talos 1.`minor`.
pub fn apply(config: &mut MachineConfig, patch: Vec<Raw>, minor: u32) -> Result<()> {
    let mut decoder = Decoder::new(minor, Unknown::Refuse);
    let mut seen = Vec::new();
    for mut raw in patch {
        let position = raw.position.clone();
        let result = if let RawKind::List(operations) = &raw.kind {
            operations::apply(config, operations, &mut decoder)
        } else {
            let identity = Identity::of(&raw)?;
            if seen.contains(&identity) {
                return Err(Error::parse(format!("{identity} is given twice")).at(&position));
            }
            seen.push(identity.clone());
            merge_document(config, &identity, &mut raw, &mut decoder)
        };
        result.map_err(|error| error.at(&position))?;
    }
    Ok(())
}

fn merge_document(
    config: &mut MachineConfig,
    identity: &Identity,
    raw: &mut Raw,
    decoder: &mut Decoder,
) -> Result<()> {
    let deletions = Deletion::extract(raw)?;
    if deletions.iter().any(Deletion::is_whole_document) {
        if identity.is_main() {
            return Err(Error::parse("the main document cannot be deleted"));
        }
        identity.record(decoder)?;
        config.documents.retain(|document| document.identity != *identity);
        return Ok(());
    }
    if identity.is_main() {
        deletions.iter().try_for_each(|deletion| deletion.refuse_if_replaced(config))?;
    }
    let patch = Document::decode(raw, decoder)?;
    let only_deletes = !deletions.is_empty() && patch.is_blank();
    match config.documents.iter_mut().find(|document| document.identity == *identity) {
        Some(document) => {
            deletions.iter().try_for_each(|deletion| deletion.apply(document))?;
            if !only_deletes {
                merge::merge(&mut document.body, &patch.body, &identity.shape(), "")?;
            }
        }
        None if only_deletes => {}
        None => config.documents.push(patch),
    }
    Ok(())
}
