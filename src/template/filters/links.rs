//! The `urlize` filter.

use crate::error::{Error, Result};
use crate::python::regex::{self, Flags};
use crate::template::call::Call;
use crate::template::python::unicode::is_space;
use crate::template::term::Term;
use crate::template::term::markup::escape;

/// A name after a scheme or `www.`, a name in a well-known domain, or an IP address after a scheme.
const WEB: &str = r"(?ix) (?: (?:https?://|www\.) (?:[\w%-]+\.)* (?:[a-z]{2,63}|xn--[\w%]+)
    | (?:[\w%-]{2,}\.)+ (?:com|edu|gov|info|int|mil|net|org)
    | https?:// (?: (?:\d{1,3}\.){3}\d{1,3} | \[ (?:[\da-f]{0,4}:){2} (?:[\da-f]{0,4}:?){1,6} \] ) )
    (?::\d{1,5})? (?:[/?\#].*)?";
const MAIL: &str = r".+@\w[\w.-]*\.\w+";

pub fn urlize(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [limit, nofollow, target, rel, schemes] =
        call.bind(["trim_url_limit", "nofollow", "target", "rel", "extra_schemes"])?;
    let mut relations: Vec<_> =
        rel.optional_string()?.unwrap_or("").split_whitespace().chain(["noopener"]).collect();
    relations.extend(nofollow.flag(false)?.then_some("nofollow"));
    relations.sort_unstable();
    relations.dedup();
    let mut attributes = format!(" rel=\"{}\"", escape(&relations.join(" ")));
    if target.flag(false)? {
        attributes += &format!(" target=\"{}\"", target.required()?.escaped()?.string()?);
    }
    let is = |pattern, text: &str| regex::compile(pattern, Flags::default())?.matches_whole(text);
    let schemes = schemes.nullable().or(Vec::new()).items()?;
    let schemes = schemes.iter().map(Term::string).collect::<Result<Vec<_>>>()?;
    for scheme in &schemes {
        if !is(r"[\w.+-]{2,}:/{0,2}", scheme)? {
            return Err(Error::failed(format!("'{scheme}' is not a scheme, such as 'ftp://'")));
        }
    }
    let link = |word: &str| {
        let address = word
            .strip_prefix("mailto:")
            .or((!word.starts_with('@') && !word.starts_with("www.") && !word.contains(':')).then_some(word));
        Ok::<_, Error>(match address {
            _ if word.contains(['.', ':']) && is(WEB, word)? => {
                let shown = match limit.optional_int()? {
                    Some(limit) if word.chars().count() as i128 > limit => {
                        format!(
                            "{}...",
                            crate::template::term::slice(
                                &word.into(),
                                &Term::None,
                                &limit.into(),
                                &Term::None
                            )?
                            .string()?
                        )
                    }
                    _ => word.to_owned(),
                };
                let scheme =
                    if word.starts_with("http://") || word.starts_with("https://") { "" } else { "https://" };
                format!("<a href=\"{scheme}{word}\"{attributes}>{shown}</a>")
            }
            Some(address) if is(MAIL, address)? => format!("<a href=\"mailto:{address}\">{address}</a>"),
            _ if schemes.iter().any(|scheme| word.starts_with(scheme) && word != *scheme) => {
                format!("<a href=\"{word}\"{attributes}>{word}</a>")
            }
            _ => word.to_owned(),
        })
    };
    let mut out = String::new();
    for piece in input.escaped()?.string()?.split_inclusive(is_space) {
        let (start, end) = without_punctuation(piece.trim_end_matches(is_space));
        out.extend([&piece[..start], &link(&piece[start..end])?, &piece[end..]]);
    }
    Ok(out.into())
}

/// Where a word starts and ends, without the brackets and stops around it. It keeps the brackets that it opens.
fn without_punctuation(word: &str) -> (usize, usize) {
    let mut core = word;
    while let Some(rest) = ["(", "&lt;"].iter().find_map(|opening| core.strip_prefix(opening)) {
        core = rest;
    }
    let start = word.len() - core.len();
    while let Some(rest) = [")", ".", ",", "&gt;"].iter().find_map(|closing| core.strip_suffix(closing)) {
        core = rest;
    }
    let mut end = start + core.len();
    for (opening, closing) in [("(", ")"), ("&lt;", "&gt;")] {
        let opened = word[start..end].matches(opening).count();
        if opened > word[start..end].matches(closing).count() {
            end += word[end..]
                .match_indices(closing)
                .take(opened)
                .last()
                .map_or(0, |(at, _)| at + closing.len());
        }
    }
    (start, end)
}
