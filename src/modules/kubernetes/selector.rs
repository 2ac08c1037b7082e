//! Label selectors, matched against definitions that the API server has not seen.

use crate::error::{Error, Result};
use crate::kube::Json;

/// Whether `object` meets every requirement: `a=b`, `a!=b`, `a in (b, c)`, `a notin (b)`, `a` or `!a`.
pub fn matches(selectors: &[String], object: &Json) -> Result<bool> {
    let mut depth = 0;
    let at_separator = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    let mut all = true;
    for requirement in selectors.join(",").split(at_separator) {
        all &= meets(requirement.trim(), &object["metadata"]["labels"])
            .ok_or_else(|| Error::failed(format!("'{requirement}' is not a label selector")))?;
    }
    Ok(all)
}

fn meets(requirement: &str, labels: &Json) -> Option<bool> {
    let is_word = |character: char| character.is_ascii_alphanumeric() || "-_./".contains(character);
    if let Some(key) = requirement.strip_prefix('!').map(str::trim) {
        return (!key.is_empty() && key.chars().all(is_word)).then(|| labels.get(key).is_none());
    }
    let (key, rest) = requirement.split_at(requirement.find(|it| !is_word(it)).unwrap_or(requirement.len()));
    let label = labels[Some(key).filter(|key| !key.is_empty())?].as_str();
    let rest = rest.trim();
    if rest.is_empty() {
        return Some(label.is_some());
    }
    let operator =
        ["!=", "==", "=", "notin", "in"].into_iter().find(|operator| rest.starts_with(operator))?;
    let operand = rest[operator.len()..].trim();
    let choices =
        if operator.ends_with("in") { operand.strip_prefix('(')?.strip_suffix(')')? } else { operand };
    let listed = choices.split(',').any(|choice| Some(choice.trim()) == label);
    Some(listed != matches!(operator, "!=" | "notin"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form_of_requirement() {
        let object = serde_json::json!({"metadata": {"labels": {"app": "web", "tier": "front"}}});
        for (selector, expected) in [
            ("app=web", Some(true)),
            ("app == web, tier!=front", Some(false)),
            ("app in (db, web),tier notin (back)", Some(true)),
            ("colour!=red,!colour,app", Some(true)),
            ("colour in (red)", Some(false)),
            ("app ~ web", None),
            ("app in web", None),
            ("", None),
        ] {
            assert_eq!(matches(&[selector.to_owned()], &object).ok(), expected, "{selector}");
        }
    }
}
