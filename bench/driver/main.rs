//! The program behind `scripts/bench`. It prints Markdown tables.
#![allow(clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr)]

#[allow(dead_code, unused_imports, reason = "the benchmark uses only part of the lab")]
#[path = "../../tests/lab/mod.rs"]
mod lab;
#[allow(dead_code, reason = "the same")]
#[path = "../../tests/support/mod.rs"]
mod support;

mod contest;
mod delay;
mod engine;
mod files;
mod growth;
mod scale;
mod timing;
mod works;

use std::process::ExitCode;

use contest::Contest;

type Part = fn(&Contest);

const PARTS: [(&str, Part); 7] = [
    ("controller", works::controller),
    ("hosts", works::hosts),
    ("bridge", works::bridge),
    ("files", files::measure),
    ("cluster", works::cluster),
    ("deploy", works::deploy),
    ("scale", scale::measure),
];

fn main() -> ExitCode {
    let mut words: Vec<String> = std::env::args().skip(1).collect();
    let is_alone = words.extract_if(.., |word| word == "--alone").count() > 0;
    let is_part = |word: &String| PARTS.iter().any(|(name, _)| name == word);
    let Some((rplay, chosen)) = words.split_first().filter(|(_, chosen)| chosen.iter().all(is_part)) else {
        eprintln!("usage: scripts/bench [--alone] [{}]...", PARTS.map(|(name, _)| name).join("|"));
        return ExitCode::from(2);
    };
    let contest = Contest::new(rplay.into(), is_alone);
    println!(
        "| Work | rplay | Peak memory | Peers, and how many times as long they take |\n|---|---|---|---|"
    );
    for (name, part) in PARTS {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            part(&contest);
        }
    }
    ExitCode::SUCCESS
}
