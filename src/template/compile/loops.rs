//! Lowers `for`. minijinja only repeats the body, and the machine's `Walk` hands out the items.

use minijinja::machinery::Span;
use minijinja::machinery::ast::{ForLoop, Spanned, Stmt};

use super::Writer;
use crate::error::{Error, Result};

/// The lowered name of `loop`, which minijinja keeps for its own.
pub const LOOP: &str = "__loop";

/// How a turn of a loop ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Finish,
    Continue,
    Break,
}

impl Ending {
    pub const ALL: [Self; 3] = [Self::Finish, Self::Continue, Self::Break];
}

/// Whether a `break` or `continue` leads out of these statements.
fn jumps_out(statements: &[Stmt<'_>]) -> bool {
    statements.iter().any(|statement| match statement {
        Stmt::Break(_) | Stmt::Continue(_) => true,
        Stmt::IfCond(branch) => jumps_out(&branch.true_body) || jumps_out(&branch.false_body),
        Stmt::ForLoop(each) => jumps_out(&each.else_body),
        Stmt::WithBlock(block) => jumps_out(&block.body),
        Stmt::SetBlock(block) => jumps_out(&block.body),
        Stmt::FilterBlock(block) => jumps_out(&block.body),
        Stmt::AutoEscape(block) => jumps_out(&block.body),
        _ => false,
    })
}

impl Writer<'_> {
    pub(super) fn jump(&mut self, span: Span, ending: Ending) -> Result<()> {
        self.open(span, "");
        self.end_turn(ending)?;
        self.write("{% continue %}");
        Ok(())
    }

    /// Writes the body of a scope or a capture, then the tags that close it. minijinja would jump past those,
    /// so a jump leaves only a loop of one turn around the body, and is taken up again after them.
    pub(super) fn enclosed(&mut self, body: &[Stmt<'_>], closing: &str) -> Result<()> {
        if !jumps_out(body) {
            self.statements(body)?;
            self.write(closing);
            return Ok(());
        }
        self.write("{% for __turn in [none] %}");
        self.statements(body)?;
        let walk = self.innermost_walk()?;
        self.write(&format!(
            "{{% endfor %}}{closing}{{% if {walk}|turn_is_over %}}{{% continue %}}{{% endif %}}"
        ));
        Ok(())
    }

    fn end_turn(&mut self, ending: Ending) -> Result<()> {
        self.write(&format!(
            "{{% set __value = {}|end_turn({}) %}}",
            self.innermost_walk()?,
            ending as usize
        ));
        Ok(())
    }

    fn innermost_walk(&self) -> Result<String> {
        let refusal = "syntax error in the template: 'break' or 'continue' stands outside a loop";
        self.walk.clone().ok_or_else(|| Error::failed(refusal))
    }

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
        let outer_walk = self.walk.take();
        self.walk(each, items, "__depth, __itself")?;
        (self.in_macro, self.walk) = (was_in_macro, outer_walk);
        self.write("{% endmacro %}");
        self.open(each.span(), "{{ __recursion|enter(\",,\", ");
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
        let outer_walk = self.walk.replace(walk.clone());
        self.with_own_names(|writer| {
            writer.bind(LOOP);
            writer.target(&each.target, &format!(" = {walk}|current %}}"))?;
            writer.statements(&each.body)
        })?;
        if each.else_body.is_empty() {
            self.walk = outer_walk;
            self.write("{% endfor %}");
            return Ok(());
        }
        // As in Jinja, `else` also runs if `break` or `continue` cut every turn short.
        self.end_turn(Ending::Finish)?;
        self.walk = outer_walk;
        self.write(&format!("{{% endfor %}}{{% if {walk}|never_finished %}}{{% with %}}"));
        self.with_own_names(|writer| writer.enclosed(&each.else_body, "{% endwith %}"))?;
        self.write("{% endif %}");
        Ok(())
    }
}
