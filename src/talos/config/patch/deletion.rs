//! `$patch: delete`.

use crate::error::{Error, Position, Result};
use crate::talos::config::dialect::{Raw, RawKind};
use crate::talos::config::machine::{Document, MachineConfig};
use crate::talos::config::schema::{Shape, record};
use crate::value::{Map, Value};

const DIRECTIVE: &str = "$patch";

pub struct Deletion {
    path: Vec<String>,
    /// For an item of the list at `path`: a field, and the value that it has there.
    item: Option<(String, String)>,
    position: Option<Position>,
}

impl Deletion {
    /// Takes the directives out of a patch, with the maps and lists that they leave empty.
    pub fn extract(patch: &mut Raw) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        extract(patch, &mut Vec::new(), &mut found)?;
        Ok(found)
    }

    pub fn is_whole_document(&self) -> bool {
        self.path.is_empty()
    }

    pub fn refuse_if_replaced(&self, config: &MachineConfig) -> Result<()> {
        config.refuse_deleting_replaced(&self.path.join(".")).map_err(|error| error.at(&self.position))
    }

    pub fn apply(&self, document: &mut Document) -> Result<()> {
        self.remove(&mut document.body, &document.identity.shape(), &self.path).ok_or_else(|| {
            Error::parse(format!("there is nothing to delete at {}", self.path.join("."))).at(&self.position)
        })
    }

    fn remove(&self, value: &mut Value, shape: &Shape, path: &[String]) -> Option<()> {
        let Some((key, rest)) = path.split_first() else {
            let ((field, wanted), items) = (self.item.as_ref()?, value.as_list_mut()?);
            let place =
                items.iter().position(|item| item.get(field).is_some_and(|held| held.json_key() == *wanted));
            items.remove(place?);
            return Some(());
        };
        let map = value.as_map_mut()?;
        let field = if let Shape::Record(name) = shape { Some(record(name).field(key)?) } else { None };
        if rest.is_empty() && self.item.is_none() {
            // A record's field can be deleted whether or not it is set.
            return (map.remove(key).is_some() || field.is_some()).then_some(());
        }
        let inner = match (field, shape) {
            (Some(field), _) => &field.shape,
            (None, Shape::Map(inner)) => inner,
            (None, _) => &Shape::Any,
        };
        match map.get_mut(key) {
            Some(child) => self.remove(child, inner, rest),
            None if field?.optional => None,
            None => self.remove(&mut Map::new().into(), inner, rest),
        }
    }
}

fn is_directive(raw: &Raw) -> Result<bool> {
    match raw.get(DIRECTIVE) {
        Some(word) if word.text() != Some("delete") => {
            Err(Error::parse("the only $patch directive is delete")
                .at(&word.position)
                .with_hint("to replace a value, delete it in one patch and set it in the next"))
        }
        directive => Ok(directive.is_some()),
    }
}

/// Returns whether nothing is left of `raw`.
fn extract(raw: &mut Raw, path: &mut Vec<String>, found: &mut Vec<Deletion>) -> Result<bool> {
    if is_directive(raw)? {
        found.push(Deletion { path: path.clone(), item: None, position: raw.position.clone() });
        return Ok(true);
    }
    let before = found.len();
    let is_empty = match &mut raw.kind {
        RawKind::Map(entries) => {
            for mut entry in std::mem::take(entries) {
                path.push(entry.key.clone());
                if !extract(&mut entry.value, path, found)? {
                    entries.push(entry);
                }
                path.pop();
            }
            entries.is_empty()
        }
        RawKind::List(items) => {
            for mut item in std::mem::take(items) {
                if is_directive(&item)? {
                    found.push(Deletion {
                        path: path.clone(),
                        item: Some(selector(&item)?),
                        position: item.position,
                    });
                } else if let Some(inner) = Deletion::extract(&mut item)?.first() {
                    return Err(Error::parse("a key inside a list item cannot be deleted")
                        .at(&inner.position)
                        .with_hint("delete the whole item, and add it again"));
                } else {
                    items.push(item);
                }
            }
            items.is_empty()
        }
        RawKind::Plain(_) | RawKind::Quoted(_) => false,
    };
    Ok(is_empty && found.len() > before)
}

fn selector(item: &Raw) -> Result<(String, String)> {
    let entries = if let RawKind::Map(entries) = &item.kind { entries.as_slice() } else { &[] };
    let first = entries.iter().find(|entry| entry.key != DIRECTIVE);
    first.and_then(|entry| Some((entry.key.clone(), entry.value.text()?.to_owned()))).ok_or_else(|| {
        Error::parse("deleting a list item needs a key beside $patch that identifies it").at(&item.position)
    })
}
