//! Lookups that make random text.

use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::files::playbook_folder;
use super::inline::with_inline_options;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::secrets::masker;
use crate::sync::lock;
use crate::template::call::{Argument, Call};
use crate::template::python::{Random, Scheme};
use crate::template::term::Term;

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DIGITS: &str = "0123456789";
const PUNCTUATION: &str = r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##;

/// A password file holds `password[ salt=...[ ident=...]]`.
#[derive(Clone, PartialEq, Eq)]
struct Stored {
    password: String,
    salt: Option<String>,
    ident: Option<String>,
}

impl Stored {
    fn parse(line: &str) -> Self {
        let (password, rest) =
            line.rsplit_once(" salt=").map_or((line, None), |(password, rest)| (password, Some(rest)));
        let (salt, ident) = rest.and_then(|rest| rest.rsplit_once(" ident=")).unzip();
        Self {
            password: password.to_owned(),
            salt: salt.or(rest).map(str::to_owned),
            ident: ident.map(str::to_owned),
        }
    }

    fn line(&self) -> String {
        let field = |name, value: &Option<String>| {
            value.as_ref().map(|value| format!(" {name}={value}")).unwrap_or_default()
        };
        format!("{}{}{}\n", self.password, field("salt", &self.salt), field("ident", &self.ident))
    }
}

pub fn password(call: &Call<'_>) -> Result<Vec<Term>> {
    // Every host of a task may ask at once, and all must get the same password and salt.
    static FILES: Mutex<()> = Mutex::new(());
    let generate = |term: &Term| {
        let (name, call) = with_inline_options(term, call)?;
        let [length, characters, seed, scheme, ident] =
            call.options(["length", "chars", "seed", "encrypt", "ident"])?;
        let scheme =
            scheme.optional_string()?.filter(|name| !name.is_empty()).map(Scheme::named).transpose()?;
        let seed = seed.given().map(Term::text).transpose()?.map(Term::Str);
        let fresh = Random::new(seed.as_ref())?.text(&alphabet(&characters)?, count(&length, 20)?)?;
        let complete = |mut stored: Stored| {
            if let Some(scheme) = scheme {
                stored.salt = Some(stored.salt.map_or_else(|| scheme.new_salt(None), Ok)?);
                let ident = ident.string_or("2b")?;
                stored.ident = stored.ident.or((scheme == Scheme::Bcrypt).then(|| ident.to_owned()));
            }
            Ok(stored)
        };
        let mut stored = complete(Stored { password: fresh, salt: None, ident: None })?;
        if name != "/dev/null" {
            let _turn = lock(&FILES);
            stored = keep(&playbook_folder(call.context).join(files::expand_home(&name)), stored, complete)?;
            masker().add(&stored.password);
        }
        Ok(Term::from(match (scheme, stored.salt) {
            (Some(scheme), Some(salt)) => {
                scheme.hash(&stored.password, &salt, None, stored.ident.as_deref())?
            }
            _ => stored.password,
        }))
    };
    call.positional.iter().map(generate).collect()
}

/// Stores `fresh` unless the file exists. If it does, its password stays, and `complete` may add a salt.
fn keep(path: &Path, fresh: Stored, complete: impl Fn(Stored) -> Result<Stored>) -> Result<Stored> {
    crate::inputs::note_file(path);
    if !path.exists() {
        let folder = path.parent().unwrap_or(path);
        let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.with_context(|| format!("cannot create {}", folder.display()))?;
        if files::create_atomically(path, fresh.line().as_bytes(), 0o600)? {
            return Ok(fresh);
        }
    }
    let text = files::read_text(path)?;
    if crate::secrets::vault::is_encrypted(text.as_bytes()) {
        return Err(Error::failed(format!("{} is encrypted with Vault", path.display()))
            .with_hint("read it with the file lookup"));
    }
    let found = Stored::parse(text.trim_end());
    let completed = complete(found.clone())?;
    if completed != found {
        files::write_atomically(path, completed.line().as_bytes(), 0o600)?;
    }
    Ok(completed)
}

fn count(argument: &Argument, default: usize) -> Result<usize> {
    Ok(argument.number()?.map_or(default, |count| usize::try_from(count.max(0)).unwrap_or(usize::MAX)))
}

/// Each entry names a set from Python's `string` module, or lists characters. `,,` is a comma.
fn alphabet(characters: &Argument) -> Result<String> {
    let entries = match characters.given() {
        None => return Ok([LOWER, UPPER, DIGITS, ".,:-_"].concat()),
        Some(Term::Str(list)) => {
            list.contains(",,").then_some(",").into_iter().chain(list.split(',')).map(Term::from).collect()
        }
        Some(list) => list.items()?,
    };
    let expand = |entry: &Term| {
        Ok(match entry.text()?.as_str() {
            "ascii_letters" => [LOWER, UPPER].concat(),
            "ascii_lowercase" => LOWER.to_owned(),
            "ascii_uppercase" => UPPER.to_owned(),
            "digits" => DIGITS.to_owned(),
            "hexdigits" => [DIGITS, &LOWER[..6], &UPPER[..6]].concat(),
            "octdigits" => DIGITS[..8].to_owned(),
            "punctuation" => PUNCTUATION.to_owned(),
            "whitespace" => " \t\n\r\x0b\x0c".to_owned(),
            "printable" => [DIGITS, LOWER, UPPER, PUNCTUATION, " \t\n\r\x0b\x0c"].concat(),
            listed => listed.to_owned(),
        })
    };
    Ok(entries.iter().map(expand).collect::<Result<String>>()?.replace(['"', '\''], ""))
}

/// community.general.random_string.
pub fn random_string(call: &Call<'_>) -> Result<Vec<Term>> {
    let [
        length,
        seed,
        base64,
        only,
        own_special,
        no_similar,
        similar,
        upper,
        lower,
        numbers,
        special,
        least @ ..,
    ] = call.options([
        "length",
        "seed",
        "base64",
        "override_all",
        "override_special",
        "ignore_similar_chars",
        "similar_chars",
        "upper",
        "lower",
        "numbers",
        "special",
        "min_numeric",
        "min_lower",
        "min_upper",
        "min_special",
    ])?;
    let similar = if no_similar.switch(false)? { similar.string_or("il1LoO0")? } else { "" };
    let mut sets =
        [DIGITS, LOWER, UPPER, PUNCTUATION].map(|set| set.replace(|symbol| similar.contains(symbol), ""));
    if own_special.flag(false)? {
        sets[3] = own_special.string()?.to_owned();
    }
    let seed = seed.given().map(Term::text).transpose()?.map(Term::Str);
    let (mut random, mut text, mut allowed) =
        (Random::new(seed.as_ref())?, String::new(), only.string_or("")?.to_owned());
    if allowed.is_empty() {
        for (set, least) in sets.iter().zip(&least) {
            text += &random.text(set, count(least, 0)?)?;
        }
        for (wanted, index) in [(upper, 2), (lower, 1), (numbers, 0), (special, 3)] {
            allowed += if wanted.switch(true)? { &sets[index] } else { "" };
        }
    }
    text += &random.text(&allowed, count(&length, 8)?.saturating_sub(text.chars().count()))?;
    if seed.is_none() {
        let mut characters: Vec<char> = text.chars().collect();
        random.shuffle(&mut characters)?;
        text = characters.into_iter().collect();
    }
    Ok(vec![if base64.switch(false)? { BASE64_STANDARD.encode(text) } else { text }.into()])
}
