//! Scalars are typed, and written again, exactly as Ansible does it.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::support::{Project, run, tool};

const SCALARS: &str = "yes No ON y n ~ Null NULL nULL 0 -0 007 08 0o7 0x1F 0X1F 0b101 -0b1 1_000 +12 1:30 -1:30:05 1:60 \
    0:30 12:34:56:78 1.5 1. .5 -.5 1e3 1.0e3 1.0e+3 1.5E-7 1_0.0_1 1:30.5 .inf -.INF .nan 1.10 1.2.3 2024-01-02 \
    2024-1-2 2024-01-02T03:04:05 2024-01-02t03:04:05.60Z 2024-1-2T3:04:05-5 170141183460469231731687303715884105727";
const PIECES: [&str; 24] = [
    "a",
    "several words in a row ",
    " ",
    "\n",
    "\t",
    "é",
    "\u{a0}",
    "\u{1}",
    "yes",
    "1",
    ".",
    ":",
    ": ",
    "-",
    "#",
    " #",
    "'",
    "\"",
    "\\",
    "[",
    "*",
    "%",
    "=",
    "---",
];

#[test]
fn reads_and_writes_as_ansible_does() {
    let mut random = StdRng::seed_from_u64(5);
    let mut text = || -> String {
        (0..random.random_range(0..12)).map(|_| PIECES[random.random_range(0..PIECES.len())]).collect()
    };
    let mut variables =
        "all:\n hosts:\n  box:\n   emoji: a 😀\n   nested: [[], {}, [[1]], {b: {a: [x]}}]\n".to_owned();
    for (index, scalar) in SCALARS.split_whitespace().enumerate() {
        variables += &format!("   plain{index}: {scalar}\n   quoted{index}: '{scalar}'\n");
    }
    for index in 0..300 {
        variables += &format!("   random{index}: {}\n", serde_json::json!({ text(): [text()] }));
    }
    let project = Project::new();
    project.write("hosts.yml", variables);
    let arguments = ["-i", "hosts.yml", "--host", "box", "--yaml"];
    let theirs = run(project.command(tool("ansible-inventory")).args(arguments)).succeeds().stdout;
    let ours = project.rplay(&[&["inventory"], &arguments[..]].concat()).succeeds().stdout;
    for (our_line, their_line) in ours.lines().zip(theirs.lines()) {
        assert_eq!(our_line, their_line);
    }
    assert_eq!(ours.len(), theirs.len());
}
