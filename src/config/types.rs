//! The types of settings, and how each is read from text.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::files;
use crate::value::{Map, Value};

/// What a path in a setting is relative to.
pub struct Base<'a> {
    pub folder: &'a Path,
    pub variables: &'a HashMap<String, String>,
}

pub trait Setting: Sized {
    /// The error says what was expected.
    fn parse(text: &str, base: &Base<'_>) -> Result<Self, String>;
    fn to_value(&self) -> Value;
}

pub fn unquote(text: &str) -> &str {
    ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(text)
}

pub fn split_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(|item| unquote(item.trim())).filter(|item| !item.is_empty())
}

impl Base<'_> {
    pub fn resolve(&self, path: &str) -> PathBuf {
        let current = files::absolute(Path::new("."));
        let path = self.expand_variables(&path.replace("{{CWD}}", &current.to_string_lossy()));
        files::absolute(&self.folder.join(files::expand_home(&path)))
    }

    /// Expands `$NAME` and `${NAME}`, and leaves those that are not set as they are.
    fn expand_variables(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |expanded, piece| {
            let braced = piece.strip_prefix('{').and_then(|inside| inside.split_once('}'));
            let end = piece.find(|next: char| !next.is_alphanumeric() && next != '_').unwrap_or(piece.len());
            let (name, rest) = braced.unwrap_or(piece.split_at(end));
            match self.variables.get(name) {
                Some(value) => expanded + value + rest,
                None => expanded + "$" + piece,
            }
        })
    }
}

impl Setting for bool {
    fn parse(text: &str, _: &Base<'_>) -> Result<Self, String> {
        // Ansible takes a trailing `# comment` as part of the value, and any odd value as false.
        let before_comment = Value::from(text.split('#').next().unwrap_or(text)).to_flag();
        match Value::from(text).to_flag() {
            Some(flag) => Ok(flag),
            None if text.is_empty() || before_comment == Some(false) => Ok(false),
            None => Err("true or false".to_owned()),
        }
    }

    fn to_value(&self) -> Value {
        Value::Bool(*self)
    }
}

macro_rules! number {
    ($($kind:ty),+) => {
        $(impl Setting for $kind {
            fn parse(text: &str, _: &Base<'_>) -> Result<Self, String> {
                text.trim().parse().map_err(|_| "a whole number in its range".to_owned())
            }

            fn to_value(&self) -> Value {
                Value::from(*self)
            }
        })+
    };
}

number!(u8, u16, u64, usize);

impl Setting for String {
    fn parse(text: &str, _: &Base<'_>) -> Result<Self, String> {
        Ok(text.to_owned())
    }

    fn to_value(&self) -> Value {
        self.into()
    }
}

impl Setting for PathBuf {
    fn parse(text: &str, base: &Base<'_>) -> Result<Self, String> {
        Ok(base.resolve(text))
    }

    fn to_value(&self) -> Value {
        self.as_path().into()
    }
}

impl<T: Setting> Setting for Option<T> {
    fn parse(text: &str, base: &Base<'_>) -> Result<Self, String> {
        (!text.is_empty()).then(|| T::parse(text, base)).transpose()
    }

    fn to_value(&self) -> Value {
        self.as_ref().map(T::to_value).into()
    }
}

impl Setting for Vec<String> {
    fn parse(text: &str, _: &Base<'_>) -> Result<Self, String> {
        Ok(split_list(text).map(str::to_owned).collect())
    }

    fn to_value(&self) -> Value {
        self.iter().collect()
    }
}

impl Setting for Vec<PathBuf> {
    fn parse(text: &str, base: &Base<'_>) -> Result<Self, String> {
        Ok(text
            .split(':')
            .map(str::trim)
            .filter(|path| !path.is_empty())
            .map(|path| base.resolve(path))
            .collect())
    }

    fn to_value(&self) -> Value {
        self.iter().map(PathBuf::as_path).collect()
    }
}

macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal $(| $alias:literal)*),+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant),+
        }

        impl Setting for $name {
            fn parse(text: &str, _: &Base<'_>) -> Result<Self, String> {
                match text.trim().to_lowercase().as_str() {
                    $($word $(| $alias)* => Ok(Self::$variant),)+
                    _ => Err(format!("one of {}", [$($word),+].join(", "))),
                }
            }

            fn to_value(&self) -> Value {
                match self {
                    $(Self::$variant => $word.into()),+
                }
            }
        }
    };
}

choice! {
    /// When a play that does not say gathers facts.
    Gathering { Implicit = "implicit", Explicit = "explicit", Smart = "smart" }
}
choice! {
    /// What happens to a dictionary that a stronger variable of the same name overrides.
    HashBehaviour { Replace = "replace", Merge = "merge" }
}
choice! {
    Strictness { Ignore = "ignore", Warn = "warning" | "warn", Fail = "error" }
}
choice! {
    /// Whether characters that no variable name could hold are replaced in group names, with a warning or not.
    GroupNames { Warn = "never", Keep = "ignore", ReplaceAndWarn = "always", Replace = "silently" }
}

choice! {
    ResultFormat { Json = "json", Yaml = "yaml" }
}

choice! {
    SortOrder { Descending = "descending", Ascending = "ascending", AsRun = "none" }
}

impl HashBehaviour {
    /// Sets `key`, on top of whatever `variables` holds under it.
    pub fn set(self, variables: &mut Map, key: &Value, value: &Value) {
        if self == Self::Merge
            && let Some(stronger) = value.as_map()
            && let Some(weaker) = variables.entries_mut().get_mut(key).and_then(Value::as_map_mut)
        {
            self.combine(weaker, stronger);
        } else {
            variables.insert(key, value);
        }
    }

    pub fn combine(self, variables: &mut Map, stronger: &Map) {
        stronger.iter().for_each(|(key, value)| self.set(variables, key, value));
    }
}
