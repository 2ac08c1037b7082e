//! Lowers `for`. minijinja only repeats the body, and the machine's `Walk` hands out the items.

use minijinja::machinery::ast::{ForLoop, Spanned};

use super::Writer;
use crate::error::Result;

/// The lowered name of `loop`, which minijinja keeps for its own.
pub const LOOP: &str = "__loop";

impl Writer<'_> {
    /// A recursive loop is a macro that `loop(...)` calls again.
    pub(super) fn for_loop(&mut self, each: &Spanned<ForLoop<'_>>) -> Result<()> {
        if !each.recursive {
            return self.walk(each, |writer| writer.expression(&each.iter, ""), "0, none");
        }
        self.open(each.span(), "{% macro __recursion(__items, __depth, __itself) %}");
        let was_in_macro = std::mem::replace(&mut self.in_macro, true);
        let items = |writer: &mut Self| {
            writer.write("__items");
            Ok(())
        };
        self.walk(each, items, "__depth, __itself")?;
        self.in_macro = was_in_macro;
        self.write("{% endmacro %}");
        self.open(each.span(), "{{ __recursion|call(\",,\", ");
        self.expression(&each.iter, ", 0, __recursion) }}")
    }

    fn walk(
        &mut self,
        each: &Spanned<ForLoop<'_>>,
        items: impl FnOnce(&mut Self) -> Result<()>,
        recursion: &str,
    ) -> Result<()> {
        self.loops += 1;
        let (walk, mut filter) = (format!("__walk{}", self.loops), "none");
        if let Some(condition) = &each.filter_expr {
            filter = "__filter";
            self.open(each.span(), "{% macro __filter(__item) %}{% set ");
            self.with_own_names(|writer| writer.target(&each.target, " = __item %}{% if "))?;
            self.expression(condition, "|truth %}passes{% endif %}{% endmacro %}")?;
        }
        self.open(each.span(), &format!("{{% set {walk} = "));
        items(self)?;
        self.write(&format!("|walk({filter}, {recursion}) %}}{{% for __turn in none|turns %}}"));
        self.write(&format!(
            "{{% if not {walk}|advance %}}{{% break %}}{{% endif %}}{{% set {LOOP} = {walk} %}}{{% set "
        ));
        self.with_own_names(|writer| {
            writer.bind(LOOP);
            writer.target(&each.target, &format!(" = {walk}|current %}}"))?;
            writer.statements(&each.body)
        })?;
        self.write("{% endfor %}");
        if !each.else_body.is_empty() {
            self.write(&format!("{{% if {walk}|never_ran %}}{{% with %}}"));
            self.with_own_names(|writer| writer.statements(&each.else_body))?;
            self.write("{% endwith %}{% endif %}");
        }
        Ok(())
    }
}
