//! The syntax of `helm --set`, read here so that the values need not go in arguments.

use serde_json::json;

use crate::error::{Error, Result};
use crate::kube::Json;

/// Helm's own limits.
const LARGEST_INDEX: usize = 65_536;
const DEEPEST_KEY: usize = 30;

#[derive(Clone, Copy, PartialEq)]
pub enum AssignmentType {
    Raw,
    String,
    Json,
    File,
}

#[derive(Clone)]
enum Step {
    Key(String),
    Index(usize),
}

#[derive(Clone)]
pub(super) struct Assignment {
    path: Vec<Step>,
    pub value: Json,
}

impl Assignment {
    /// The values that, merged over `base`, make this assignment.
    pub fn overlay(&self, base: &Json) -> Json {
        overlay(&self.path, &self.value, base)
    }

    /// An assignment for each integer in this one.
    pub fn integers(&self) -> Vec<Self> {
        let items = self.value.as_array().into_iter().flatten().enumerate().map(|(index, item)| Self {
            path: self.path.iter().cloned().chain([Step::Index(index)]).collect(),
            value: item.clone(),
        });
        items.chain([self.clone()]).filter(|each| each.value.is_i64()).collect()
    }

    /// Whether no later assignment has undone it.
    pub fn holds_in(&self, values: &Json) -> bool {
        let found = self.path.iter().fold(values, |inner, step| match step {
            Step::Key(key) => &inner[key],
            Step::Index(index) => &inner[index],
        });
        *found == self.value
    }

    pub fn flag(&self) -> String {
        let escape = |it: char| ['\\', it].into_iter().skip(usize::from(!r"\.[=,".contains(it)));
        let steps = self.path.iter().map(|step| match step {
            Step::Key(key) => format!(".{}", String::from_iter(key.chars().flat_map(escape))),
            Step::Index(index) => format!("[{index}]"),
        });
        format!("--set={}={}", &String::from_iter(steps)[1..], self.value)
    }
}

fn overlay(path: &[Step], value: &Json, base: &Json) -> Json {
    match path {
        [] => value.clone(),
        [Step::Key(key), rest @ ..] => json!({key: overlay(rest, value, &base[key])}),
        // Lists do not merge, so the overlay carries the whole list.
        [Step::Index(index), rest @ ..] => {
            let mut list = base.as_array().cloned().unwrap_or_default();
            list.resize(list.len().max(index + 1), Json::Null);
            let item = overlay(rest, value, &list[*index]);
            super::values::merge(&mut list[*index], &item);
            list.into()
        }
    }
}

/// Errors do not quote the text, which may hold a secret.
pub(super) fn parse(
    mut text: &str,
    kind: AssignmentType,
    read_file: &dyn Fn(&str) -> Result<String>,
) -> Result<Vec<Assignment>> {
    let scalar = |word: String| match kind {
        AssignmentType::File => read_file(&word).map(Json::from),
        AssignmentType::Raw => Ok(infer(word)),
        AssignmentType::String | AssignmentType::Json => Ok(word.into()),
    };
    let mut assignments = Vec::new();
    while !text.is_empty() {
        let path = take_path(&mut text).ok_or_else(|| Error::failed("it is not of the form KEY=VALUE"))?;
        let value = if kind == AssignmentType::Json {
            take_json(&mut text).ok_or_else(|| Error::failed("its value is not JSON"))?
        } else if let Some(rest) = text.strip_prefix('{') {
            text = rest;
            let words = take_list(&mut text).ok_or_else(|| Error::failed("its list has no closing brace"))?;
            words.into_iter().map(scalar).collect::<Result<Json>>()?
        } else {
            scalar(take_until(&mut text, &[',']).0)?
        };
        assignments.push(Assignment { path, value });
    }
    Ok(assignments)
}

fn take_path(text: &mut &str) -> Option<Vec<Step>> {
    let mut path = Vec::new();
    while path.len() < DEEPEST_KEY {
        let (key, mut stop) = take_until(text, &['.', '[', '=', ',']);
        path.push(Step::Key(Some(key).filter(|key| !key.is_empty())?));
        while stop == Some('[') {
            let index = take_until(text, &[']']).0.parse().ok().filter(|index| *index <= LARGEST_INDEX)?;
            path.push(Step::Index(index));
            stop = Some(take_until(text, &['.', '[', '='])).filter(|(between, _)| between.is_empty())?.1;
        }
        match stop? {
            '=' => return Some(path),
            '.' => {}
            _ => return None,
        }
    }
    None
}

fn take_list(text: &mut &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    loop {
        let (word, stop) = take_until(text, &[',', '}']);
        words.push(word);
        if stop? == '}' {
            *text = text.strip_prefix(',').unwrap_or(text);
            return Some(words);
        }
    }
}

fn take_json(text: &mut &str) -> Option<Json> {
    // A bare number or word would run into the comma after it.
    let bare = !text.trim_start().starts_with(['{', '[', '"']);
    let end = if bare { text.find(',').unwrap_or(text.len()) } else { text.len() };
    let mut stream = serde_json::Deserializer::from_str(&text[..end]).into_iter();
    let value = stream.next().unwrap_or(Ok(Json::Null)).ok()?;
    let rest = text[stream.byte_offset()..].trim_start();
    *text = if rest.is_empty() { rest } else { rest.strip_prefix(',')? };
    Some(value)
}

/// The text up to the first stop that has no backslash before it, and that stop.
fn take_until(text: &mut &str, stops: &[char]) -> (String, Option<char>) {
    let mut word = String::new();
    let mut characters = text.chars();
    let stop = loop {
        match characters.next() {
            Some('\\') => word.extend(characters.next()),
            Some(character) if !stops.contains(&character) => word.push(character),
            stop => break stop,
        }
    };
    *text = characters.as_str();
    (word, stop)
}

fn infer(word: String) -> Json {
    match word.to_ascii_lowercase().as_str() {
        "true" => true.into(),
        "false" => false.into(),
        "null" => Json::Null,
        digits if digits == "0" || !digits.starts_with('0') => {
            digits.parse::<i64>().map_or(word.into(), Json::from)
        }
        _ => word.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::super::Values;
    use super::*;

    #[test]
    fn refuses_malformed_assignments_without_quoting_them() {
        for (text, kind) in [
            ("hunter2", AssignmentType::Raw),
            ("a=1,hunter2", AssignmentType::Raw),
            ("a..b=hunter2", AssignmentType::Raw),
            ("a[x]=hunter2", AssignmentType::Raw),
            ("a[99999999]=hunter2", AssignmentType::Raw),
            ("a={hunter2", AssignmentType::String),
            ("a=hunter2", AssignmentType::Json),
            ("a=[1]hunter2", AssignmentType::Json),
        ] {
            let error =
                Values::default().assign(text, kind, &|_| Ok(String::new()), &|_| false).expect_err(text);
            assert!(!error.message().contains("hunter2"), "{error}");
        }
    }
}
