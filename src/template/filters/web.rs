//! URLs and HTML.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::error::{Error, Result};
use crate::files::encoding::require_utf8;
use crate::python::regex::{self, Flags};
use crate::template::call::{Call, Function};
use crate::template::python::split_url;
use crate::template::python::unicode::is_space;
use crate::template::term::Term;
use crate::template::term::markup::escape;

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');
const ESCAPE: Function = |input, call| call.bare(input.escaped()?);

pub const FILTERS: &[(&str, Function)] = &[
    ("urlencode", urlencode),
    ("urldecode", |input, call| {
        call.bare(&*percent_decode_str(&input.string()?.replace('+', " ")).decode_utf8_lossy())
    }),
    ("urlsplit", urlsplit),
    ("escape", ESCAPE),
    ("e", ESCAPE),
    ("forceescape", |input, call| call.bare(Term::markup(&escape(&input.text()?)))),
    ("striptags", strip_tags),
    ("xmlattr", xml_attributes),
];

fn urlencode(input: &Term, call: &Call<'_>) -> Result<Term> {
    let pairs: Vec<Vec<Term>> = match input {
        Term::Dict(dict) => {
            dict.entries()?.into_iter().map(|(key, value)| vec![Term::key(&key), value]).collect()
        }
        Term::List(_) | Term::Range(_) | Term::Bytes(_) => {
            input.items()?.iter().map(Term::items).collect::<Result<_>>()?
        }
        _ => return call.bare(percent_encoded(input, IN_PATH)?),
    };
    let quote = |part: &Term| percent_encoded(part, IN_QUERY).map(|text| text.replace("%20", "+"));
    let field = |pair: &Vec<Term>| match &pair[..] {
        [name, value] => Ok(format!("{}={}", quote(name)?, quote(value)?)),
        _ => Err(Error::failed("each item must be a pair of a name and a value")),
    };
    call.bare(pairs.iter().map(field).collect::<Result<Vec<_>>>()?.join("&"))
}

fn percent_encoded(part: &Term, special: &'static AsciiSet) -> Result<String> {
    Ok(match part {
        Term::Bytes(bytes) => percent_encode(bytes, special).to_string(),
        _ => percent_encode(require_utf8(&part.text()?)?.as_bytes(), special).to_string(),
    })
}

fn urlsplit(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [component] = call.bind(["query"])?;
    let text = input.string()?.replace(['\t', '\r', '\n'], "");
    let url =
        split_url(&text).ok_or_else(|| Error::failed("the URL's brackets do not hold an IPv6 address"))?;
    let (login, address) =
        url.netloc.rsplit_once('@').map_or((None, url.netloc), |(login, address)| (Some(login), address));
    let (host, port) = match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, rest)) => (host, rest.trim_start_matches(':')),
        None => address.split_once(':').unwrap_or((address, "")),
    };
    let port = Some(port).filter(|port| !port.is_empty()).map(str::parse::<u16>).transpose();
    let parts = Term::record([
        ("fragment", url.fragment.into()),
        ("hostname", Some(host.to_lowercase()).filter(|host| !host.is_empty()).into()),
        ("netloc", url.netloc.into()),
        ("password", login.and_then(|login| login.split_once(':')).map(|(_, password)| password).into()),
        ("path", url.path.into()),
        ("port", port.map_err(|_| Error::failed("the URL's port is not valid"))?.map(u32::from).into()),
        ("query", url.query.into()),
        ("scheme", url.scheme.into()),
        ("username", login.and_then(|login| login.split(':').next()).into()),
    ]);
    match component.nullable().string_or("")? {
        "" => Ok(parts),
        name => parts
            .dict()?
            .field(name)
            .ok_or_else(|| Error::failed(format!("a URL has no part named '{name}'"))),
    }
}

fn strip_tags(input: &Term, call: &Call<'_>) -> Result<Term> {
    let (text, _) =
        regex::compile("(?s)<!--.*?-->|<(?!!--).*?>", Flags::default())?.substitute(&input.text()?, "", 0)?;
    let words: Vec<_> = text.split(is_space).filter(|word| !word.is_empty()).collect();
    call.bare(&*htmlize::unescape(words.join(" ")))
}

fn xml_attributes(input: &Term, call: &Call<'_>) -> Result<Term> {
    let ([leading_space], mut out) = (call.bind(["autospace"])?, String::new());
    for (name, value) in
        input.dict()?.entries()?.into_iter().filter(|(_, value)| !matches!(value, Term::None | Term::Blank))
    {
        let name = Term::key(&name).string()?.to_owned();
        if name.contains(|symbol: char| symbol.is_ascii_whitespace() || "/>=".contains(symbol)) {
            return Err(Error::failed(format!("'{name}' cannot be an attribute's name")));
        }
        out += &format!(" {}=\"{}\"", escape(&name), value.escaped()?.string()?);
    }
    Ok(if leading_space.flag(true)? { out.as_str() } else { out.trim_start() }.into())
}
