//! Jinja's `Markup`: text from `escape`, `safe` or `tojson`, which escapes whatever is joined to it.

use super::{List, Term};
use crate::error::Result;
use crate::value::{Mark, Text};

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&#34;")
        .replace('\'', "&#39;")
}

impl Term {
    pub fn markup(text: &str) -> Self {
        Self::Str(Text::marked(text, Mark::Markup))
    }

    pub fn is_markup(&self) -> bool {
        matches!(self, Self::Str(text) if matches!(text.mark(), Some(Mark::Markup)))
    }

    /// The `escape` filter.
    pub fn escaped(&self) -> Result<Self> {
        Ok(if self.is_markup() { self.clone() } else { Self::markup(&escape(&self.text()?)) })
    }

    /// This text, or these pieces of text, as markup if they were made from markup.
    pub fn made_from(self, source: &Term) -> Self {
        match &self {
            _ if !source.is_markup() => self,
            Self::Str(text) => Self::markup(text),
            Self::List(pieces) => {
                let marked = pieces.items().into_iter().map(|piece| piece.made_from(source));
                Self::List(List::new(pieces.kind, marked.collect()))
            }
            _ => self,
        }
    }
}
