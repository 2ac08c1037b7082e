//! `find`

use futures_util::future::{OptionFuture, join_all, try_join_all};
use futures_util::join;

use super::metadata::{self, Checksum};
use super::mode::Mode;
use super::paths::{self, HostPath};
use super::times;
use crate::error::{Error, ErrorKind, Result};
use crate::files::encoding::Encoding;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};
use crate::python::fnmatch::{self, Syntax};
use crate::python::regex::{self, Flags};
use crate::target::{Entry, Links, Stat};
use crate::value::{Map, Value};

pub const MODULE: Module = Module::action::<Find>(
    "ansible.builtin.find",
    "List the files that meet some conditions.",
    Place::Host,
    Conduct::Reads,
)
.rehearsable();

/// How many files are fetched at once to search their content.
const READ_AT_ONCE: usize = 8;

choices! { enum FileType { Any = "any", Directory = "directory", File = "file", Link = "link" } }
choices! { enum Stamp { Access = "atime", Change = "ctime", Modification = "mtime" } }

arguments! {
    struct Find {
        /// The folders to search.
        paths: Vec<HostPath> = aliases(&["name", "path"]),
        /// Shell patterns, one of which a file's name must match.
        patterns: Vec<String> = default("").aliases(&["pattern"]),
        /// Patterns that rule a name out.
        excludes: Vec<String> = default("").aliases(&["exclude"]),
        /// The patterns are regular expressions, matched at the start of the name.
        use_regex: bool = default("false"),
        /// What to look for.
        file_type: FileType = default("file"),
        /// Search subfolders too.
        recurse: bool = default("false"),
        /// With `recurse`, how many levels to search.
        depth: Option<u32>,
        /// Enter symbolic links to folders.
        follow: bool = default("false"),
        /// Report names that start with a dot.
        hidden: bool = default("false"),
        /// A regular expression that must match at the start of one of a file's lines.
        contains: Option<String>,
        /// Search for `contains` anywhere in the file.
        read_whole_file: bool = default("false"),
        /// The files' encoding, for `contains`.
        encoding: String = default("utf-8"),
        /// The least age, such as `2d`, in s, m, h, d or w. A negative one is the greatest.
        age: Option<String>,
        /// Which time gives a file's age.
        age_stamp: Stamp = default("mtime"),
        /// The least size, such as `10m`, in b, k, m, g or t. A negative one is the greatest.
        size: Option<String>,
        /// The permissions that a file must have, as text.
        mode: Option<Value>,
        /// `mode` must match exactly. Otherwise one of its bits is enough.
        exact_mode: bool = default("true"),
        /// Report at most this many.
        limit: Option<usize>,
        /// Report each file's `checksum`.
        get_checksum: bool = default("false"),
        /// How the checksum is computed.
        checksum_algorithm: Checksum = default("sha1").aliases(&["checksum", "checksum_algo"]),
    }
}

/// A least value or, when negative, a greatest.
#[derive(Clone, Copy)]
struct Bound(f64);

impl Bound {
    fn parse(text: &str, name: &str, units: [(char, f64); 5]) -> Result<Self> {
        let text = text.to_lowercase();
        let unit = units.iter().find_map(|(letter, factor)| Some((text.strip_suffix(*letter)?, *factor)));
        let (number, factor) = unit.unwrap_or((&text, 1.0));
        number.parse::<i64>().map(|number| Self(number as f64 * factor)).map_err(|_| {
            let letters = units.map(|(letter, _)| letter.to_string()).join(", ");
            Error::failed(format!("failed to process {name} '{text}'"))
                .with_hint(format!("write a whole number and one of {letters}"))
        })
    }

    fn admits(self, value: f64) -> bool {
        if self.0 < 0.0 { value <= -self.0 } else { value >= self.0 }
    }
}

struct Conditions {
    age: Option<Bound>,
    size: Option<Bound>,
    mode: Option<u32>,
}

impl Action for Find {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let conditions = self.conditions()?;
        let roots = try_join_all(self.paths.iter().map(|path| path.expand(call))).await?;
        let deepest = if self.recurse { self.depth.filter(|depth| *depth > 0) } else { Some(1) };
        // Ansible's `examined` counts one level more than it searches.
        let listed = deepest.map(|depth| depth.saturating_add(self.recurse.into()));
        let walks = join_all(
            roots.iter().map(|root| call.observer.walk(root, listed, Links::follow_if(self.follow))),
        );
        let (walks, now) = join!(walks, OptionFuture::from(self.age.as_ref().map(|_| times::now(call))));
        let now = now.transpose()?.unwrap_or_default();

        let (mut outcome, mut found, mut skipped, mut examined) = (Outcome::ok(), Vec::new(), Map::new(), 0);
        for (root, walk) in roots.iter().zip(walks) {
            let mut entries = match walk
                .and_then(|walk| walk.ok_or_else(|| Error::failed(format!("'{root}' is not a directory"))))
            {
                Ok(entries) => entries,
                Err(error) if error.kind() == ErrorKind::Unreachable => return Err(error),
                Err(error) => {
                    outcome.warnings.push(format!("skipped '{root}': {error}"));
                    skipped.insert(root, error.message());
                    continue;
                }
            };
            examined += entries.len();
            // A folder's own files come before those of its subfolders.
            entries.sort_by_cached_key(|entry| {
                entry.path.rsplit_once('/').map(|(folder, _)| format!("{folder}/"))
            });
            for Entry { path, stat } in entries {
                let level = path.split('/').count();
                let path = paths::normalize(&paths::join(root, &path));
                if self.recurse && stat.is_dir() && !stat.readable {
                    skipped.insert(&path, "Permission denied");
                }
                if deepest.is_none_or(|deepest| level <= deepest as usize)
                    && self.admits(&conditions, &path, &stat, now)?
                {
                    found.push((path, stat));
                }
            }
        }
        let mut found = self.with_content(call, found).await?;
        found.truncate(self.limit.unwrap_or(usize::MAX));
        let message = match outcome.warnings.is_empty() {
            false => "Not all paths examined, check warnings for details",
            true if self.limit == Some(found.len()) => "Limit of matches reached",
            true => "All paths examined",
        };
        let files = try_join_all(found.iter().map(|(path, stat)| self.describe(call, path, stat))).await?;
        Ok(outcome
            .with("matched", files.len())
            .with("files", files)
            .with("examined", examined)
            .with("skipped_paths", skipped)
            .with("msg", message))
    }
}

impl Find {
    fn conditions(&self) -> Result<Conditions> {
        const SECONDS: [(char, f64); 5] =
            [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0), ('w', 604_800.0)];
        let bytes = [('b', 0), ('k', 10), ('m', 20), ('g', 30), ('t', 40)]
            .map(|(unit, power)| (unit, 2f64.powi(power)));
        if self.limit == Some(0) {
            return Err(Error::failed("limit cannot be 0").with_hint("leave it out to find everything"));
        }
        if self.mode.as_ref().is_some_and(|mode| mode.as_str().is_none()) {
            return Err(Error::failed("mode must be text").with_hint("put quotes around it, as in '0644'"));
        }
        Ok(Conditions {
            age: self.age.as_deref().map(|age| Bound::parse(age, "age", SECONDS)).transpose()?,
            size: self.size.as_deref().map(|size| Bound::parse(size, "size", bytes)).transpose()?,
            mode: self.mode.as_ref().map(Mode::parse).transpose()?.map(|mode| mode.bits(0, false, 0)),
        })
    }

    fn admits(&self, conditions: &Conditions, path: &str, stat: &Stat, now: f64) -> Result<bool> {
        let name = paths::file_name(path);
        let time = match self.age_stamp {
            Stamp::Access => stat.atime,
            Stamp::Change => stat.ctime,
            Stamp::Modification => stat.mtime,
        };
        let right_type = match self.file_type {
            FileType::Any => true,
            FileType::Directory => stat.is_dir(),
            FileType::File => stat.is_file(),
            FileType::Link => stat.is_link(),
        };
        Ok(right_type
            && (self.hidden || !name.starts_with('.'))
            && conditions.age.is_none_or(|age| age.admits(now - time.floor()))
            && conditions.size.is_none_or(|size| !stat.is_file() || size.admits(stat.size as f64))
            && conditions.mode.is_none_or(|bits| {
                if self.exact_mode { stat.mode() == bits } else { stat.mode() & bits != 0 }
            })
            && (self.patterns.is_empty() || self.matches_any(&self.patterns, name)?)
            && !self.matches_any(&self.excludes, name)?)
    }

    fn matches_any(&self, patterns: &[String], name: &str) -> Result<bool> {
        for pattern in patterns {
            let matches = match self.use_regex {
                true => regex::compile(pattern, Flags::default())?.match_start(name)?.is_some(),
                false => fnmatch::matches(pattern, name, Syntax::Shell),
            };
            if matches {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// As in Ansible, `contains` counts only when the search is for regular files alone.
    async fn with_content(&self, call: &Call, files: Vec<(String, Stat)>) -> Result<Vec<(String, Stat)>> {
        let Some(pattern) = self.contains.as_ref().filter(|_| self.file_type == FileType::File) else {
            return Ok(files);
        };
        let (pattern, encoding) =
            (regex::compile(pattern, Flags::default())?, Encoding::named(&self.encoding)?);
        let readable: Vec<_> = files.into_iter().filter(|(_, stat)| stat.readable).collect();
        let mut kept = Vec::new();
        for batch in readable.chunks(READ_AT_ONCE) {
            let contents = try_join_all(batch.iter().map(|(path, _)| call.observer.read(path))).await?;
            for (file, content) in batch.iter().zip(contents) {
                let text = encoding.decode(&content.unwrap_or_default())?.replace("\r\n", "\n");
                let mut holds = self.read_whole_file && pattern.is_match(&text)?;
                for line in text.split_inclusive('\n').filter(|_| !self.read_whole_file) {
                    holds = holds || pattern.match_start(line)?.is_some();
                }
                kept.extend(holds.then(|| file.clone()));
            }
        }
        Ok(kept)
    }

    async fn describe(&self, call: &Call, path: &str, stat: &Stat) -> Result<Map> {
        let mut fields = metadata::fields(path, stat);
        fields.insert("pw_name", stat.owner.as_deref().unwrap_or_default());
        fields.insert("gr_name", stat.group.as_deref().unwrap_or_default());
        if self.get_checksum && stat.is_file() {
            fields.insert("checksum", call.observer.hash(path, self.checksum_algorithm.algorithm()).await?);
        }
        Ok(fields)
    }
}
