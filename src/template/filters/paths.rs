//! Filters on paths. Those that touch the disk see the controller's.

use crate::error::{Error, Result};
use crate::template::call::{Call, Function};
use crate::template::python::paths;
use crate::template::term::Term;

pub const FILTERS: &[(&str, Function)] = &[
    ("basename", |path, call| call.bare(paths::split(path.string()?).1)),
    ("dirname", |path, call| call.bare(paths::split(path.string()?).0)),
    ("normpath", |path, call| call.bare(paths::normalize(path.string()?))),
    ("realpath", |path, call| call.bare(paths::real(path.string()?).as_path())),
    ("expanduser", |path, call| call.bare(crate::files::expand_user(path.string()?))),
    ("expandvars", |path, call| call.bare(paths::expand_variables(path.string()?)?)),
    ("relpath", |path, call| {
        let [start] = call.bind(["start"])?;
        if path.string()?.is_empty() {
            return Err(Error::failed("the path is empty"));
        }
        Ok(paths::relative(
            path.string()?,
            start.optional_string()?.filter(|start| !start.is_empty()).unwrap_or("."),
        )
        .into())
    }),
    ("splitext", |path, call| {
        let path = path.string()?;
        let stem_start = path.len() - paths::split(path).1.trim_start_matches('.').len();
        call.bare(pair(path.split_at(path.rfind('.').filter(|dot| *dot > stem_start).unwrap_or(path.len()))))
    }),
    ("path_join", |parts, call| match parts {
        Term::Str(_) => call.bare(parts.clone()),
        _ => {
            let join = |joined: String, part: &Term| Ok::<_, Error>(paths::join(&joined, part.string()?));
            call.bare(non_empty(parts)?.iter().try_fold(String::new(), join)?)
        }
    }),
    ("commonpath", common_path),
    ("fileglob", |pattern, call| call.bare(Term::from_iter(paths::glob_files("", pattern.string()?)))),
    ("win_splitdrive", |path, call| call.bare(pair(split_drive(path.string()?)))),
    ("win_basename", |path, call| call.bare(split_drive(path.string()?).1.rsplit(['/', '\\']).next())),
    ("win_dirname", |path, call| {
        let (drive, rest) = split_drive(path.string()?);
        let folder = &rest[..rest.rfind(['/', '\\']).map_or(0, |at| at + 1)];
        let trimmed = folder.trim_end_matches(['/', '\\']);
        call.bare([drive, if trimmed.is_empty() { folder } else { trimmed }].concat())
    }),
];

fn pair((first, second): (&str, &str)) -> Term {
    Term::tuple(vec![first.into(), second.into()])
}

fn non_empty(paths: &Term) -> Result<Vec<Term>> {
    Some(paths.list()?.items())
        .filter(|paths| !paths.is_empty())
        .ok_or_else(|| Error::failed("the list is empty"))
}

/// A drive is a letter and a colon, or `\\server\share`.
fn split_drive(path: &str) -> (&str, &str) {
    path.split_at(match path.as_bytes() {
        [b'/' | b'\\', b'/' | b'\\', ..] => {
            let is_long_form =
                path.get(2..8).is_some_and(|start| start.replace('/', "\\").eq_ignore_ascii_case(r"?\UNC\"));
            path.match_indices(['/', '\\'])
                .nth(if is_long_form { 5 } else { 3 })
                .map_or(path.len(), |(at, _)| at)
        }
        _ => path.char_indices().nth(1).filter(|(_, second)| *second == ':').map_or(0, |(at, _)| at + 1),
    })
}

fn common_path(input: &Term, call: &Call<'_>) -> Result<Term> {
    let items = non_empty(input)?;
    let all = items.iter().map(Term::string).collect::<Result<Vec<_>>>()?;
    let is_absolute = all.iter().any(|path| path.starts_with('/'));
    if all.iter().any(|path| path.starts_with('/') != is_absolute) {
        return Err(Error::failed("the paths must be all absolute or all relative"));
    }
    let shared = all.iter().map(|path| paths::names(path).collect::<Vec<_>>()).reduce(|shared, names| {
        shared.into_iter().zip(names).map_while(|(left, right)| (left == right).then_some(left)).collect()
    });
    call.bare(format!("{}{}", if is_absolute { "/" } else { "" }, shared.unwrap_or_default().join("/")))
}
