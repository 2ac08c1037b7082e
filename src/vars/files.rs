//! A play's `vars_files`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::error::{Error, ErrorKind, Result};
use crate::secrets::Loader;
use crate::sync::lock;
use crate::template::{Scope, Templar, find_file, is_template};
use crate::value::{Map, Value};
use crate::warnings::warn;

#[derive(Default)]
pub struct VarsFiles {
    /// Each entry lists alternatives, of which the first that exists is used.
    entries: Vec<Vec<Value>>,
    /// By templated name. `None` stands for a file that does not exist.
    loaded: Mutex<HashMap<String, Option<Arc<Map>>>>,
}

impl VarsFiles {
    pub fn new(entries: &[Value]) -> Self {
        let alternatives = |entry: &Value| entry.as_list().map_or_else(|| vec![entry.clone()], <[_]>::to_vec);
        Self { entries: entries.iter().map(alternatives).collect(), loaded: Mutex::default() }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// A name may use facts, so an undefined variable in it is an error only once they are known.
    pub(super) fn load(
        &self,
        entry: usize,
        scope: impl Fn() -> Arc<dyn Scope>,
        templar: &Templar,
        loader: &Loader,
        facts_are_known: bool,
    ) -> Result<Option<Arc<Map>>> {
        let alternatives = &self.entries[entry];
        for written in alternatives {
            let name = match written.as_str() {
                Some(name) if !is_template(name) => name.to_owned(),
                _ => match templar.resolve(written, &scope()) {
                    Err(error) if error.kind() == ErrorKind::Undefined && !facts_are_known => {
                        return Ok(None);
                    }
                    name => name?.unwrap_or_default().to_string(),
                },
            };
            let mut loaded = lock(&self.loaded);
            if !loaded.contains_key(&name) {
                let found = find_file(&*scope(), "vars", &name).ok();
                if found.is_none() && alternatives.len() == 1 {
                    let position = written.as_text().and_then(|text| text.position());
                    warn(Error::failed(format!("the vars file '{name}' does not exist")).at(position));
                }
                loaded.insert(name.clone(), found.map(|path| mapping_in(&path, loader)).transpose()?);
            }
            if let Some(Some(layer)) = loaded.get(&name) {
                return Ok(Some(layer.clone()));
            }
        }
        Ok(None)
    }
}

/// The variables in a file, which may be empty.
pub fn mapping_in(path: &Path, loader: &Loader) -> Result<Arc<Map>> {
    let root = loader.yaml(path)?;
    match root.to_value() {
        Value::Null => Ok(Arc::default()),
        Value::Map(map) => Ok(map),
        other => Err(Error::parse(format!(
            "{} must hold a mapping of variables, not a {}",
            path.display(),
            other.type_name()
        ))
        .at(&root.position)
        .with_hint("write each variable as 'name: value'")),
    }
}
