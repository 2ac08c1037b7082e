//! The entry point for libFuzzer; see `scripts/fuzz`.
//!
//! Each target lives beside its parser, and panics when a property does not hold. None runs a
//! program, uses the network or writes a file.

use std::sync::LazyLock;

use crate::{config, inventory, secrets, target, template, vars};

fn run(name: &str, input: &[u8]) {
    // Every loader refuses text that is not UTF-8 before a parser sees it.
    let text = &String::from_utf8_lossy(input);
    match name {
        "ini" => {
            inventory::fuzzing::ini(text);
            config::fuzzing::ansible_cfg(text);
        }
        "key-value" => vars::fuzzing::key_values(text),
        "patterns" => inventory::fuzzing::pattern(text),
        "templates" => template::fuzzing::lowering(text),
        "known-hosts" => target::fuzz_known_hosts(text),
        "vault" => secrets::fuzzing::vault(input),
        "sops" => secrets::fuzzing::sops(text),
        "wire" => target::fuzz_wire(input),
        _ => panic!("there is no fuzz target '{name}'"),
    }
}

/// # Safety
///
/// `data` must point to `size` bytes. libFuzzer allocates even for an empty input.
#[allow(unsafe_code)]
#[unsafe(export_name = "LLVMFuzzerTestOneInput")]
unsafe extern "C" fn test_one_input(data: *const u8, size: usize) -> i32 {
    static NAME: LazyLock<String> = LazyLock::new(|| std::env::var("RPLAY_FUZZ_TARGET").unwrap_or_default());
    // A panic cannot leave this function, so it aborts, and libFuzzer saves the input.
    run(&NAME, unsafe { std::slice::from_raw_parts(data, size) });
    0
}
