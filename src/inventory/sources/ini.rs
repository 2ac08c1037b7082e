//! INI inventories.

use indexmap::IndexMap;

use super::{Reader, python_literal};
use crate::error::{Error, Position, Result, did_you_mean};
use crate::inventory::{GroupId, UNGROUPED};
use crate::python::shlex::{self, Flaw};
use crate::secrets::Opened;
use crate::secrets::masker;
use crate::value::{Map, Text, Value};
use crate::warnings::warn;

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Vars,
    Children,
}

struct Parser<'a, 'b> {
    reader: &'a mut Reader<'b>,
    is_secret: bool,
    group: GroupId,
    section: Section,
    /// Groups that a `:children` section names before their own section, with their parents.
    awaited_children: IndexMap<String, (Position, Vec<GroupId>)>,
    /// Groups that have had nothing but a `:vars` section so far.
    awaited_groups: IndexMap<GroupId, Position>,
}

impl Reader<'_> {
    pub(super) fn ini(&mut self, opened: &Opened) -> Result<()> {
        self.inventory.config.require_inventory_format("ini")?;
        let mut parser = Parser {
            reader: self,
            is_secret: opened.was_vault,
            group: UNGROUPED,
            section: Section::Hosts,
            awaited_children: IndexMap::new(),
            awaited_groups: IndexMap::new(),
        };
        for (number, line) in (1..).zip(opened.text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let indent = line.chars().take_while(|character| character.is_whitespace()).count();
            let position = Position::new(&opened.source, number, indent as u32 + 1);
            parser.line(line.trim(), &position).map_err(|error| error.at(&position))?;
        }
        parser.finish()
    }
}

impl Parser<'_, '_> {
    fn line(&mut self, line: &str, position: &Position) -> Result<()> {
        if line.is_empty() || line.starts_with(['#', ';']) {
            return Ok(());
        }
        if let Some((name, section)) = header(line)? {
            return self.begin(name, section, position);
        }
        match self.section {
            Section::Hosts => self.host(line, position),
            Section::Vars => {
                let (name, value) =
                    line.split_once('=').ok_or_else(|| Error::parse("expected name=value"))?;
                let value = self.value(value.trim(), position);
                if value.as_str().is_some_and(|text| line.ends_with(text) && text.contains(" # ")) {
                    let warning = Error::parse(format!(
                        "the value of {} includes the # and what follows it",
                        name.trim()
                    ));
                    warn(warning.at(position).with_hint("quote the value, or give the comment its own line"));
                }
                self.reader.inventory.set_group_variable(self.group, &name.trim().into(), &value)
            }
            Section::Children => self.child(line, position),
        }
    }

    fn begin(&mut self, name: &str, section: Section, position: &Position) -> Result<()> {
        let known_groups = self.reader.inventory.groups.len();
        (self.group, self.section) = (self.reader.group(name)?, section);
        if section == Section::Vars {
            if self.group >= known_groups {
                self.awaited_groups.insert(self.group, position.clone());
            }
            return Ok(());
        }
        self.awaited_groups.swap_remove(&self.group);
        let name = self.reader.inventory.group_name(self.group).to_string();
        for parent in self.awaited_children.swap_remove(&name).map(|(_, parents)| parents).unwrap_or_default()
        {
            self.reader.inventory.link(parent, self.group)?;
        }
        Ok(())
    }

    fn host(&mut self, line: &str, position: &Position) -> Result<()> {
        let words = split_words(line)?;
        let Some((pattern, assignments)) = words.split_first() else { return Ok(()) };
        if pattern == "---" || (pattern.ends_with(':') && !pattern.ends_with("::")) {
            return Err(Error::parse("this is not a valid host name")
                .with_hint("if this is a YAML inventory, its name must end in .yml or .yaml"));
        }
        let mut variables = Map::new();
        for assignment in assignments {
            let (name, value) =
                assignment.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or_else(|| {
                    Error::parse("expected name=value after the host's name")
                        .with_hint("quote a value that holds spaces, and put no spaces around the =")
                })?;
            variables.insert(name, self.value(value, position));
        }
        self.reader.hosts(pattern, self.group, &variables)
    }

    fn child(&mut self, line: &str, position: &Position) -> Result<()> {
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if name.contains([':', ']']) || !is_blank(rest) {
            return Err(Error::parse("expected the name of a group, alone on its line"));
        }
        let name = self.reader.inventory.stored_group_name(name);
        match self.reader.inventory.groups.get_index_of(name.as_str()) {
            Some(child) => drop(self.reader.inventory.link(self.group, child)?),
            None => {
                let awaited = self.awaited_children.entry(name);
                awaited.or_insert_with(|| (position.clone(), Vec::new())).1.push(self.group);
            }
        }
        Ok(())
    }

    fn value(&self, text: &str, position: &Position) -> Value {
        let origin = Text::trusted(text, Some(position.clone()));
        let value = python_literal::parse(&origin).unwrap_or(origin.into());
        if self.is_secret {
            masker().add_value(&value);
        }
        value
    }

    fn finish(self) -> Result<()> {
        let inventory = &*self.reader.inventory;
        let children = self.awaited_children.iter().map(|(name, (position, _))| (name.as_str(), position));
        let groups =
            self.awaited_groups.iter().map(|(group, position)| (&**inventory.group_name(*group), position));
        let Some((name, position)) = children.chain(groups).min_by_key(|(_, position)| position.line) else {
            return Ok(());
        };
        let defined =
            inventory.groups.keys().enumerate().filter(|(id, _)| !self.awaited_groups.contains_key(id));
        Err(Error::parse(format!("the group {name} is not defined"))
            .at(position)
            .with_hint(did_you_mean(name, defined.map(|(_, name)| name)))
            .with_hint(format!("add a [{name}] section; it may be empty")))
    }
}

fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty() || text.trim_start().starts_with('#')
}

fn header(line: &str) -> Result<Option<(&str, Section)>> {
    let Some((inside, rest)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) else {
        return Ok(None);
    };
    if !is_blank(rest) {
        // A host, such as `[2001:db8::1]:22` or `[a:c].example.com`.
        return Ok(None);
    }
    let (name, kind) = inside.split_once(':').unwrap_or((inside, "hosts"));
    if name.is_empty() || inside.contains(char::is_whitespace) {
        return Err(Error::parse("a section's name cannot be empty or hold spaces"));
    }
    let section = match kind {
        "hosts" => Section::Hosts,
        "vars" => Section::Vars,
        "children" => Section::Children,
        _ => {
            return Err(Error::parse(format!("the section [{inside}] is neither :vars nor :children"))
                .with_hint(did_you_mean(kind, ["vars", "children"])));
        }
    };
    Ok(Some((name, section)))
}

fn split_words(line: &str) -> Result<Vec<String>> {
    shlex::words(line, true).map_err(|flaw| {
        Error::parse(match flaw {
            Flaw::OpenQuote => "a quote on this line is never closed",
            Flaw::FinalBackslash => "a host's line cannot be continued with \\",
            Flaw::NoBreakSpace => "the line holds a no-break space; retype its spaces",
        })
    })
}
