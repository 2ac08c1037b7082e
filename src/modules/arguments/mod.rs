//! Arguments, declared once. The declaration drives coercion, aliases, masking, validation and `rplay doc`.
//!
//! ```text
//! choices! { enum State { Present = "present", Absent = "absent" } }
//! arguments! {
//!     struct Example {
//!         /// Required, since it is no `Option` and has no default.
//!         path: String = aliases(&["dest", "name"]),
//!         /// Defaults are written as a user would write them.
//!         state: State = default("present"),
//!         /// Masked in all output.
//!         password: Option<String> = secret().aliases(&["pass"]),
//!         /// A map with arguments of its own.
//!         condition: Option<Nested<Condition>>,
//!         // Another `arguments!` struct lends its arguments to this one.
//!         attributes: Attributes,
//!     }
//! }
//! ```

mod coerce;

pub use coerce::{Coerce, Kind, List, Nested, seconds};

use crate::error::{Error, Result, did_you_mean};
use crate::value::{Map, Value};

#[derive(Clone)]
pub struct Argument {
    pub name: &'static str,
    pub description: &'static str,
    pub kind: Kind,
    pub required: bool,
    pub aliases: &'static [&'static str],
    pub default: Option<&'static str>,
    pub secret: bool,
    pub verbatim: bool,
    pub refuses_null: bool,
    pub rivals: &'static [&'static str],
}

impl Argument {
    pub fn new(field: &'static str, description: &'static str) -> Self {
        let name = field.trim_start_matches("r#");
        Self {
            name,
            description,
            kind: Kind::Rest,
            required: false,
            aliases: &[],
            default: None,
            secret: false,
            verbatim: false,
            refuses_null: false,
            rivals: &[],
        }
    }

    /// For a name that cannot be a Rust field.
    pub fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// The empty string is also the default of an empty list or map.
    pub fn default(self, text: &'static str) -> Self {
        Self { default: Some(text), ..self }
    }

    pub fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    /// The engine does not template this argument: the module evaluates it.
    pub fn verbatim(self) -> Self {
        Self { verbatim: true, ..self }
    }

    /// Null is refused, where it would otherwise count as left out or as empty text.
    pub fn not_null(self) -> Self {
        Self { refuses_null: true, ..self }
    }

    /// Arguments that may not be given together with this one, even as null.
    pub fn excludes(self, rivals: &'static [&'static str]) -> Self {
        Self { rivals, ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }
}

/// Something that can be a field of an `arguments!` struct.
pub trait Field: Sized {
    fn declare(argument: Argument, declared: &mut Vec<Argument>);
    fn take(argument: &Argument, supplied: &mut Map) -> Result<Self>;
}

impl<T: Coerce> Field for T {
    fn declare(argument: Argument, declared: &mut Vec<Argument>) {
        let required = T::absent().is_none() && argument.default.is_none();
        declared.push(Argument { kind: T::kind(), required, ..argument });
    }

    fn take(argument: &Argument, supplied: &mut Map) -> Result<Self> {
        match take_value(argument, supplied) {
            Some(Value::Null) if argument.refuses_null => {
                Err(Error::failed(format!("argument '{}' cannot be null", argument.name))
                    .with_hint("use omit"))
            }
            Some(value) => {
                T::coerce(value).map_err(|error| error.context(format!("argument '{}'", argument.name)))
            }
            None => T::absent()
                .ok_or_else(|| Error::failed(format!("missing required arguments: {}", argument.name))),
        }
    }
}

/// As in Ansible, an alias wins over the name itself.
fn take_value(argument: &Argument, supplied: &mut Map) -> Option<Value> {
    let given = argument.names().filter_map(|name| supplied.remove(name)).last();
    given.or_else(|| {
        argument.default.map(|text| if text == "[]" { Vec::<Value>::new().into() } else { text.into() })
    })
}

/// Every argument that the fields before it did not take, as for `set_fact`.
pub struct Rest(pub Map);

impl Field for Rest {
    fn declare(argument: Argument, declared: &mut Vec<Argument>) {
        declared.push(argument);
    }

    fn take(_: &Argument, supplied: &mut Map) -> Result<Self> {
        Ok(Self(std::mem::take(supplied)))
    }
}

/// Implemented by `arguments!`.
pub trait Arguments: Field + Send + 'static {
    fn declared() -> &'static [Argument];

    /// `owner` names the module, or the argument that holds these, in errors.
    fn parse(mut supplied: Map, owner: &str) -> Result<Self> {
        check_names(Self::declared(), &supplied, owner)?;
        check_rivals(Self::declared(), &supplied)?;
        Self::take(&Argument::new("", ""), &mut supplied)
    }
}

fn check_names(declared: &[Argument], supplied: &Map, owner: &str) -> Result<()> {
    if declared.iter().any(|argument| matches!(argument.kind, Kind::Rest)) {
        return Ok(());
    }
    let known = || declared.iter().flat_map(Argument::names);
    let is_known = |key: &&Value| known().any(|name| key.as_str() == Some(name));
    let unknown: Vec<_> = supplied.keys().filter(|key| !is_known(key)).collect();
    let Some(first) = unknown.first() else { return Ok(()) };
    let mut supported: Vec<_> = declared.iter().map(|argument| argument.name).collect();
    supported.sort_unstable();
    let names: Vec<_> = unknown.iter().map(ToString::to_string).collect();
    let message = format!(
        "Unsupported parameters for ({owner}) module: {}. Supported parameters include: {}.",
        names.join(", "),
        supported.join(", ")
    );
    let position = first.as_text().and_then(|text| text.position());
    Err(Error::failed(message).at(position).with_hint(did_you_mean(&names[0], known())))
}

fn check_rivals(declared: &[Argument], supplied: &Map) -> Result<()> {
    let is_given = |argument: &Argument| argument.names().any(|name| supplied.contains(name));
    for argument in declared.iter().filter(|argument| !argument.rivals.is_empty() && is_given(argument)) {
        for rival in declared.iter().filter(|other| argument.rivals.contains(&other.name)) {
            at_most_one(&[(argument.name, true), (rival.name, is_given(rival))])?;
        }
    }
    Ok(())
}

/// Fails if more than one of the named arguments was given.
pub fn at_most_one(arguments: &[(&str, bool)]) -> Result<()> {
    let given: Vec<_> = arguments.iter().filter(|(_, given)| *given).map(|(name, _)| *name).collect();
    match given.len() {
        0 | 1 => Ok(()),
        _ => Err(Error::failed(format!("parameters are mutually exclusive: {}", given.join("|")))),
    }
}

/// Visits the value of each secret argument, nested ones included.
pub fn for_each_secret(declared: &[Argument], supplied: &Map, visit: &mut dyn FnMut(&Value)) {
    for argument in declared {
        let nested = argument.kind.nested();
        if !argument.secret && nested.is_none() {
            continue;
        }
        for value in argument.names().filter_map(|name| supplied.get(name)) {
            match nested {
                Some(inner) if !argument.secret => {
                    let items = value.as_list().unwrap_or(std::slice::from_ref(value));
                    items.iter().filter_map(Value::as_map).for_each(|map| for_each_secret(inner, map, visit));
                }
                _ => visit(value),
            }
        }
    }
}

/// Declares a struct of arguments; the module's own documentation has an example.
macro_rules! arguments {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[doc = $doc:literal])* $field_visibility:vis $field:ident: $type:ty
                $(= $($option:ident($($value:expr)?)).+)?),* $(,)?
        }
    ) => {
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[doc = $doc])* $field_visibility $field: $type),*
        }

        const _: () = {
            use $crate::modules::arguments::{Argument, Arguments, Field};

            static FIELDS: std::sync::LazyLock<Vec<Argument>> = std::sync::LazyLock::new(|| vec![$(
                Argument::new(stringify!($field), concat!($($doc),*))$($(.$option($($value)?))+)?
            ),*]);

            #[allow(unused_mut, unused_variables, reason = "a module may have no arguments")]
            impl Field for $name {
                fn declare(_: Argument, declared: &mut Vec<Argument>) {
                    let mut fields = FIELDS.iter().cloned();
                    $(if let Some(field) = fields.next() {
                        <$type as Field>::declare(field, declared);
                    })*
                }

                fn take(outer: &Argument, supplied: &mut $crate::value::Map) -> $crate::error::Result<Self> {
                    let mut fields = FIELDS.iter();
                    Ok(Self { $($field: <$type as Field>::take(fields.next().unwrap_or(outer), supplied)?),* })
                }
            }

            impl Arguments for $name {
                fn declared() -> &'static [Argument] {
                    static DECLARED: std::sync::LazyLock<Vec<Argument>> = std::sync::LazyLock::new(|| {
                        let mut declared = Vec::new();
                        <$name as Field>::declare(Argument::new("", ""), &mut declared);
                        declared
                    });
                    &DECLARED
                }
            }
        };
    };
}
pub(crate) use arguments;

/// Declares an enum of an argument's choices. `A = "a" | "other"` gives a choice further spellings.
macro_rules! choices {
    ($(#[$attribute:meta])* $visibility:vis enum $name:ident {
        $($(#[$variant_attribute:meta])* $variant:ident = $word:literal $(| $alias:literal)*),+ $(,)?
    }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name {
            $($(#[$variant_attribute])* $variant),+
        }

        impl $name {
            #[allow(dead_code, reason = "not every choice is shown")]
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl $crate::modules::arguments::Coerce for $name {
            fn kind() -> $crate::modules::arguments::Kind {
                $crate::modules::arguments::Kind::Choice(&[$($word $(, $alias)*),+])
            }

            fn coerce(value: $crate::value::Value) -> $crate::error::Result<Self> {
                $crate::modules::arguments::choose(&value, &[$(($word, Self::$variant) $(, ($alias, Self::$variant))*),+])
            }
        }
    };
}
pub(crate) use choices;

/// The choice that `value` spells. A YAML boolean stands for `yes` or `no`, as in `upgrade: yes`.
pub fn choose<T: Copy>(value: &Value, choices: &[(&str, T)]) -> Result<T> {
    let text = value.to_string();
    let spells = |word: &str| {
        word == text || (value.as_bool().is_some() && Value::from(word).to_flag() == value.as_bool())
    };
    choices.iter().find(|(word, _)| spells(word)).map(|(_, choice)| *choice).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        Error::failed(format!("value must be one of: {}, got: {text}", words.join(", ")))
            .with_hint(did_you_mean(&text, words))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    choices! { enum Upgrade { Safe = "safe" | "yes", No = "no" } }
    arguments! { struct Login { password: Option<String> = secret() } }
    arguments! {
        struct Example {
            path: String = aliases(&["dest"]),
            upgrade: Upgrade = default("no"),
            ports: Vec<u16> = default(""),
            proxy: Option<Nested<Login>>,
            login: Login,
        }
    }

    fn refusal(supplied: Map) -> Error {
        Example::parse(supplied, "example").err().unwrap()
    }

    #[test]
    fn coerces_through_aliases_and_lent_arguments() {
        let supplied = map! { "dest" => 7, "upgrade" => true, "ports" => "22,80", "password" => "p" };
        let example = Example::parse(supplied, "example").unwrap();
        assert_eq!(
            (example.path.as_str(), example.upgrade, example.ports),
            ("7", Upgrade::Safe, vec![22, 80])
        );
        assert_eq!(example.login.password.as_deref(), Some("p"));
        assert!(example.proxy.is_none());
    }

    #[test]
    fn names_what_is_wrong() {
        assert_eq!(refusal(map! {}).message(), "missing required arguments: path");
        assert_eq!(refusal(map! { "pth" => "x" }).hint(), Some("did you mean 'path'?"));
        assert!(refusal(map! { "path" => "x", "ports" => 70000 }).message().starts_with("argument 'ports'"));
    }

    #[test]
    fn finds_nested_secrets() {
        let mut secrets = Vec::new();
        let supplied = map! { "password" => "outer", "proxy" => map! { "password" => "inner" } };
        for_each_secret(Example::declared(), &supplied, &mut |secret| secrets.push(secret.to_string()));
        assert_eq!(secrets, ["inner", "outer"]);
    }
}
