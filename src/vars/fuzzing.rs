//! The fuzz target for `key=value` arguments.

use super::parse_key_values;

/// A command without options or continued lines keeps its text, and any text survives as a quoted value.
pub fn key_values(text: &str) {
    let as_arguments = parse_key_values(&text.into(), false);
    let as_command = parse_key_values(&text.into(), true);
    assert_eq!(as_arguments.is_ok(), as_command.is_ok());
    if let Ok((options, Some(command))) = as_command
        && options.is_empty()
        && !text.contains("\\\n")
    {
        assert_eq!(command.as_str(), text.trim_start_matches(' '));
    }
    // As in Ansible, a value that ends in a backslash keeps its quotes.
    let text = &*format!("{text}.");
    let escaped = text.replace('\\', "\\x5c").replace('"', "\\\"").replace('{', "\\x7b");
    let (pairs, rest) = parse_key_values(&format!("a=\"{escaped}\" b=1").as_str().into(), false)
        .expect("the quotes are balanced");
    assert_eq!((pairs.get("a").and_then(|value| value.as_str()), pairs.len()), (Some(text), 2));
    assert!(rest.is_none());
}
