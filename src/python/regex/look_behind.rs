//! Python refuses a look-behind of varying width, which fancy-regex would run.

use fancy_regex::{Expr, LookAround};

pub fn varies_in_width(translated: &str) -> bool {
    let varies = |part: &Expr| matches!(part, Expr::LookAround(inner, LookAround::LookBehind | LookAround::LookBehindNeg) if width(inner).is_none());
    Expr::parse_tree(translated).is_ok_and(|tree| tree.expr.has_descendant_or_self(varies))
}

/// In characters, if it is always the same.
fn width(part: &Expr) -> Option<usize> {
    match part {
        Expr::Any { .. } | Expr::Delegate { .. } => Some(1),
        Expr::Literal { val, .. } => Some(val.chars().count()),
        Expr::LookAround(..) => Some(0),
        Expr::Repeat { child, lo, hi, .. } => {
            width(child).filter(|width| lo == hi || *width == 0)?.checked_mul(*lo)
        }
        Expr::Alt(choices) => {
            choices.iter().map(width).reduce(|left, right| left.filter(|_| left == right))?
        }
        _ => part.children_iter().try_fold(0_usize, |sum, child| sum.checked_add(width(child)?)),
    }
}
