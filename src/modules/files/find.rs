//! `find`

use futures_util::future::{OptionFuture, join_all, try_join_all};
use futures_util::join;

use super::editing::with_unix_newlines;
use super::metadata::{self, Checksum};
use super::mode::Mode;
use super::paths::{self, HostPath};
use super::times;
use crate::error::{Error, ErrorKind, Result};
use crate::files::encoding::{Encoding, stray_byte};
use crate::modules::arguments::List;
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
        paths: List<HostPath> = aliases(&["name", "path"]),
        /// Shell patterns, one of which a file's name must match.
        patterns: List<String> = default("[]").aliases(&["pattern"]),
        /// Patterns that rule a name out.
        excludes: Option<List<String>> = aliases(&["exclude"]),
        /// The patterns are regular expressions, matched at the start of the name.
        use_regex: bool = default("false"),
        /// What to look for.
        file_type: FileType = default("file"),
        /// Search subfolders too.
        recurse: bool = default("false"),
        /// With `recurse`, how many levels to search.
        depth: Option<i32>,
        /// Enter symbolic links to folders.
        follow: bool = default("false"),
        /// Report names that start with a dot.
        hidden: bool = default("false"),
        /// A regular expression that must match at the start of one of a file's lines.
        contains: Option<String>,
        /// Search for `contains` anywhere in the file.
        read_whole_file: bool = default("false"),
        /// The files' encoding, for `contains`; by default UTF-8.
        encoding: Option<String>,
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
        let conditions = self.conditions(call.observer.login().await?.umask)?;
        let roots = try_join_all(self.paths.iter().map(|path| path.expand(call))).await?;
        // Ansible's `examined` counts one level more than it searches.
        let listed = |root| {
            self.deepest(root)
                .map(|depth| depth.saturating_add(1))
                .filter(|_| self.recurse)
                .or((!self.recurse).then_some(1))
        };
        let walks = join_all(
            roots.iter().map(|root| call.observer.walk(root, listed(root), Links::follow_if(self.follow))),
        );
        let (walks, now) = join!(walks, OptionFuture::from(self.age.as_ref().map(|_| times::now(call))));
        let now = now.transpose()?.unwrap_or_default();

        let (mut outcome, mut found, mut skipped, mut examined) = (Outcome::ok(), Vec::new(), Map::new(), 0);
        for (root, walk) in roots.iter().zip(walks) {
            let searched = async {
                let mut entries =
                    walk?.ok_or_else(|| Error::failed(format!("'{root}' is not a directory")))?;
                examined += entries.len();
                // A folder's own files come first, then its subfolders, and then what those hold.
                entries.sort_by_cached_key(|entry| {
                    (entry.path.rsplit_once('/').map(|(folder, _)| format!("{folder}/")), entry.stat.is_dir())
                });
                let (mut candidates, deepest) = (Vec::new(), self.deepest(root));
                for Entry { path, stat } in entries {
                    let level = path.split('/').count();
                    let path = paths::normalize(&paths::join(root, &path));
                    if self.recurse && stat.is_dir() && !stat.readable {
                        skipped.insert(&path, "Permission denied");
                    }
                    if deepest.is_none_or(|deepest| level <= deepest as usize)
                        && self.admits(&conditions, &path, &stat, now)?
                    {
                        candidates.push((path, stat));
                    }
                }
                self.keep_by_content(call, candidates, &mut found).await
            };
            match searched.await {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::Unreachable => return Err(error),
                Err(error) => {
                    outcome.warnings.push(format!("skipped '{root}': {error}"));
                    skipped.insert(root, error.message());
                }
            }
        }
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
    /// How many levels below `root` count.
    fn deepest(&self, root: &str) -> Option<u32> {
        // Ansible counts the slashes of tidied paths from those of the root as written, so `./a` gains a level.
        let slashes = |path: &str| path.matches('/').count() as i64;
        let written = format!("{}/x", root.trim_end_matches('/'));
        let depth = i64::from(self.depth.filter(|depth| *depth != 0)?);
        Some(u32::try_from(depth + slashes(&written) - slashes(&paths::normalize(&written))).unwrap_or(0))
    }

    fn conditions(&self, umask: u32) -> Result<Conditions> {
        const SECONDS: [(char, f64); 5] =
            [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0), ('w', 604_800.0)];
        let bytes = [('b', 0), ('k', 10), ('m', 20), ('g', 30), ('t', 40)]
            .map(|(unit, power)| (unit, 2f64.powi(power)));
        if self.limit == Some(0) {
            return Err(Error::failed("limit cannot be 0").with_hint("leave it out to find everything"));
        }
        let mode = self.mode.as_ref().filter(|mode| mode.is_truthy());
        if mode.is_some_and(|mode| mode.as_str().is_none()) {
            return Err(Error::failed("mode must be text").with_hint("put quotes around it, as in '0644'"));
        }
        Ok(Conditions {
            age: self.age.as_deref().map(|age| Bound::parse(age, "age", SECONDS)).transpose()?,
            size: self.size.as_deref().map(|size| Bound::parse(size, "size", bytes)).transpose()?,
            mode: mode.map(Mode::parse).transpose()?.map(|mode| mode.bits(0, false, umask)),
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
            && !self.matches_any(self.excludes.as_deref().unwrap_or_default(), name)?)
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

    /// As in Ansible, `contains` counts only when the search is for regular files alone, and a file in
    /// another encoding ends it.
    async fn keep_by_content(
        &self,
        call: &Call,
        files: Vec<(String, Stat)>,
        kept: &mut Vec<(String, Stat)>,
    ) -> Result<()> {
        let Some(pattern) =
            self.contains.as_ref().filter(|_| self.file_type == FileType::File && !files.is_empty())
        else {
            kept.extend(files);
            return Ok(());
        };
        let pattern = regex::compile(pattern, Flags::default())?;
        let name = self.encoding.as_deref().unwrap_or("utf-8");
        let encoding = Encoding::named(name)?;
        let readable: Vec<_> = files.into_iter().filter(|(_, stat)| stat.readable).collect();
        for batch in readable.chunks(READ_AT_ONCE) {
            let contents = try_join_all(batch.iter().map(|(path, _)| call.observer.read(path))).await?;
            for (file, content) in batch.iter().zip(contents) {
                let content = content.unwrap_or_default();
                let (text, flaw) = match encoding.decode_strictly(&content) {
                    Ok(text) => (text, None),
                    Err(flaw) => (lines_before_flaw(encoding, &content).unwrap_or_default(), Some(flaw)),
                };
                let text = with_unix_newlines(&text);
                let mut holds = self.read_whole_file && flaw.is_none() && pattern.is_match(&text)?;
                for line in text.split_inclusive('\n').filter(|_| !self.read_whole_file) {
                    holds = holds || pattern.match_start(line)?.is_some();
                }
                if let Some(flaw) = flaw.filter(|_| !holds) {
                    return Err(flaw.context(format!("cannot read {} as {name}", file.0)));
                }
                kept.extend(holds.then(|| file.clone()));
            }
        }
        Ok(())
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

/// Python decodes a block at a time, so it searches the lines of those that come before a stray byte.
fn lines_before_flaw(encoding: Encoding, content: &[u8]) -> Option<String> {
    const BLOCK: usize = 8192;
    let text = encoding.decode(content).ok()?;
    let sound = encoding.encode(text.split(|character| stray_byte(character).is_some()).next()?).ok()?;
    let mut lines = encoding.decode(content.get(..sound.len() / BLOCK * BLOCK)?).ok()?;
    lines.truncate(lines.rfind('\n')? + 1);
    Some(lines)
}
