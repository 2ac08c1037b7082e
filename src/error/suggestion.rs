//! Suggestions for misspelt names.

/// A hint naming the known word nearest to `word`, if one is near enough to be a slip.
pub fn did_you_mean<S: AsRef<str>>(word: &str, known: impl IntoIterator<Item = S>) -> Option<String> {
    let allowed = (word.chars().count() / 3).clamp(1, 3);
    known
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(word, candidate.as_ref()), candidate))
        .filter(|(distance, _)| (1..=allowed).contains(distance))
        // Of equally near words, one with the same letters is the likelier slip.
        .min_by_key(|(distance, candidate)| {
            (*distance, !candidate.as_ref().chars().all(|letter| word.contains(letter)))
        })
        .map(|(_, candidate)| format!("did you mean '{}'?", candidate.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_near_words() {
        assert_eq!(did_you_mean("wehn", ["with", "when"]).as_deref(), Some("did you mean 'when'?"));
        assert_eq!(did_you_mean("banana", ["with", "when"]), None);
    }
}
