//! Renders the templates of the folder `init`, which hold what `rplay init` knows of the site's files.

use std::sync::Arc;

use fancy_regex::{NoExpand, Regex};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, ErrorKind, UndefinedBehavior, Value, context};

use super::layout::Layout;
use super::{README, Shipped, Texts};
use crate::error::{Context, Result};
use crate::talos::config::prefix;
use crate::yaml;

type Answer<T> = std::result::Result<T, minijinja::Error>;

pub fn readme(shipped: &Shipped, layout: Option<&Layout>) -> Result<String> {
    render(
        &environment()?,
        shipped,
        "site-readme.md.j2",
        layout.map_or_else(|| context! {}, Layout::variables),
    )
}

/// The files that the answers have a say in. A template that gives no text leaves its file as it is shipped.
pub fn tailor(shipped: &Shipped, example: &Texts, layout: &Layout) -> Result<Texts> {
    let mut environment = environment()?;
    let mut texts = Texts::from([(README.to_owned(), readme(shipped, Some(layout))?)]);
    for path in
        shipped.init.iter().filter_map(|file| file.path.strip_prefix("init/tailoring/")?.strip_suffix(".j2"))
    {
        environment.add_global("shipped", example.get(path).cloned());
        let text = render(&environment, shipped, &format!("tailoring/{path}.j2"), layout.variables())?;
        texts.extend((!text.is_empty()).then(|| (path.to_owned(), text)));
    }
    Ok(texts)
}

/// What the user must know or do after an update from `before`, which writes the files `changed`.
pub fn advice(
    shipped: &Shipped,
    before: Texts,
    changed: Vec<String>,
    read: impl Fn(&str) -> String + Send + Sync + 'static,
) -> Result<String> {
    let (mut environment, before) = (environment()?, Arc::new(before));
    environment.add_function("read", move |path: String| read(&path));
    environment.add_function("before", move |path: String| before.get(&path).cloned().unwrap_or_default());
    render(
        &environment,
        shipped,
        "advice.txt.j2",
        context! { changed => changed.into_iter().collect::<Value>() },
    )
}

fn render(environment: &Environment, shipped: &Shipped, name: &str, variables: Value) -> Result<String> {
    let source = String::from_utf8_lossy(shipped.init_file(name));
    environment.render_str(&source, variables).with_context(|| format!("cannot render init/{name}"))
}

fn environment() -> Result<Environment<'static>> {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build();
    environment.set_syntax(syntax.context("cannot set up templates")?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("swap", swap);
    environment.add_filter("find", find);
    environment.add_filter("yaml", scalar);
    environment.add_filter("network", |text: String| prefix(&text).map_or(text, |it| it.trunc().to_string()));
    environment.add_test("overlapping", |one: String, other: String| {
        prefix(&one)
            .zip(prefix(&other))
            .is_some_and(|(one, other)| one.contains(&other) || other.contains(&one))
    });
    Ok(environment)
}

fn fault(cause: impl ToString) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::InvalidOperation, cause.to_string())
}

fn regex(pattern: &str) -> Answer<Regex> {
    Regex::new(&format!("(?m){pattern}")).map_err(fault)
}

/// Fails without a match, so that an edit of the example cannot quietly drop an answer.
fn swap(text: String, pattern: String, replacement: String) -> Answer<String> {
    let regex = regex(&pattern)?;
    if !regex.is_match(text.as_str()).map_err(fault)? {
        return Err(fault(format!("nothing matches {pattern:?}")));
    }
    Ok(regex.replace_all(text.as_str(), NoExpand(&replacement)).into_owned())
}

/// The first group of each match.
fn find(text: String, pattern: String) -> Answer<Value> {
    let regex = regex(&pattern)?;
    Ok(regex
        .captures_iter(text.as_str())
        .flatten()
        .filter_map(|found| Some(found.get(1)?.as_str().to_owned()))
        .collect())
}

/// Text that stays text for Ansible and for Talos, in a flow list too.
fn scalar(text: String) -> String {
    let is_plain = text
        .starts_with(|first: char| first.is_ascii_alphabetic() || first == '/' || first == '~')
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "._~:/@-".contains(letter))
        && !text.ends_with(':')
        && !yaml::is_typed(&text);
    if is_plain { text } else { serde_json::Value::from(text).to_string() }
}
