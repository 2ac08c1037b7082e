//! URLs and HTML.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::error::{Error, Result};
use crate::python::regex::{self, Flags};
use crate::template::call::{Call, Function};
use crate::template::python::split_url;
use crate::template::term::Term;

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');
const ESCAPE: Function = |input, call| call.bare(escape(&input.text()?));

pub const FILTERS: &[(&str, Function)] = &[
    ("urlencode", urlencode),
    ("urldecode", |input, call| {
        call.bare(&*percent_decode_str(&input.string()?.replace('+', " ")).decode_utf8_lossy())
    }),
    ("urlsplit", urlsplit),
    ("escape", ESCAPE),
    ("e", ESCAPE),
    ("forceescape", ESCAPE),
    ("striptags", strip_tags),
    ("xmlattr", xml_attributes),
    ("urlize", urlize),
];

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&#34;")
        .replace('\'', "&#39;")
}

fn urlencode(input: &Term, call: &Call<'_>) -> Result<Term> {
    let pairs: Vec<Vec<Term>> = match input {
        Term::Dict(dict) => {
            dict.entries()?.into_iter().map(|(key, value)| vec![Term::data(&key), value]).collect()
        }
        Term::List(_) => input.items()?.iter().map(Term::items).collect::<Result<_>>()?,
        _ => return call.bare(utf8_percent_encode(&input.text()?, IN_PATH).to_string()),
    };
    let quote = |part: &Term| {
        Ok::<_, Error>(utf8_percent_encode(&part.text()?, IN_QUERY).to_string().replace("%20", "+"))
    };
    let field = |pair: &Vec<Term>| match &pair[..] {
        [name, value] => Ok(format!("{}={}", quote(name)?, quote(value)?)),
        _ => Err(Error::failed("each item must be a pair of a name and a value")),
    };
    call.bare(pairs.iter().map(field).collect::<Result<Vec<_>>>()?.join("&"))
}

fn urlsplit(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [component] = call.bind(["query"])?;
    let url = split_url(input.string()?);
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
    match component.string_or("")? {
        "" => Ok(parts),
        name => parts
            .dict()?
            .field(name)
            .ok_or_else(|| Error::failed(format!("a URL has no part named '{name}'"))),
    }
}

fn strip_tags(input: &Term, call: &Call<'_>) -> Result<Term> {
    let (text, _) =
        regex::compile("(?s)<!--.*?-->|<.*?>", Flags::default())?.substitute(&input.text()?, "", 0)?;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut pieces = text.split('&');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest))) {
            Some((character, rest)) => out.extend([character].into_iter().chain(rest.chars())),
            None => out.extend(["&", piece]),
        }
    }
    call.bare(out)
}

fn entity(name: &str) -> Option<char> {
    let named = [
        ("amp", '&'),
        ("lt", '<'),
        ("gt", '>'),
        ("quot", '"'),
        ("apos", '\''),
        ("nbsp", '\u{a0}'),
        ("copy", '©'),
    ];
    let Some(number) = name.strip_prefix('#') else {
        return named.iter().find(|(known, _)| *known == name).map(|(_, character)| *character);
    };
    char::from_u32(
        number
            .strip_prefix(['x', 'X'])
            .map_or(number.parse(), |digits| u32::from_str_radix(digits, 16))
            .ok()?,
    )
}

fn xml_attributes(input: &Term, call: &Call<'_>) -> Result<Term> {
    let ([leading_space], mut out) = (call.bind(["autospace"])?, String::new());
    for (name, value) in input.dict()?.entries()?.into_iter().filter(|(_, value)| !value.is_none()) {
        let name = name.to_string();
        if name.contains(|symbol: char| symbol.is_whitespace() || "/>=".contains(symbol)) {
            return Err(Error::failed(format!("'{name}' cannot be an attribute's name")));
        }
        out += &format!(" {}=\"{}\"", escape(&name), escape(&value.text()?));
    }
    Ok(if leading_space.flag(true)? { out.as_str() } else { out.trim_start() }.into())
}

/// Links web addresses that start with a scheme or `www.`, and e-mail addresses.
fn urlize(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [limit, nofollow, target, rel] = call.bind(["trim_url_limit", "nofollow", "target", "rel"])?;
    let mut relations: Vec<_> = rel.string_or("")?.split_whitespace().chain(["noopener"]).collect();
    relations.extend(nofollow.flag(false)?.then_some("nofollow"));
    relations.sort_unstable();
    relations.dedup();
    let target =
        target.optional_string()?.map(|target| format!(" target=\"{}\"", escape(target))).unwrap_or_default();
    let (attributes, limit) = (format!(" rel=\"{}\"{target}", escape(&relations.join(" "))), limit.limit()?);
    let pattern = r"(?<![^\s(])(?:((?:https?://|www\.)\S+?)|(?:mailto:)?([^\s@:(]+@\w[\w.-]*\.\w+))(?=(?:[).,]|&gt;)*(?:\s|\Z))";
    let (text, mut out, mut copied) = (escape(&input.text()?), String::new(), 0);
    for found in regex::compile(pattern, Flags::default())?.find_all(&text, 0)? {
        out += &text[copied..found.range().start];
        copied = found.range().end;
        if let Some(url) = found.group(1) {
            let shown =
                url.char_indices().nth(limit).map_or(url.to_owned(), |(at, _)| format!("{}...", &url[..at]));
            let scheme = if url.starts_with("www.") { "https://" } else { "" };
            out += &format!("<a href=\"{scheme}{url}\"{attributes}>{shown}</a>");
        } else if let Some(address) = found.group(2) {
            out += &format!("<a href=\"mailto:{address}\">{address}</a>");
        }
    }
    Ok((out + &text[copied..]).into())
}
