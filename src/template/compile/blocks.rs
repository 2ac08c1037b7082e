//! Lowers `block`, which Jinja allows inside a macro, and which sees local names only if it is `scoped`.

use minijinja::machinery::ast::Stmt;
use minijinja::machinery::{Span, Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use super::{Writer, prepare};
use crate::error::Result;

/// Spells each block within a macro as a `with` of the same length, to get it past the parser.
pub fn disguise(source: String, config: &SyntaxConfig) -> String {
    if !source.contains("endblock") {
        return source;
    }
    let (mut disguised, mut macros, mut starts_tag, mut pending) = (source.clone(), 0, false, None);
    for (token, span) in tokenize(&source, false, config.clone()).map_while(Result::ok) {
        let start = span.start_offset as usize;
        match token {
            Token::Ident("macro" | "call") if starts_tag => macros += 1,
            Token::Ident("endmacro" | "endcall") if starts_tag => macros -= 1,
            Token::Ident("block") if starts_tag && macros > 0 => pending = Some((start, "with")),
            Token::Ident("endblock") if starts_tag && macros > 0 => pending = Some((start, "endwith")),
            Token::BlockEnd if let Some((from, word)) = pending.take() => {
                disguised
                    .replace_range(from..start, &(word.to_owned() + &" ".repeat(start - from - word.len())));
            }
            _ => {}
        }
        starts_tag = matches!(token, Token::BlockStart);
    }
    disguised
}

impl Writer<'_> {
    /// The words in the opening tag of the statement at `span`.
    fn words(&self, span: Span) -> Vec<String> {
        let tag =
            prepare::spelling(self.source, span).split(&self.syntax.block_end).next().unwrap_or_default();
        tag.trim_end_matches(['-', '+']).split_whitespace().map(str::to_owned).collect()
    }

    pub(super) fn is_disguised_block(&self, span: Span) -> bool {
        self.words(span).first().is_some_and(|keyword| keyword == "block")
    }

    pub(super) fn block(&mut self, span: Span, body: &[Stmt<'_>]) -> Result<()> {
        let words = self.words(span);
        let name = words.get(1).map_or("", String::as_str);
        let says = |word: &str| words.iter().skip(2).any(|given| given == word);
        let hidden = self.local_names.clone().filter(|_| !says("scoped"));
        if let Some(names) = &hidden {
            self.write("{% with %}");
            names.iter().for_each(|name| self.write(&format!("{{% set {name} = \"{name}\"|variable %}}")));
        }
        self.write(if self.is_silent { "{% if false %}" } else { "" });
        let (start, places) = (self.out.len(), self.places.len());
        let outer = (std::mem::take(&mut self.in_macro), std::mem::take(&mut self.is_silent));
        self.open(span, &format!("{{% block {name}{}", if says("required") { " required" } else { "" }));
        self.with_own_names(|writer| writer.body(if says("required") { &[] } else { body }, "endblock"))?;
        (self.in_macro, self.is_silent) = outer;
        if self.in_macro {
            let places =
                self.places.drain(places..).map(|(offset, position)| (offset - start, position)).collect();
            self.moved_blocks.push((self.out.split_off(start), places));
            // A macro keeps only the outer names that it mentions.
            let names: Vec<_> = self.read_names.iter().map(String::as_str).collect();
            self.out += &format!("{{{{ [{}] if false else self.{name}()|captured }}}}", names.join(", "));
        }
        self.write(if self.is_silent { "{% endif %}" } else { "" });
        self.write(if hidden.is_some() { "{% endwith %}" } else { "" });
        Ok(())
    }

    pub(super) fn write_postponed(&mut self) {
        self.write(if self.is_silent { "{% extends __parent %}" } else { "" });
        for (text, places) in std::mem::take(&mut self.moved_blocks) {
            self.write("{% if false %}");
            self.places
                .extend(places.into_iter().map(|(offset, position)| (offset + self.out.len(), position)));
            self.out.extend([&text, "{% endif %}"]);
        }
    }
}
