//! A name that a template or block sets before it reads it is its own from the start. So in Jinja, a loop,
//! macro or capture that comes earlier finds it undefined, rather than finding the variable.

use std::collections::HashSet;

use super::Writer;
use crate::error::Result;

#[derive(Default)]
pub struct Shadows {
    /// How many scopes lie between the template or block and what is being written.
    pub depth: usize,
    /// Read or set outside all of those.
    met: HashSet<String>,
    read_within: HashSet<String>,
    set_too_late: Vec<String>,
}

impl Writer<'_> {
    /// Runs `write` for the body of the template or of a block.
    pub(super) fn with_shadows(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (start, places) = (self.out.len(), self.places.len());
        let outer = (std::mem::take(&mut self.shadows), std::mem::take(&mut self.in_branch));
        write(self)?;
        for name in &self.shadows.set_too_late {
            let tag = format!("{{% set {name} = \"{name}\"|set_later %}}");
            self.out.insert_str(start, &tag);
            self.places.iter_mut().skip(places).for_each(|(offset, _)| *offset += tag.len());
        }
        (self.shadows, self.in_branch) = outer;
        Ok(())
    }

    pub(super) fn note_read(&mut self, name: &str) {
        if self.shadows.depth == 0 {
            self.shadows.met.insert(name.to_owned());
        } else if !self.local_names.iter().flatten().any(|local| local == name) {
            self.shadows.read_within.insert(name.to_owned());
        }
    }

    pub(super) fn note_set(&mut self, name: &str) {
        let shadows = &mut self.shadows;
        if shadows.depth == 0
            && shadows.met.insert(name.to_owned())
            && shadows.read_within.contains(name)
            && !self.in_branch
        {
            shadows.set_too_late.push(name.to_owned());
        }
    }
}
