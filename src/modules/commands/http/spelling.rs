//! A URL as it was written. Parsing tidies it, but to a server `/a/../b` need not be `/b`, and a signature covers the text.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::{Position, Url};

use crate::error::{Error, Result};

/// With all that is not ASCII, what no request line can hold.
pub const UNSENDABLE: &AsciiSet = &CONTROLS.add(b' ');
/// What the HTTP library would refuse.
const IN_PATH: &AsciiSet = &AsciiSet::EMPTY.add(b'<').add(b'>').add(b'`');
const IN_QUERY: &AsciiSet = &AsciiSet::EMPTY.add(b'<').add(b'>').add(b'"');

#[derive(Clone)]
pub struct Spelling {
    /// The host and the port.
    pub authority: String,
    path_and_query: String,
}

impl Spelling {
    /// `parsed` stands in for a text that is not a whole URL.
    pub fn of(text: &str, parsed: &Url) -> Self {
        let whole = text.split_once("://").filter(|(scheme, _)| scheme.eq_ignore_ascii_case(parsed.scheme()));
        let rest = whole.map_or(&parsed[Position::BeforeUsername..], |(_, rest)| rest);
        let rest = rest.split('#').next().unwrap_or_default();
        let (authority, path_and_query) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let authority = authority.rsplit('@').next().filter(|written| written.is_ascii());
        Self {
            authority: authority.unwrap_or(&parsed[Position::BeforeHost..Position::AfterPort]).to_owned(),
            path_and_query: path_and_query.to_owned(),
        }
    }

    pub fn target(&self) -> Result<String> {
        let text = &self.path_and_query;
        if text.contains(|character: char| !character.is_ascii_graphic()) {
            return Err(Error::failed("the URL holds a space, a control character or one that is not ASCII")
                .with_hint("pass that part of it through the urlencode filter"));
        }
        let (path, query) = text.split_at(text.find('?').unwrap_or(text.len()));
        let path = if path.is_empty() { "/" } else { path };
        Ok(format!("{}{}", utf8_percent_encode(path, IN_PATH), utf8_percent_encode(query, IN_QUERY)))
    }
}
