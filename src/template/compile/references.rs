//! Recognises the commonest templates, such as `{{ root }}/{{ item.name }}.conf`.

use minijinja::machinery::ast::{Expr, Stmt};

use super::expressions::path_of;
use super::{Mode, Writer, literals, prepare};
use crate::template::is_template;
use crate::template::term::Term;
use crate::value::Text;

pub enum Piece {
    Text(Text),
    Reference { variable: String, steps: Vec<Step> },
}

/// `path` spells what comes before the step, for messages.
pub enum Step {
    Attribute { name: Text, path: Text },
    Item { key: Term, path: Text },
}

impl Writer<'_> {
    pub(super) fn pieces(&self, statements: &[Stmt<'_>]) -> Option<Vec<Piece>> {
        let piece = |statement: &Stmt<'_>| match statement {
            Stmt::EmitRaw(raw) => Some(Piece::Text(self.raw_text(raw.span()).into())),
            Stmt::EmitExpr(emit) => self.reference(&emit.expr),
            _ => None,
        };
        statements.iter().map(piece).collect()
    }

    fn reference(&self, mut expression: &Expr<'_>) -> Option<Piece> {
        let mut steps = Vec::new();
        loop {
            expression = match expression {
                Expr::Var(variable) => {
                    steps.reverse();
                    return Some(Piece::Reference { variable: variable.id.to_owned(), steps });
                }
                Expr::GetAttr(access) => {
                    steps.push(Step::Attribute {
                        name: access.name.into(),
                        path: path_of(&access.expr).into(),
                    });
                    &access.expr
                }
                Expr::GetItem(access) => {
                    let Expr::Const(key) = &access.subscript_expr else { return None };
                    let spelt = Some(prepare::spelling(self.source, key.span()))
                        .filter(|spelt| !is_template(spelt))?;
                    let key = literals::scalar(&key.value, spelt, self.mode != Mode::Condition)?;
                    steps.push(Step::Item { key: Term::data(&key), path: path_of(&access.expr).into() });
                    &access.expr
                }
                _ => return None,
            };
        }
    }
}
