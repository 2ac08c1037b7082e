//! A release's values: files that Helm reads itself, and the rest, which it gets on stdin.

use serde_json::json;

use super::assignment::{self, Assignment, AssignmentType};
use crate::error::{Error, Result};
use crate::kube::{Json, json_as_yaml};

/// Later additions win.
#[derive(Clone)]
pub struct Values {
    /// Paths and URLs. Helm reads YAML by slightly different rules than ours, so it gets the files themselves.
    files: Vec<String>,
    piped: Json,
    /// Everything merged, by our reading. It is unknown once a file is a URL.
    merged: Option<Json>,
    /// Helm reads every number on stdin as a float, so these are repeated as arguments.
    integers: Vec<Assignment>,
}

impl Default for Values {
    fn default() -> Self {
        Self { files: Vec::new(), piped: json!({}), merged: Some(json!({})), integers: Vec::new() }
    }
}

impl Values {
    /// `content` is `None` for a URL.
    pub fn add_file(&mut self, location: String, content: Option<Json>) -> Result<()> {
        match (content, self.piped == json!({})) {
            (Some(content), true) => self.merged.iter_mut().for_each(|merged| merge(merged, &content)),
            (None, true) => self.merged = None,
            // Helm reads stdin last, so what follows piped values must be piped too.
            (Some(content), false) => {
                self.add(&content);
                return Ok(());
            }
            (None, false) => return Err(Error::failed("a URL cannot follow an encrypted values file")),
        }
        self.files.push(location);
        Ok(())
    }

    pub fn add(&mut self, values: &Json) {
        self.merged.iter_mut().chain([&mut self.piped]).for_each(|target| merge(target, values));
    }

    /// Adds `a.b=1,c[0]=x`, as `--set` and its relatives would. Returns whether an integer in it has to
    /// become a float, because its digits are secret.
    pub fn assign(
        &mut self,
        text: &str,
        kind: AssignmentType,
        read_file: &dyn Fn(&str) -> Result<String>,
        is_secret: &dyn Fn(&str) -> bool,
    ) -> Result<bool> {
        let mut has_secret_integer = false;
        for assignment in assignment::parse(text, kind, read_file)? {
            let base = self.merged.as_ref().unwrap_or(&self.piped);
            self.add(&assignment.overlay(base));
            for integer in assignment.integers().into_iter().filter(|_| kind == AssignmentType::Raw) {
                match is_secret(&integer.value.to_string()) {
                    true => has_secret_integer = true,
                    false => self.integers.push(integer),
                }
            }
        }
        Ok(has_secret_integer)
    }

    /// Puts `earlier` values beneath these.
    pub(super) fn lay_over(&mut self, mut earlier: Json) {
        merge(&mut earlier, self.merged.as_ref().unwrap_or(&self.piped));
        self.piped = earlier;
    }

    pub fn flags(&self) -> Vec<String> {
        // Helm splits this flag's value as a CSV record.
        let quote = |file: &String| match file.contains([',', '"']) {
            true => format!("\"{}\"", file.replace('"', "\"\"")),
            false => file.clone(),
        };
        let files = self.files.iter().map(quote).chain(["-".to_owned()]);
        let integers = self.integers.iter().filter(|it| it.holds_in(&self.piped)).map(Assignment::flag);
        files.map(|file| format!("--values={file}")).chain(integers).collect()
    }

    pub fn input(&self) -> String {
        json_as_yaml(&self.piped)
    }

    pub(super) fn merged(&self) -> Option<&Json> {
        self.merged.as_ref()
    }
}

/// Maps merge, and everything else is replaced.
pub fn merge(target: &mut Json, overlay: &Json) {
    match (target, overlay) {
        (Json::Object(target), Json::Object(overlay)) => {
            for (key, value) in overlay {
                merge(target.entry(key).or_insert(Json::Null), value);
            }
        }
        (target, _) => *target = overlay.clone(),
    }
}

/// Helm holds every number as a float, so `1.0` comes back as `1`.
pub(super) fn same(left: &Json, right: &Json) -> bool {
    match (left, right) {
        (Json::Number(left), Json::Number(right)) => left.as_f64() == right.as_f64(),
        (Json::Array(left), Json::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (Json::Object(left), Json::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| same(left, right)))
        }
        _ => left == right,
    }
}
