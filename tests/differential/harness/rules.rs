//! Which of Ansible's result fields rplay must repeat: by default all of them, and it may add others.
//!
//! Comments in `tasks.yml` make exceptions, for one task or, above the first, for all. Each names
//! fields by the end of their dotted path, in which lists do not count, and may give a reason in brackets.
//!
//! ```text
//! # varies: stat.inode    must be there, with the same type
//! # unordered: files      a list in any order
//! # ignore: src           need not be there
//! # only: rc json.id      the rest is ignored, apart from changed, failed and skipped
//! # exact: msg            the message of a failed or skipped task, whose wording is otherwise rplay's own
//! ```

use serde_json::{Value, json};

/// Ansible's own bookkeeping, and what the engine derives from other fields.
const BOOKKEEPING: [&str; 7] =
    ["invocation", "diff", "exception", "warnings", "deprecations", "stdout_lines", "stderr_lines"];
const STATUS: [&str; 3] = ["changed", "failed", "skipped"];

pub struct Rules(Vec<(String, String)>);

impl Rules {
    pub fn parse(text: &str) -> Self {
        let mut rules = Vec::new();
        for (kind, fields) in text.lines().filter_map(|line| line.trim().strip_prefix("# ")?.split_once(": "))
        {
            if ["varies", "unordered", "ignore", "only", "exact"].contains(&kind) {
                let fields = fields.split('(').next().unwrap().split_whitespace();
                rules.extend(fields.map(|field| (kind.to_owned(), format!(".{field}"))));
            }
        }
        Self(rules)
    }

    fn says(&self, kind: &str, path: &str) -> bool {
        self.0.iter().any(|rule| rule.0 == kind && path.ends_with(&rule.1))
    }

    /// What counts of a result. Reducing it again changes nothing.
    pub fn reduce(&self, result: &Value) -> Value {
        let everything = !self.0.iter().any(|(kind, _)| kind == "only");
        self.reduce_at("", result, everything).unwrap_or(json!({}))
    }

    fn reduce_at(&self, path: &str, value: &Value, chosen: bool) -> Option<Value> {
        let chosen = chosen || self.says("only", path);
        if self.says("varies", path) {
            return chosen.then(|| type_of(value));
        }
        match value {
            Value::Object(fields) => {
                let is_result = matches!(path, "" | ".results");
                let went_wrong = is_result && (value["failed"] == true || value["skipped"] == true);
                let mut kept = serde_json::Map::new();
                for (name, field) in fields {
                    let path = format!("{path}.{name}");
                    let reduced = match name.as_str() {
                        _ if self.says("ignore", &path) => None,
                        name if is_result && BOOKKEEPING.contains(&name) => None,
                        name if is_result && STATUS.contains(&name) => Some(field.clone()),
                        "msg" if went_wrong && !self.says("exact", &path) => chosen.then(|| type_of(field)),
                        _ => self.reduce_at(&path, field, chosen),
                    };
                    kept.extend(reduced.map(|field| (name.clone(), field)));
                }
                kept.sort_keys();
                (chosen || !kept.is_empty()).then_some(kept.into())
            }
            Value::Array(items) => {
                let mut kept: Vec<_> =
                    items.iter().filter_map(|item| self.reduce_at(path, item, chosen)).collect();
                if self.says("unordered", path) {
                    kept.sort_by_key(|item| (item["path"].to_string(), item.to_string()));
                }
                (chosen || !kept.is_empty()).then_some(kept.into())
            }
            scalar => chosen.then(|| scalar.clone()),
        }
    }

    pub fn differences(&self, ansible: &Value, rplay: &Value) -> Vec<String> {
        let mut found = Vec::new();
        compare("", &self.reduce(ansible), Some(&self.reduce(rplay)), &mut found);
        if !found.is_empty() && rplay["failed"] == true {
            found.push(format!("rplay said {}", rplay["msg"]));
        }
        found
    }
}

fn type_of(value: &Value) -> Value {
    match value {
        Value::String(text) if ["<number>", "<list>", "<map>"].contains(&text.as_str()) => value.clone(),
        Value::String(_) => json!("<text>"),
        Value::Number(_) => json!("<number>"),
        Value::Array(_) => json!("<list>"),
        Value::Object(_) => json!("<map>"),
        Value::Null | Value::Bool(_) => value.clone(),
    }
}

fn compare(path: &str, ansible: &Value, rplay: Option<&Value>, found: &mut Vec<String>) {
    match (ansible, rplay) {
        (Value::Object(expected), Some(Value::Object(actual))) => {
            for (name, field) in expected {
                compare(&format!("{path}.{name}"), field, actual.get(name), found);
            }
            let added = STATUS
                .iter()
                .filter(|name| !expected.contains_key(**name) && actual.get(**name) == Some(&json!(true)));
            found.extend(added.map(|name| format!("{path}.{name} is true only for rplay")));
        }
        (Value::Array(expected), Some(Value::Array(actual))) if expected.len() == actual.len() => {
            for (index, (expected, actual)) in expected.iter().zip(actual).enumerate() {
                compare(&format!("{path}[{index}]"), expected, Some(actual), found);
            }
        }
        (_, Some(actual)) if actual == ansible => {}
        (_, Some(actual)) => found.push(format!("{path} is {ansible} for Ansible and {actual} for rplay")),
        (_, None) => found.push(format!("{path} is {ansible} for Ansible and missing for rplay")),
    }
}

#[test]
fn only_declared_exceptions_pass() {
    let rules = Rules::parse("# varies: stat.inode (each disk has its own)\n  # unordered: names");
    let ansible = json!({"changed": false, "stat": {"inode": 1, "size": 2}, "names": ["a", "b"]});
    let rplay = json!({"changed": false, "stat": {"inode": 9, "size": 2}, "names": ["b", "a"], "more": 1});
    assert!(rules.differences(&rules.reduce(&ansible), &rplay).is_empty());
    let wrong = json!({"changed": true, "skipped": true, "stat": {"inode": "9"}, "names": ["a"]});
    assert_eq!(rules.differences(&rules.reduce(&ansible), &wrong).len(), 5);
}
