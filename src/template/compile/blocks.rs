//! Lowers `block`, which Jinja allows inside a macro, and which sees local names only if it is `scoped`.

use minijinja::machinery::ast::{CallType, Expr, Stmt};
use minijinja::machinery::{Span, Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use super::{Writer, prepare};
use crate::error::{Error, Result};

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
        let hides_names = self.local_names.is_some() && !says("scoped");
        if hides_names {
            self.hide_local_names();
        }
        self.write(if self.is_silent { "{% if false %}" } else { "" });
        let (start, places) = (self.out.len(), self.places.len());
        let outer = (std::mem::take(&mut self.in_macro), std::mem::take(&mut self.is_silent));
        self.open(span, &format!("{{% block {name}{} %}}", if says("required") { " required" } else { "" }));
        let body = if says("required") { &[] } else { body };
        self.with_own_names(|writer| writer.with_shadows(|writer| writer.statements(body)))?;
        self.write("{% endblock %}");
        (self.in_macro, self.is_silent) = outer;
        if self.in_macro {
            let places =
                self.places.drain(places..).map(|(offset, position)| (offset - start, position)).collect();
            self.moved_blocks.push((self.out.split_off(start), places));
            // A macro keeps only the outer names that it mentions.
            let names: Vec<_> = self.read_names.iter().map(String::as_str).collect();
            self.out +=
                &format!("{{{{ [{}] if false else none }}}}{{{{ self.{name}() }}}}", names.join(", "));
        }
        self.write(if self.is_silent { "{% endif %}" } else { "" });
        self.write(if hides_names { "{% endwith %}" } else { "" });
        Ok(())
    }

    /// Opens a `with` in which each local name means what it does at the top of the template.
    fn hide_local_names(&mut self) {
        self.write("{% with %}");
        for name in self.local_names.iter().flatten() {
            self.out +=
                &format!("{{% set {name} = __top_{name} if __top_{name}|given else \"{name}\"|variable %}}");
        }
    }

    /// Keeps what a statement at the top has set, for blocks to see where a local name covers it.
    pub(super) fn keep_top_names(&mut self) {
        if self.local_names.is_some() {
            return;
        }
        for name in std::mem::take(&mut self.new_top_names) {
            if self.has_blocks {
                self.write(&format!("{{% set __top_{name} = {name} %}}"));
            }
        }
    }

    /// Hiding the caller's names from `self.name()` takes tags, so the call goes before its statement.
    pub(super) fn call_block_first(&mut self, span: Span, mut expression: &Expr<'_>) {
        while let Expr::Filter(filter) = expression
            && let Some(input) = &filter.expr
        {
            expression = input;
        }
        if let Expr::Call(call) = expression
            && let CallType::Block(name) = call.identify_call()
            && self.local_names.is_some()
        {
            self.open(span, "{% set __printed %}");
            self.hide_local_names();
            // A macro keeps only the outer names that it mentions.
            let names: Vec<_> =
                self.assigned_names.iter().map(String::as_str).filter(|name| *name != "caller").collect();
            self.out += &format!("{{{{ [{}] if false else self.{name}()|captured }}}}", names.join(", "));
            self.write("{% endwith %}{% endset %}");
            self.block_is_called = true;
        }
    }

    pub(super) fn call_block(&mut self, name: &str) -> Result<()> {
        if std::mem::take(&mut self.block_is_called) {
            self.write("__printed|captured|returned");
        } else if self.local_names.as_ref().is_none_or(Vec::is_empty) {
            self.write(&format!("self.{name}()|captured|returned"));
        } else {
            return Err(Error::failed(format!("here, self.{name}() cannot be part of a larger expression"))
                .with_hint(format!("write {{% set text = self.{name}() %}} first")));
        }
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
