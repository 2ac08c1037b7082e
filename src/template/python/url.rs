//! `urllib.parse.urlsplit`, which cuts a URL up without checking or changing it.

pub struct UrlParts<'a> {
    /// In lower case.
    pub scheme: String,
    pub netloc: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

/// `None` if brackets in the host's part hold no IPv6 address.
pub fn split_url(url: &str) -> Option<UrlParts<'_>> {
    let url = url.trim_start_matches(|symbol| symbol <= ' ');
    let is_scheme = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word.chars().all(|symbol| symbol.is_ascii_alphanumeric() || "+-.".contains(symbol))
    };
    let (scheme, rest) = url.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", url));
    let (netloc, rest) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len())),
        None => ("", rest),
    };
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let bracketed =
        || netloc.split_once('[')?.1.split_once(']')?.0.split('%').next()?.parse::<std::net::Ipv6Addr>().ok();
    (!netloc.contains(['[', ']']) || bracketed().is_some()).then(|| UrlParts {
        scheme: scheme.to_ascii_lowercase(),
        netloc,
        path,
        query,
        fragment,
    })
}
