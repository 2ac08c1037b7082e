//! Lowers expressions to chains of hooks: `a.b + 1` becomes `a|attribute("b", "a")|operator(0, 1)`.
//!
//! Hooks are filters because a chain of them does not count towards the parser's limit on nesting.

use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, Expr};

use super::{LOOP, Writer, literals, prepare};
use crate::error::{Error, Result};
use crate::template::term::{Comparison, Operator};
use crate::template::{functions, is_template};
use crate::value::Value;

const MAX_DEPTH: usize = 1000;
const MAX_PATH_STEPS: usize = 12;

impl Writer<'_> {
    pub(super) fn write(&mut self, text: &str) {
        self.out.push_str(text);
    }

    pub(super) fn quote(&mut self, text: &str) {
        self.out.extend(["\"", &text.replace('\\', "\\\\").replace('"', "\\\""), "\""]);
    }

    /// Writes `expression` in a form that a filter can follow, then `after`.
    pub(super) fn expression(&mut self, expression: &Expr<'_>, after: &str) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::failed(format!("the expression chains more than {MAX_DEPTH} operators")));
        }
        // In a lookup's terms, only strings that stand alone or in a literal list or dict are templated.
        let template_strings = self.template_strings;
        if !matches!(
            expression,
            Expr::Const(_) | Expr::List(_) | Expr::Tuple(_) | Expr::Map(_) | Expr::IfExpr(_)
        ) {
            self.template_strings = self.mode == super::Mode::Condition;
        }
        self.node(expression)?;
        self.template_strings = template_strings;
        self.depth -= 1;
        self.write(after);
        Ok(())
    }

    fn node(&mut self, expression: &Expr<'_>) -> Result<()> {
        match expression {
            Expr::Var(variable) => self.variable(usable_name(variable.id)?),
            Expr::Const(constant) => self.constant(constant)?,
            Expr::List(list) => self.sequence(list.items.iter(), "|list")?,
            Expr::Tuple(tuple) => self.sequence(tuple.items.iter(), "|tuple")?,
            Expr::Map(map) => {
                self.sequence(map.keys.iter().zip(&map.values).flat_map(<[_; 2]>::from), "|dict")?;
            }
            Expr::GetAttr(access) => {
                self.expression(&access.expr, &format!("|attribute(\"{}\", ", access.name))?;
                self.quote(&path_of(&access.expr));
                self.write(")");
            }
            Expr::GetItem(access) => {
                self.expression(&access.expr, "|item(")?;
                self.expression(&access.subscript_expr, ", ")?;
                self.quote(&path_of(&access.expr));
                self.write(")");
            }
            Expr::Slice(slice) => {
                self.expression(&slice.expr, "|slice(")?;
                for bound in [&slice.start, &slice.stop, &slice.step] {
                    match bound {
                        Some(bound) => self.expression(bound, ", ")?,
                        None => self.write("none, "),
                    }
                }
                self.write(")");
            }
            Expr::UnaryOp(unary) => match unary.op {
                ast::UnaryOpKind::Not => self.expression(&unary.expr, "|falsity")?,
                ast::UnaryOpKind::Neg => self.expression(&unary.expr, "|negate")?,
            },
            Expr::BinOp(binary) => self.binary(binary)?,
            Expr::Compare(chain) => {
                self.expression(&chain.expr, "|compare(")?;
                for link in &chain.ops {
                    self.write(&format!("{}, ", comparison(link.op) as usize));
                    self.expression(&link.expr, ", ")?;
                }
                self.write(")");
            }
            Expr::IfExpr(choice) => self.choice(choice)?,
            Expr::Filter(filter) => {
                filter.expr.iter().try_for_each(|input| self.expression(input, ""))?;
                self.plugin("filter", filter.name, &filter.args)?;
            }
            Expr::Test(test) => {
                self.expression(&test.expr, "")?;
                self.plugin("test", test.name, &test.args)?;
            }
            Expr::Call(call) => self.call(call)?,
        }
        Ok(())
    }

    fn variable(&mut self, name: &str) {
        let name = if name == "loop" { LOOP } else { name };
        self.read_names.insert(name.to_owned());
        self.note_read(name);
        let is_hidden = self.visible_names.as_ref().is_some_and(|visible| {
            !visible.contains(name)
                && !matches!(name, "caller" | "varargs" | "kwargs" | "__caller")
                && functions::global(name).is_none()
        });
        self.write(&if is_hidden { format!("\"{name}\"|hidden") } else { name.to_owned() });
    }

    fn constant(&mut self, constant: &ast::Spanned<ast::Const>) -> Result<()> {
        let spelt =
            prepare::spelling(self.source, constant.span()).replace('\n', &self.syntax.newline_sequence);
        match literals::scalar(&constant.value, &spelt, self.keep_backslashes) {
            Some(Value::Str(text)) => {
                self.quote(&text);
                self.write(if self.template_strings && is_template(&text) { "|embedded" } else { "" });
            }
            Some(_) => self.write(&spelt),
            None if spelt.starts_with(['\'', '"']) => {
                return Err(Error::failed("syntax error in the template: a string has a bad escape")
                    .with_hint("double the backslash"));
            }
            None => {
                return Err(Error::failed(format!(
                    "syntax error in the template: {spelt} is not a valid integer"
                ))
                .with_hint("put it in quotes"));
            }
        }
        Ok(())
    }

    fn sequence<'e>(&mut self, mut items: impl Iterator<Item = &'e Expr<'e>>, hook: &str) -> Result<()> {
        self.write("[");
        items.try_for_each(|item| self.expression(item, ", "))?;
        self.out.extend(["]", hook]);
        Ok(())
    }

    fn binary(&mut self, binary: &ast::BinOp<'_>) -> Result<()> {
        let operator = |operator: Operator| format!("|operator({}, ", operator as usize);
        let compare = |comparison: Comparison| format!("|compare({}, ", comparison as usize);
        let hook = match binary.op {
            BinOpKind::ScAnd | BinOpKind::ScOr => return self.logic(binary),
            BinOpKind::Add => operator(Operator::Add),
            BinOpKind::Sub => operator(Operator::Subtract),
            BinOpKind::Mul => operator(Operator::Multiply),
            BinOpKind::Div => operator(Operator::Divide),
            BinOpKind::FloorDiv => operator(Operator::FloorDivide),
            BinOpKind::Rem => operator(Operator::Remainder),
            BinOpKind::Pow => operator(Operator::Power),
            BinOpKind::Concat => operator(Operator::Concatenate),
            BinOpKind::Eq => compare(Comparison::Equal),
            BinOpKind::Ne => compare(Comparison::NotEqual),
            BinOpKind::Lt => compare(Comparison::Less),
            BinOpKind::Lte => compare(Comparison::LessOrEqual),
            BinOpKind::Gt => compare(Comparison::Greater),
            BinOpKind::Gte => compare(Comparison::GreaterOrEqual),
            BinOpKind::In => compare(Comparison::In),
        };
        self.expression(&binary.left, &hook)?;
        self.expression(&binary.right, ")")
    }

    /// A run of `and`, or of `or`, goes in one pair of brackets.
    fn logic(&mut self, last: &ast::BinOp<'_>) -> Result<()> {
        let mut operands = vec![&last.right];
        let mut first = &last.left;
        while let Expr::BinOp(inner) = first
            && std::mem::discriminant(&inner.op) == std::mem::discriminant(&last.op)
        {
            operands.push(&inner.right);
            first = &inner.left;
        }
        self.write("(");
        self.expression(first, "")?;
        for operand in operands.into_iter().rev() {
            self.write(if matches!(last.op, BinOpKind::ScAnd) { "|defined and " } else { "|defined or " });
            self.expression(operand, "")?;
        }
        self.write(")");
        Ok(())
    }

    fn choice(&mut self, mut choice: &ast::IfExpr<'_>) -> Result<()> {
        self.write("(");
        loop {
            self.expression(&choice.true_expr, " if ")?;
            self.expression(&choice.test_expr, "|truth else ")?;
            match &choice.false_expr {
                Some(Expr::IfExpr(next)) => choice = next,
                Some(last) => return self.expression(last, ")"),
                None => break,
            }
        }
        self.write("none|blank)");
        Ok(())
    }

    fn plugin(&mut self, hook: &str, name: &str, arguments: &[CallArg<'_>]) -> Result<()> {
        self.write(&format!("|{hook}(\"{}\", ", name.split_whitespace().collect::<String>()));
        self.arguments(arguments, None)
    }

    pub(super) fn call(&mut self, call: &ast::Call<'_>) -> Result<()> {
        // These two are part of minijinja's own handling of blocks.
        match call.identify_call() {
            ast::CallType::Function("super") | ast::CallType::Block(_) if !call.args.is_empty() => {
                Err(Error::failed("a block takes no arguments"))
            }
            ast::CallType::Function("super") => {
                self.write("super()|captured|returned");
                Ok(())
            }
            ast::CallType::Block(name) => self.call_block(name),
            kind => {
                self.expression(&call.expr, "|call(")?;
                self.template_strings |= matches!(kind, ast::CallType::Function("lookup" | "query" | "q"));
                self.arguments(&call.args, None)
            }
        }
    }

    /// Writes the arguments' names as one string (empty for positional, `*` and `**` for splats),
    /// then their values and the closing bracket.
    pub(super) fn arguments(&mut self, given: &[CallArg<'_>], extra: Option<&CallArg<'_>>) -> Result<()> {
        let arguments: Vec<_> = given.iter().map(name_and_value).chain(extra.map(name_and_value)).collect();
        self.quote(&arguments.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(","));
        for (name, value) in arguments {
            self.template_strings &= name.is_empty() || self.mode == super::Mode::Condition;
            self.write(", ");
            self.expression(value, "")?;
        }
        self.write(")");
        Ok(())
    }
}

/// minijinja takes the `not` of `a ~ not` for a variable, but once that is lowered, for the operator.
pub(super) fn usable_name(name: &str) -> Result<&str> {
    match name {
        "not" => {
            Err(Error::failed("syntax error in the template: 'not' stands where a value or a name must"))
        }
        _ => Ok(name),
    }
}

fn name_and_value<'e>(argument: &'e CallArg<'e>) -> (&'e str, &'e Expr<'e>) {
    match argument {
        CallArg::Pos(value) => ("", value),
        CallArg::Kwarg(name, value) => (name, value),
        CallArg::PosSplat(value) => ("*", value),
        CallArg::KwargSplat(value) => ("**", value),
    }
}

fn comparison(kind: CompareOpKind) -> Comparison {
    match kind {
        CompareOpKind::Eq => Comparison::Equal,
        CompareOpKind::Ne => Comparison::NotEqual,
        CompareOpKind::Lt => Comparison::Less,
        CompareOpKind::Lte => Comparison::LessOrEqual,
        CompareOpKind::Gt => Comparison::Greater,
        CompareOpKind::Gte => Comparison::GreaterOrEqual,
        CompareOpKind::In => Comparison::In,
        CompareOpKind::NotIn => Comparison::NotIn,
    }
}

/// How messages spell a chain of names and subscripts. Empty for any other expression.
pub fn path_of(mut expression: &Expr<'_>) -> String {
    let mut path = String::new();
    for _ in 0..MAX_PATH_STEPS {
        let (holder, step) = match expression {
            Expr::Var(variable) => return format!("{}{path}", variable.id),
            Expr::GetAttr(access) => (&access.expr, format!(".{}", access.name)),
            Expr::GetItem(access) => match &access.subscript_expr {
                Expr::Const(key) if key.value.as_str().is_some() => (&access.expr, format!(".{}", key.value)),
                Expr::Const(key) => (&access.expr, format!("[{}]", key.value)),
                Expr::Var(key) => (&access.expr, format!("[{}]", key.id)),
                _ => (&access.expr, "[...]".to_owned()),
            },
            _ => break,
        };
        path.insert_str(0, &step);
        expression = holder;
    }
    String::new()
}
