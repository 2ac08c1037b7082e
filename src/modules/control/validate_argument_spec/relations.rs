//! The rules between the options that one option holds, such as `mutually_exclusive`.

use crate::value::{Map, Value};

/// A list of names, for which a lone name may stand.
pub fn words(names: Option<&Value>) -> Vec<String> {
    let names = names.filter(|names| !names.is_null());
    names
        .iter()
        .flat_map(|names| names.as_list().unwrap_or(std::slice::from_ref(names)))
        .map(Value::to_string)
        .collect()
}

fn rules<'a>(holder: &'a Value, kind: &str) -> &'a [Value] {
    holder.get(kind).and_then(Value::as_list).unwrap_or_default()
}

fn absent(names: &[String], supplied: &Map) -> Vec<String> {
    names.iter().filter(|name| !supplied.contains(name)).cloned().collect()
}

/// What was given together and must not be. Defaults do not count for this.
pub fn clashes(holder: &Value, supplied: &Map) -> Option<String> {
    let groups = rules(holder, "mutually_exclusive").iter().map(|group| words(Some(group)));
    let clashes: Vec<_> = groups
        .filter(|group| group.len() - absent(group, supplied).len() > 1)
        .map(|group| group.join("|"))
        .collect();
    (!clashes.is_empty()).then(|| format!("parameters are mutually exclusive: {}", clashes.join(", ")))
}

/// What is missing, given the rest and the defaults: the first fault of each kind of rule.
pub fn gaps(holder: &Value, supplied: &Map) -> impl Iterator<Item = String> {
    let groups = |kind| rules(holder, kind).iter().map(|group| words(Some(group)));
    let together = groups("required_together")
        .find(|group| (1..group.len()).contains(&absent(group, supplied).len()))
        .map(|group| format!("parameters are required together: {}", group.join(", ")));
    let one_of = groups("required_one_of")
        .find(|group| absent(group, supplied).len() == group.len())
        .map(|group| format!("one of the following is required: {}", group.join(", ")));
    let required_if = rules(holder, "required_if").iter().find_map(|rule| {
        let Some([name, value, needed, rest @ ..]) = rule.as_list() else {
            return Some("a rule of 'required_if' needs an option, a value and a list of options".to_owned());
        };
        let (needed, takes_any) = (words(Some(needed)), rest.first().is_some_and(Value::is_truthy));
        let missing = absent(&needed, supplied);
        let is_unmet = !missing.is_empty() && (!takes_any || missing.len() == needed.len());
        (is_unmet && supplied.entries().get(name) == Some(value)).then(|| {
            let amount = if takes_any { "any" } else { "all" };
            format!("{name} is {value} but {amount} of the following are missing: {}", missing.join(", "))
        })
    });
    let has_value = |name: &str| supplied.get(name).is_some_and(|value| !value.is_null());
    let required_by =
        holder.get("required_by").and_then(Value::as_map).into_iter().flatten().find_map(|(name, needed)| {
            let missing: Vec<_> = words(Some(needed)).into_iter().filter(|name| !has_value(name)).collect();
            (has_value(&name.to_string()) && !missing.is_empty())
                .then(|| format!("missing parameter(s) required by '{name}': {}", missing.join(", ")))
        });
    [together, one_of, required_if, required_by].into_iter().flatten()
}
