//! Options written inside a term, as in `lookup('ini', 'user section=db')`.

use crate::error::Result;
use crate::template::call::Call;
use crate::template::term::Term;

/// Splits `term` into its free text, and the call with the term's `name=value` words as options.
pub fn with_inline_options<'a>(term: &Term, call: &Call<'a>) -> Result<(String, Call<'a>)> {
    let (text, mut call, mut free) =
        (term.text()?, Call { positional: Vec::new(), ..call.clone() }, Vec::new());
    let mut open_quote = None;
    let is_gap = |symbol: char| {
        if matches!(symbol, '"' | '\'') && open_quote.is_none_or(|open| open == symbol) {
            open_quote = open_quote.xor(Some(symbol));
        }
        open_quote.is_none() && symbol.is_whitespace()
    };
    for word in text.split(is_gap).filter(|word| !word.is_empty()) {
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|symbol| symbol.is_ascii_lowercase() || symbol == '_')
        };
        match word.split_once('=').filter(|(name, _)| is_name(name)) {
            Some((name, value)) => {
                let unquoted =
                    ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
                call.named.retain(|(given, _)| given != name);
                call.named.push((name.to_owned(), unquoted.unwrap_or(value).replace("\\t", "\t").into()));
            }
            None => free.push(word),
        }
    }
    Ok((free.join(" "), call))
}
