//! Any text comes out of a shell as the one word that went in.

use std::process::Command;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rplay::target::{quote, quote_all};

use crate::support::{run, tools};

#[test]
fn quoted_words_survive_real_shells() {
    let alphabet: Vec<char> =
        "ab0 \t\n\r'\"\\$`!*?[]{}()<>|&;#~=%^,:@+-./é名\u{1}\u{7f}\u{81}".chars().collect();
    let mut random = StdRng::seed_from_u64(4);
    let words: Vec<String> = (0..2000)
        .map(|_| {
            (0..random.random_range(0..8)).map(|_| alphabet[random.random_range(0..alphabet.len())]).collect()
        })
        .collect();
    let expected: String = words.iter().map(|word| format!("{word}\0")).collect();
    let script = format!("printf '%s\\0' {}", quote_all(&words));
    let nested = format!("/bin/sh -c {}", quote(&script));

    let busybox = tools().join("debian/bin/busybox");
    for shell in [&["sh"][..], &["bash"], &[busybox.to_str().unwrap(), "sh"]] {
        for line in [&script, &nested] {
            let output = run(Command::new(shell[0]).args(&shell[1..]).args(["-c", line])).succeeds();
            assert!(output.stdout == expected, "{shell:?} changed a word");
        }
    }
}
