//! RFC 6902 patches.

use crate::error::{Error, Result};
use crate::talos::config::dialect::{Fields, Raw};
use crate::talos::config::machine::{Document, MachineConfig};
use crate::talos::config::schema::Decoder;
use crate::value::Value;

pub fn apply(config: &mut MachineConfig, operations: &[Raw], decoder: &mut Decoder) -> Result<()> {
    let [document] = config.documents.as_mut_slice() else {
        return Err(Error::parse("an RFC 6902 patch cannot change a config of several documents")
            .with_hint("rewrite it as a strategic merge patch; from Talos 1.12 every config has several"));
    };
    let mut root = document.encode();
    for operation in operations {
        carry_out(&mut root, &operation.to_value()).map_err(|error| error.at(&operation.position))?;
    }
    *document = Document::decode(&Raw::from(&root), decoder)?;
    Ok(())
}

fn carry_out(root: &mut Value, operation: &Value) -> Result<()> {
    let member =
        |name| operation.get(name).ok_or_else(|| Error::parse(format!("the operation has no '{name}'")));
    let pointer = |name| member(name).and_then(|text| Pointer::parse(text.as_str().unwrap_or_default()));
    let (name, path) = (member("op").map(|_| operation.text("op"))?, pointer("path")?);
    match name {
        "add" => path.add(root, member("value")?.clone()),
        "remove" => path.remove(root).map(drop),
        "replace" => path.remove(root).and_then(|_| path.add(root, member("value")?.clone())),
        "move" => pointer("from")?.remove(root).and_then(|value| path.add(root, value)),
        "copy" => pointer("from")?.remove(&mut root.clone()).and_then(|value| path.add(root, value)),
        "test" if path.remove(&mut root.clone()).unwrap_or_default() == *member("value")? => Ok(()),
        "test" => Err(Error::parse(format!("the test of {} failed", path.text))),
        _ => Err(Error::parse("op must be one of add, remove, replace, move, copy, test")),
    }
}

struct Pointer<'a> {
    text: &'a str,
    parents: Vec<String>,
    last: String,
}

impl<'a> Pointer<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let steps =
            text.strip_prefix('/').ok_or_else(|| Error::parse("an operation's path must start with /"))?;
        let mut parents: Vec<_> =
            steps.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
        Ok(Self { text, last: parents.pop().unwrap_or_default(), parents })
    }

    fn parent<'v>(&self, root: &'v mut Value) -> Option<&'v mut Value> {
        self.parents.iter().try_fold(root, |value, step| match value.as_list().map(<[Value]>::len) {
            Some(length) => value.as_list_mut()?.get_mut(place(step, length)?),
            None => value.as_map_mut()?.get_mut(step),
        })
    }

    fn add(&self, root: &mut Value, value: Value) -> Result<()> {
        let added = self.parent(root).and_then(|parent| {
            let Some(items) = parent.as_list_mut() else {
                parent.as_map_mut()?.insert(&self.last, value);
                return Some(());
            };
            items.insert(
                if self.last == "-" { items.len() } else { place(&self.last, items.len() + 1)? },
                value,
            );
            Some(())
        });
        added.ok_or_else(|| {
            Error::parse(format!("there is no place for {}", self.text)).with_hint("add its parent first")
        })
    }

    fn remove(&self, root: &mut Value) -> Result<Value> {
        let removed = self.parent(root).and_then(|parent| match parent.as_list_mut() {
            Some(items) => Some(items.remove(place(&self.last, items.len())?)),
            None => parent.as_map_mut()?.remove(&self.last),
        });
        removed.ok_or_else(|| Error::parse(format!("there is nothing at {}", self.text)))
    }
}

/// As in Talos, a negative index counts from the end.
fn place(step: &str, length: usize) -> Option<usize> {
    let index = step.parse::<isize>().ok()?;
    (if index < 0 { length } else { 0 }).checked_add_signed(index).filter(|place| *place < length)
}
