//! Lowers statements. Text becomes `{{ "text" }}`, so that all output passes through one formatter.

use minijinja::machinery::Span;
use minijinja::machinery::ast::{self, Expr, Stmt};

use super::expressions::usable_name;
use super::{Ending, Mode, Writer, prepare};
use crate::error::{Error, Result};

impl Writer<'_> {
    pub(super) fn statements(&mut self, statements: &[Stmt<'_>]) -> Result<()> {
        statements.iter().try_for_each(|statement| {
            self.statement(statement)
                .map_err(|error| error.at(self.places.last().map(|(_, position)| position)))?;
            self.keep_top_names();
            Ok(())
        })
    }

    fn statement(&mut self, statement: &Stmt<'_>) -> Result<()> {
        match statement {
            Stmt::Template(template) => self.statements(&template.children),
            Stmt::EmitRaw(_) | Stmt::EmitExpr(_) if self.is_silent => Ok(()),
            Stmt::EmitRaw(raw) => {
                self.write("{{ ");
                self.quote(&self.raw_text(raw.span()));
                self.write(" }}");
                Ok(())
            }
            Stmt::EmitExpr(emit) => {
                self.call_block_first(emit.span(), &emit.expr);
                self.open(emit.span(), "{{ ");
                self.keep_backslashes = matches!(self.mode, Mode::Inline | Mode::Expression);
                self.expression(&emit.expr, " }}")?;
                self.keep_backslashes = false;
                Ok(())
            }
            Stmt::IfCond(branch) => self.branches(branch),
            Stmt::ForLoop(each) => self.for_loop(each),
            Stmt::WithBlock(block) if self.is_disguised_block(block.span()) => {
                self.block(block.span(), &block.body)
            }
            Stmt::WithBlock(with) => self.with_block(with),
            Stmt::Set(set) => {
                self.call_block_first(set.span(), &set.expr);
                // In two steps, or a macro would not see the outer `x` in `set x = x + 1`.
                self.open(set.span(), "{% set __value = ");
                self.expression(&set.expr, " %}{% set ")?;
                self.target(&set.target, " = __value %}")
            }
            Stmt::SetBlock(set) => {
                let was_silent = std::mem::take(&mut self.is_silent);
                self.capture(set.span(), &set.body)?;
                self.is_silent = was_silent;
                self.open(set.span(), "{% set __value = __printed|captured");
                set.filter.iter().try_for_each(|filter| self.expression(filter, ""))?;
                self.write(" %}{% set ");
                self.target(&set.target, " = __value %}")
            }
            Stmt::FilterBlock(block) => {
                self.capture(block.span(), &block.body)?;
                self.open(block.span(), "{{ __printed|captured");
                self.expression(&block.filter, " }}")
            }
            Stmt::Block(block) => self.block(block.span(), &block.body),
            Stmt::Macro(definition) => self.define_macro(definition, definition.name),
            Stmt::CallBlock(block) => {
                self.write("{% with %}");
                self.define_macro(&block.macro_decl, "__caller")?;
                self.open(block.span(), "{{ ");
                self.expression(&block.call.expr, "|call(")?;
                let caller = Expr::Var(ast::Spanned::new(ast::Var { id: "__caller" }, block.span()));
                self.arguments(&block.call.args, Some(&ast::CallArg::Kwarg("caller", caller)))?;
                self.write(" }}{% endwith %}");
                Ok(())
            }
            Stmt::Do(action) => {
                self.open(action.span(), "{% set __discarded = ");
                self.call(&action.call)?;
                self.write(" %}");
                Ok(())
            }
            Stmt::Continue(jump) => self.jump(jump.span(), Ending::Continue),
            Stmt::Break(jump) => self.jump(jump.span(), Ending::Break),
            Stmt::AutoEscape(block) if block.enabled.as_const().is_some_and(|enabled| !enabled.is_true()) => {
                self.statements(&block.body)
            }
            Stmt::AutoEscape(block) => {
                self.open(block.span(), "");
                Err(Error::failed("rplay does not support autoescape").with_hint("use the 'escape' filter"))
            }
            Stmt::Include(_) => {
                // What an included template sets or changes stays its own.
                self.write("{% with %}");
                for name in self.assigned_names.iter().filter(|name| *name != "caller") {
                    self.out +=
                        &format!("{{% set __value = {name}|passed_on %}}{{% set {name} = __value %}}");
                }
                self.other_template(statement)?;
                self.write("{% endwith %}");
                Ok(())
            }
            Stmt::Extends(_) => {
                self.is_silent = self.local_names.is_none();
                self.other_template(statement)
            }
            Stmt::Import(_) | Stmt::FromImport(_) => self.other_template(statement),
        }
    }

    fn branches(&mut self, first: &ast::Spanned<ast::IfCond<'_>>) -> Result<()> {
        let (mut branch, mut keyword, was_silent) = (first, "{% if ", self.is_silent);
        let was_in_branch = std::mem::replace(&mut self.in_branch, true);
        loop {
            self.open(branch.span(), keyword);
            self.expression(&branch.expr, "|truth %}")?;
            self.statements(&branch.true_body)?;
            self.is_silent = was_silent;
            let [Stmt::IfCond(next)] = &branch.false_body[..] else { break };
            (branch, keyword) = (next, "{% elif ");
        }
        self.write("{% else");
        self.body(&branch.false_body, "endif")?;
        (self.is_silent, self.in_branch) = (was_silent, was_in_branch);
        Ok(())
    }

    /// Every value is worked out before any name is assigned.
    fn with_block(&mut self, with: &ast::Spanned<ast::WithBlock<'_>>) -> Result<()> {
        self.open(with.span(), "{% with %}");
        for (index, (_, value)) in with.assignments.iter().enumerate() {
            self.write(&format!("{{% set __value{index} = "));
            self.expression(value, " %}")?;
        }
        self.with_own_names(|writer| {
            for (index, (target, _)) in with.assignments.iter().enumerate() {
                writer.write("{% set ");
                writer.target(target, &format!(" = __value{index} %}}"))?;
            }
            writer.enclosed(&with.body, "{% endwith %}")
        })
    }

    /// Leaves what the body prints in `__printed`. What it sets does not outlast it.
    fn capture(&mut self, span: Span, body: &[Stmt<'_>]) -> Result<()> {
        self.open(span, "{% set __printed %}{{ true|capturing }}{% with %}");
        self.with_own_names(|writer| writer.enclosed(body, "{% endwith %}{{ false|capturing }}{% endset %}"))
    }

    /// Runs `write` for a part of the template whose names do not outlast it.
    pub(super) fn with_own_names(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer = self.local_names.clone();
        self.local_names.get_or_insert_default();
        self.shadows.depth += 1;
        write(self)?;
        self.shadows.depth -= 1;
        self.local_names = outer;
        Ok(())
    }

    pub(super) fn bind(&mut self, name: &str) {
        self.note_set(name);
        self.assigned_names.insert(name.to_owned());
        self.local_names.as_mut().unwrap_or(&mut self.new_top_names).push(name.to_owned());
    }

    fn define_macro(&mut self, definition: &ast::Spanned<ast::Macro<'_>>, name: &str) -> Result<()> {
        self.bind(name);
        let outer = (std::mem::replace(&mut self.in_macro, true), std::mem::take(&mut self.is_silent));
        self.with_own_names(|writer| writer.write_macro(definition, name))?;
        (self.in_macro, self.is_silent) = outer;
        Ok(())
    }

    /// A body that reads `varargs` or `kwargs` gets them as last parameters, which the call hook fills.
    fn write_macro(&mut self, definition: &ast::Spanned<ast::Macro<'_>>, name: &str) -> Result<()> {
        self.open(definition.span(), &format!("{{% macro {name}("));
        definition.args.iter().try_for_each(|parameter| self.target(parameter, ", "))?;
        let (end_of_parameters, places) = (self.out.len(), self.places.len());
        let outer_names = std::mem::take(&mut self.read_names);
        self.write(") %}");
        // minijinja would work out defaults last to first, and Jinja lets one use an earlier parameter.
        let required = definition.args.len().saturating_sub(definition.defaults.len());
        for (index, parameter) in definition.args.iter().enumerate() {
            let Expr::Var(parameter) = parameter else { continue };
            self.write(&format!("{{% set {0} = {0} if {0}|given else ", parameter.id));
            match index.checked_sub(required).and_then(|index| definition.defaults.get(index)) {
                Some(default) => self.expression(default, " %}")?,
                None => self.write(&format!("\"{}\"|missing %}}", parameter.id)),
            }
        }
        self.statements(&definition.body)?;
        self.write("{% endmacro %}");
        let names = std::mem::replace(&mut self.read_names, outer_names);
        let is_declared =
            |name| definition.args.iter().any(|arg| matches!(arg, Expr::Var(arg) if arg.id == name));
        for extra in
            ["kwargs", "varargs"].into_iter().filter(|name| names.contains(*name) && !is_declared(*name))
        {
            let parameter = format!("{extra}, ");
            self.out.insert_str(end_of_parameters, &parameter);
            self.places.iter_mut().skip(places).for_each(|(offset, _)| *offset += parameter.len());
        }
        Ok(())
    }

    fn other_template(&mut self, statement: &Stmt<'_>) -> Result<()> {
        self.includes_others = true;
        // The syntax tree does not record `with context`.
        let says = |span: Span, word: &str| {
            let words: Vec<_> = prepare::spelling(self.source, span).split_whitespace().collect();
            words.ends_with(&[word, "context"])
        };
        let (keyword, span, name, is_isolated, may_be_missing) = match statement {
            Stmt::Include(node) => {
                ("include", node.span(), &node.name, says(node.span(), "without"), node.ignore_missing)
            }
            Stmt::Import(node) => ("import", node.span(), &node.expr, !says(node.span(), "with"), false),
            Stmt::FromImport(node) => ("from", node.span(), &node.expr, !says(node.span(), "with"), false),
            // minijinja would drop what `include`, `filter` and `call` print from here on, so it extends last.
            Stmt::Extends(node) if !self.in_branch && self.local_names.is_none() => {
                ("set __parent =", node.span(), &node.name, false, false)
            }
            Stmt::Extends(node) => ("extends", node.span(), &node.name, false, false),
            _ => return Ok(()),
        };
        let is_isolated = is_isolated || self.mode == Mode::Isolated;
        self.open(span, &format!("{{% {keyword} "));
        self.expression(name, &format!("|template({is_isolated}, {may_be_missing})"))?;
        if let Stmt::Import(node) = statement {
            self.write(" as ");
            self.target(&node.name, "")?;
        } else if let Stmt::FromImport(node) = statement {
            self.write(" import ");
            for (name, alias) in &node.names {
                self.target(name, " as ")?;
                self.target(alias.as_ref().unwrap_or(name), ", ")?;
            }
        }
        self.write(" %}");
        Ok(())
    }

    /// Writes what is assigned to, then `after`.
    pub(super) fn target(&mut self, target: &Expr<'_>, after: &str) -> Result<()> {
        match target {
            Expr::Var(variable) => {
                self.bind(variable.id);
                self.write(usable_name(variable.id)?);
            }
            Expr::GetAttr(access) => {
                if let Expr::Var(namespace) = &access.expr {
                    self.note_read(namespace.id);
                }
                self.target(&access.expr, &format!(".{}", access.name))?;
            }
            Expr::List(list) => {
                self.write("(");
                list.items.iter().try_for_each(|item| self.target(item, ", "))?;
                self.write(")");
            }
            _ => return Err(Error::failed("syntax error in the template: only a name can be assigned to")),
        }
        self.write(after);
        Ok(())
    }

    /// Closes the open tag, and writes a body and its end tag.
    pub(super) fn body(&mut self, statements: &[Stmt<'_>], end: &str) -> Result<()> {
        self.write(" %}");
        self.statements(statements)?;
        self.write(&format!("{{% {end} %}}"));
        Ok(())
    }

    /// Starts a tag, noting where the user wrote it.
    pub(super) fn open(&mut self, span: Span, opening: &str) {
        if let Some(file) = self.file {
            self.places.push((self.out.len(), file.position(span.start_line.into(), span.start_col.into())));
        }
        self.write(opening);
    }

    pub(super) fn raw_text(&self, span: Span) -> String {
        // minijinja trims the newline after `{% raw %}`, and Jinja does not.
        let before =
            self.source.get(..span.start_offset as usize).and_then(|before| before.strip_suffix('\n'));
        let follows_raw_tag = before.is_some_and(|before| {
            self.syntax.ends_in_raw_tag(before) && !before.ends_with(&format!("-{}", self.syntax.block_end))
        });
        let newline = if follows_raw_tag { "\n" } else { "" };
        [newline, prepare::spelling(self.source, span)].concat().replace('\n', &self.syntax.newline_sequence)
    }
}
