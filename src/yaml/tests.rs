use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::value::map;

fn trusted(text: &str) -> Result<Document> {
    parse(text, &Source::new("test.yml", text), Trust::Trusted)
}

const PIECES: [&str; 48] = [
    "",
    " ",
    "\n",
    "\t",
    "\r",
    "a",
    "word",
    "é",
    "😀",
    "\u{85}",
    "\u{2028}",
    "\u{feff}",
    "\0",
    "yes",
    "No",
    "~",
    "null",
    "0",
    "1",
    "08",
    "0x",
    "_",
    ".",
    "e+3",
    ":",
    ": ",
    "30",
    "-",
    "- ",
    "---",
    "...",
    "#",
    " #",
    "'",
    "\"",
    "\\",
    "{{ x }}",
    "[",
    ",",
    "*",
    "&",
    "!",
    "|",
    "%",
    "<<",
    "=",
    "2024-01-02",
    ".inf",
];

fn random_text(random: &mut StdRng) -> String {
    (0..random.random_range(0..5)).map(|_| PIECES[random.random_range(0..PIECES.len())]).collect()
}

fn random_value(random: &mut StdRng, depth: u32) -> Value {
    let size = random.random_range(0..4);
    match random.random_range(0..if depth == 0 { 8 } else { 12 }) {
        0 => Value::Null,
        1 => random.random::<bool>().into(),
        2 => (random.random::<i64>() >> random.random_range(0..64)).into(),
        3 => f64::from_bits(random.random()).into(),
        4 => Value::Date(["2024-02-29", "2024-02-29T01:02:03.000040-05:30"][size % 2].into()),
        5..8 => random_text(random).into(),
        8..10 => (0..size).map(|_| random_value(random, depth - 1)).collect(),
        _ => (0..size)
            .map(|_| (random_value(random, 0), random_value(random, depth - 1)))
            .collect::<Map>()
            .into(),
    }
}

#[test]
fn what_is_written_reads_back_the_same() {
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..3000 {
        let value = random_value(&mut random, 3);
        let style = Style {
            indent: random.random_range(2..6),
            width: random.random::<bool>().then_some(20),
            flow: [None, Some(true), Some(false)][random.random_range(0..3)],
            explicit_start: random.random(),
            ..Style::default()
        };
        let text = dump(&value, &style);
        assert_eq!(data(&text, "dump").unwrap().repr(), value.repr(), "{text}");
    }
}

#[test]
fn random_text_is_read_or_refused_with_a_position() {
    let mut random = StdRng::seed_from_u64(2);
    for _ in 0..5000 {
        let text: String = (0..4).map(|_| random_text(&mut random)).collect();
        assert!(trusted(&text).err().is_none_or(|error| error.position().is_some()), "{text:?}");
    }
}

#[test]
fn merged_keys_are_weaker_than_written_ones() {
    let document = trusted("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {z: 3, <<: [*a, *b], z: 4}").unwrap();
    assert_eq!(document.root.get("c").unwrap().to_value().repr(), "{'y': 1, 'z': 4, 'x': 1}");
    let warnings: Vec<_> = document.warnings.iter().map(Error::message).collect();
    assert_eq!(warnings, ["found duplicate mapping key 'z'"]);
}

#[test]
fn unsafe_reaches_into_collections_and_aliases() {
    let root = trusted("a: &a x\nb: !unsafe [{c: x}, *a]\nd: !vault x").unwrap().root.to_value();
    let text = root.get("a").unwrap().as_text().unwrap();
    assert_eq!(text.position().unwrap().to_string(), "test.yml:1:4");
    let items = root.get("b").unwrap().as_list().unwrap();
    assert!([items[0].get("c").unwrap(), &items[1]].iter().all(|item| !item.as_text().unwrap().is_trusted()));
    assert!(matches!(root.get("d"), Some(Value::Vault(_))));
}

#[test]
fn json_is_read_as_json() {
    assert_eq!(data("{\"a\":\t1e3}", "").unwrap(), map! { "a" => 1000.0 }.into());
    assert_eq!(data(r#"["\ud83d\ude00"]"#, "").unwrap(), vec!["😀"].into());
}

#[test]
fn errors_name_the_usual_cause() {
    for (text, line, hint) in [
        ("a:\n\tb: 1", 2, "not tabs"),
        ("a: 1\nb: {{ x }}", 2, "must be quoted"),
        ("a: {{ x }}/y\nb: 1", 1, "must be quoted"),
        ("a: b: c", 1, "colon followed by a space"),
        ("a: 'open\nb: 1\n", 1, "never closed"),
        ("a: \"C:\\dir\"", 1, "backslash"),
        ("a: 1\nb:2\nc: 3", 2, "space after the colon"),
        ("a:\u{a0}1\nb: 2", 2, "no-break space"),
        ("```yaml\na: 1\n```", 1, "Markdown fence"),
        ("// note\n{\"a\": 1}", 2, "starts with #"),
        ("a: *star", 1, "starts with *"),
        ("a: 2023-02-30", 1, "quote the value"),
        ("a: 1\n---\nb: 2", 3, "second document"),
        ("a: 1\n<<<<<<< HEAD\nb: 2", 2, "merge conflict"),
        ("a: 1\nb: \u{1b}", 2, "invisible"),
    ] {
        let error = trusted(text).unwrap_err();
        assert_eq!(error.position().unwrap().line, line, "{text}");
        assert!(error.hint().unwrap_or_default().contains(hint), "{text}: {error:?}");
    }
}

#[test]
fn errors_in_data_never_quote_it() {
    for text in ["a: *hunter2", "a: !hunter2 x", "a: hunter2: x", "a: !!int hunter2"] {
        let error = data(text, "secrets.yml").unwrap_err();
        assert!(error.message().starts_with("secrets.yml, line 1: "));
        assert!(!format!("{error:?}").contains("hunter2"));
    }
}

#[test]
fn refuses_deep_nesting_and_alias_bombs() {
    let refusal = |text: &str| trusted(text).unwrap_err().message().to_owned();
    assert!(refusal(&"[".repeat(100_000)).contains("more than 200 levels"));
    let chain = |count: usize, body: &str| -> String {
        let links = (1..count)
            .map(|link| format!("- &a{link} [{}]\n", body.replace('*', &format!("*a{}", link - 1))));
        format!("- &a0 x\n{}", links.collect::<String>())
    };
    assert!(refusal(&chain(300, "*")).contains("more than 200 levels"));
    assert!(refusal(&chain(30, "*, *, *, *, *, *, *, *, *")).contains("aliases expand"));
    assert!(refusal("&a [*a]").contains("no finished anchor"));
}
