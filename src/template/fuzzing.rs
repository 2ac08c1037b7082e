//! The fuzz target for lowering. It renders nothing, because a template can read files and run programs.

use std::path::Path;

use minijinja::Environment;

use super::compile::{Body, Mode, Syntax, compile, python_literal};

/// Whatever lowering accepts, minijinja accepts once it is lowered.
pub fn lowering(text: &str) {
    python_literal(text);
    for mode in [Mode::Inline, Mode::Condition, Mode::File, Mode::Isolated] {
        let path = matches!(mode, Mode::File | Mode::Isolated).then_some(Path::new("/dev/null"));
        let program = compile("fuzzed".to_owned(), text, mode, Syntax::standard(), path);
        if let Ok(Body::Lowered(lowered)) = program.map(|program| program.body)
            && let Err(error) = Environment::empty().template_from_str(&lowered.source)
        {
            // Lowering adds levels, so it may cross the parser's limit, which is a clear error.
            let is_too_deep = error.detail().is_some_and(|detail| detail.contains("recursion limit"));
            assert!(is_too_deep, "{mode:?}: {error} in {}", lowered.source);
        }
    }
}
