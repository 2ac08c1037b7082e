//! `--extra-vars`.

use super::mapping_in;
use crate::config::HashBehaviour;
use crate::error::{Error, Position, Result, Source};
use crate::files;
use crate::secrets::Loader;
use crate::value::{Map, Text, Value};
use crate::yaml::{self, Trust};

/// Each argument is `@FILE`, a YAML or JSON mapping, or `key=value` pairs. Later ones win.
pub fn extra_vars(arguments: &[String], loader: &Loader, behaviour: HashBehaviour) -> Result<Map> {
    let mut variables = Map::new();
    for argument in arguments.iter().filter(|argument| !argument.is_empty()) {
        // Passwords are passed this way, so errors do not quote the argument.
        let source = Source::secret("--extra-vars");
        let value = if let Some(path) = argument.strip_prefix('@') {
            Value::Map(mapping_in(&files::absolute(&files::expand_home(path)), loader)?)
        } else if argument.starts_with(['{', '[']) {
            yaml::parse(argument, &source, Trust::Trusted)?.root.to_value()
        } else {
            match super::parse_key_values(
                &Text::trusted(argument.as_str(), Some(Position::new(&source, 1, 1))),
                false,
            )? {
                (pairs, None) => pairs.into(),
                _ => {
                    return Err(Error::usage("--extra-vars holds a word that is not of the form key=value")
                        .with_hint("quote a value that holds spaces (-e 'a=\"b c\"'), and put @ before a file's name"));
                }
            }
        };
        let mapping =
            value.as_map().ok_or_else(|| Error::usage("--extra-vars must be a mapping, not a list"))?;
        behaviour.combine(&mut variables, mapping);
    }
    Ok(variables)
}
