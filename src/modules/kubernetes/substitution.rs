//! `${VARIABLE}` as the `postBuild` of a Flux Kustomization replaces it. What Flux would do with more
//! knowledge than the repository gives is refused.

use std::collections::BTreeMap;

use super::definitions::to_json;
use crate::error::{Error, Result};
use crate::kube::{Json, items, text};
use crate::yaml;

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";

pub struct Substitution {
    variables: BTreeMap<String, String>,
    /// Whether Flux may have more: from `substituteFrom`, or from a parent's patch of a Kustomization with none.
    is_partial: bool,
    /// The `substitute` entries that need variables themselves, which a parent would replace.
    unresolved: Vec<String>,
}

impl Substitution {
    /// `given` stands in for the variables that only the cluster has.
    pub fn new(kustomization: Option<&Json>, given: &BTreeMap<String, String>) -> Self {
        let post_build = kustomization.map_or(&Json::Null, |it| &it["spec"]["postBuild"]);
        let inline = post_build["substitute"].as_object().cloned().unwrap_or_default();
        let parent = Self { variables: given.clone(), is_partial: true, unresolved: Vec::new() };
        let (mut variables, mut unresolved) = (given.clone(), Vec::new());
        for (name, value) in &inline {
            match parent.expand(&value.as_str().map_or(value.to_string(), str::to_owned)) {
                Ok(value) => drop(variables.insert(name.clone(), value)),
                Err(_) => unresolved.push(name.clone()),
            }
        }
        let is_partial = inline.is_empty() || !items(post_build, "/substituteFrom").is_empty();
        Self { variables, is_partial, unresolved }
    }

    /// Replaces the variables in `part`, which comes from `object`.
    pub fn apply(&self, object: &Json, part: &Json) -> Result<Json> {
        let is_exempt =
            ["labels", "annotations"].iter().any(|it| object["metadata"][it][OPT_OUT] == "disabled");
        if is_exempt { Ok(part.clone()) } else { self.value(part) }
    }

    fn value(&self, value: &Json) -> Result<Json> {
        match value {
            Json::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Json::Object(fields) => {
                fields.iter().map(|(key, it)| Ok((self.expand(key)?, self.value(it)?))).collect()
            }
            Json::String(before) => match self.expand(before)? {
                after if after != *before && is_written_bare(before) => read_bare(&after).ok_or_else(|| {
                    Error::failed(format!("'{before}' is not valid YAML once it is substituted"))
                }),
                after => Ok(after.into()),
            },
            other => Ok(other.clone()),
        }
    }

    fn expand(&self, mut text: &str) -> Result<String> {
        // With no variable at all, Flux does not touch the text.
        let is_idle = self.variables.is_empty() && self.unresolved.is_empty();
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once('$') {
            expanded += before;
            text = match after.chars().next() {
                Some('$') if !is_idle => {
                    expanded.push('$');
                    &after[1..]
                }
                Some('{') => {
                    let end = closing_brace(after).ok_or_else(|| Error::failed("a ${ is never closed"))?;
                    expanded += &self.evaluate(&after[1..end])?;
                    &after[end + 1..]
                }
                _ => {
                    expanded.push('$');
                    after
                }
            };
        }
        Ok(expanded + text)
    }

    fn evaluate(&self, expression: &str) -> Result<String> {
        let end = expression.find(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let (name, operation) = expression.split_at(end.unwrap_or(expression.len()));
        let default = [":=", ":-", "="].iter().find_map(|operator| operation.strip_prefix(operator));
        if name.is_empty() || default.is_none() && !operation.is_empty() {
            return Err(Error::failed(format!("only Flux can work out ${{{expression}}}")));
        }
        let is_unresolved = self.unresolved.iter().any(|it| it == name);
        match (self.variables.get(name).filter(|_| !is_unresolved), default) {
            (Some(value), _) if !value.is_empty() || default.is_none() => Ok(value.replace('\n', "")),
            (value, Some(default)) if value.is_some() || !self.is_partial && !is_unresolved => {
                self.expand(default)
            }
            _ => Err(Error::failed(format!("the value of ${{{name}}} is not known before Flux runs"))),
        }
    }
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.bytes().enumerate().position(|(at, byte)| {
        depth += i32::from(byte == b'{' && (at == 0 || text[..at].ends_with('$'))) - i32::from(byte == b'}');
        depth == 0
    })
}

/// Flux writes the object as YAML, with quotes only where they are needed, and reads it again after the
/// replacement. So `"${PORT}"` becomes a number.
fn is_written_bare(text: &str) -> bool {
    !text.starts_with(|first| "#,[]{}&*!|>'\"%@` ".contains(first))
        && !["- ", "? ", "---", "..."].iter().any(|start| text.starts_with(start))
        && !text.ends_with([':', ' '])
        && ![": ", " #", "\n", "\t"].iter().any(|part| text.contains(part))
}

fn read_bare(scalar: &str) -> Option<Json> {
    let document = to_json(&yaml::data(&format!("value: {scalar}"), "a substitution").ok()?).ok()?;
    // Go's YAML has no numbers in base 60, but more ways to write a boolean.
    Some(match (scalar, &document["value"]) {
        (_, Json::Number(_)) if scalar.contains(':') => scalar.into(),
        ("y" | "Y" | "n" | "N", _) => text(&document, "/value").eq_ignore_ascii_case("y").into(),
        (_, value) => value.clone(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn substitute(post_build: &Json, text: &str) -> Option<Json> {
        let kustomization = json!({"spec": {"postBuild": post_build}});
        Substitution::new(Some(&kustomization), &BTreeMap::new()).apply(&Json::Null, &text.into()).ok()
    }

    #[test]
    fn variables_are_replaced_as_flux_replaces_them() {
        let variables =
            json!({"N": "3", "HOST": "a.\nlan", "EMPTY": "", "Q": "\"", "TIME": "1:30", "UP": "${X}"});
        let inline = json!({"substitute": variables});
        for (text, expected) in [
            ("${N}", Some(json!(3))),
            ("${Q}${N}${Q}", Some(json!("3"))),
            ("${TIME}", Some(json!("1:30"))),
            ("${EMPTY}", Some(Json::Null)),
            ("https://${HOST}:${N}", Some(json!("https://a.lan:3"))),
            ("*.${HOST}", Some(json!("*.a.lan"))),
            ("a: ${N}\n", Some(json!("a: 3\n"))),
            ("${OTHER:=true}", Some(json!(true))),
            ("${EMPTY:-x${OTHER=${N}}}", Some(json!("x3"))),
            ("$${N} $N $$", Some(json!("${N} $N $"))),
            ("${OTHER}", None),
            ("${UP:=x}", None),
            ("${HOST^^}", None),
            ("${N", None),
            ("${Q}x", None),
        ] {
            assert_eq!(substitute(&inline, text), expected, "{text}");
        }
    }

    #[test]
    fn a_default_does_not_stand_in_for_what_the_cluster_may_know() {
        let both = json!({"substitute": {"N": "3"}, "substituteFrom": [{"kind": "Secret", "name": "more"}]});
        assert_eq!(substitute(&both, "${N:=1}"), Some(json!(3)));
        assert_eq!(substitute(&both, "${OTHER:=1}"), None);
        assert_eq!(substitute(&Json::Null, "${OTHER:=1}"), None);
        assert_eq!(substitute(&Json::Null, "$${OTHER}"), None);
        assert_eq!(substitute(&Json::Null, "a$$b"), Some(json!("a$$b")));
    }
}
