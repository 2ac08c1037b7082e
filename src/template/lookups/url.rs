//! The `url` lookup.

use std::time::Duration;

use reqwest::{Certificate, Client, RequestBuilder, StatusCode, redirect};

use crate::error::{Context, Error, Result};
use crate::files::{self, MAX_TEXT_BYTES};
use crate::template::call::Call;
use crate::template::python::parse_float;
use crate::template::term::Term;

/// The options that a variable or the environment can set, with the endings of those names.
const SETTINGS: [(&str, &str); 10] = [
    ("force", "force"),
    ("timeout", "timeout"),
    ("http_agent", "agent"),
    ("force_basic_auth", "force_basic_auth"),
    ("follow_redirects", "follow_redirects"),
    ("ca_path", "ca_path"),
    ("use_gssapi", "use_gssapi"),
    ("unix_socket", "unix_socket"),
    ("unredirected_headers", "unredir_headers"),
    ("ciphers", "ciphers"),
];

pub fn fetch(call: &Call<'_>) -> Result<Vec<Term>> {
    let mut call = call.clone();
    add_settings(&mut call);
    let client = client(&mut call)?;
    let [split_lines, user, password, always_log_in, headers, no_cache] =
        call.options(["split_lines", "username", "password", "force_basic_auth", "headers", "force"])?;
    let mut found = Vec::new();
    for url in &call.positional {
        let mut request = client.get(url.string()?);
        for (name, value) in
            headers.given().map(|headers| headers.dict()?.entries()).transpose()?.unwrap_or_default()
        {
            request = request.header(name.to_string(), value.text()?.as_str());
        }
        if no_cache.switch(false)? {
            request = request.header("cache-control", "no-cache");
        }
        // Unless told otherwise, the password is sent only to a server that asks for it.
        let password = password.optional_string()?;
        let logged_in = user
            .optional_string()?
            .zip(request.try_clone())
            .map(|(user, copy)| copy.basic_auth(user, password));
        let anonymous = (logged_in.is_none() || !always_log_in.switch(false)?).then_some(request);
        let text = block_on(download(anonymous.into_iter().chain(logged_in).collect()))?;
        if split_lines.switch(true)? {
            found.extend(text.lines().map(Term::from));
        } else {
            found.push(text.into());
        }
    }
    Ok(found)
}

/// Those that rplay lacks are added too, so that they are refused.
fn add_settings(call: &mut Call<'_>) {
    for (option, ending) in SETTINGS {
        let name = format!("ansible_lookup_url_{ending}");
        let from_environment = || std::env::var(name.to_uppercase()).ok().map(Term::from);
        let value = call.take(option).term.or_else(|| call.context.variable(&name)).or_else(from_environment);
        call.named.extend(value.filter(|value| !value.is_none()).map(|value| (option.to_owned(), value)));
    }
}

fn client(call: &mut Call<'_>) -> Result<Client> {
    crate::tls::install();
    let seconds = call.take("timeout").or(10);
    let seconds = seconds.as_str().and_then(parse_float).map_or_else(|| seconds.float(), Ok)?;
    let patience = Duration::try_from_secs_f64(seconds.min(86_400.0)).context("'timeout' is not valid")?;
    let mut builder = Client::builder()
        .connect_timeout(patience)
        .read_timeout(patience)
        .pool_max_idle_per_host(0)
        .user_agent(call.take("http_agent").string_or("ansible-httpget")?)
        .danger_accept_invalid_certs(!call.take("validate_certs").switch(true)?);
    if !call.take("use_proxy").switch(true)? {
        builder = builder.no_proxy();
    }
    if matches!(
        call.take("follow_redirects").choice(&["urllib2", "all", "safe", "yes", "none", "no"])?,
        "none" | "no"
    ) {
        builder = builder.redirect(redirect::Policy::none());
    }
    if let Some(path) = call.take("ca_path").optional_string()? {
        let bundle = files::read_text(&files::expand_home(path))?;
        builder = builder.tls_certs_only(
            Certificate::from_pem_bundle(bundle.as_bytes()).context("cannot read 'ca_path'")?,
        );
    }
    builder.build().context("cannot set up the HTTP client")
}

/// Sends each request in turn, for as long as the server asks for a login. Errors leave out the URL,
/// which may hold a token.
async fn download(attempts: Vec<RequestBuilder>) -> Result<String> {
    for request in attempts {
        let mut response = request.send().await.map_err(reqwest::Error::without_url).context("no answer")?;
        match response.status() {
            StatusCode::UNAUTHORIZED => continue,
            status if !status.is_success() => {
                return Err(Error::failed(format!("the server answered {status}")));
            }
            _ => {}
        }
        let mut body = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(reqwest::Error::without_url).context("the answer broke off")?
        {
            body.extend(chunk);
            if body.len() as u64 > MAX_TEXT_BYTES {
                return Err(Error::failed(format!("the answer is larger than {} MiB", MAX_TEXT_BYTES >> 20)));
            }
        }
        return Ok(files::encoding::to_text(&body));
    }
    Err(Error::failed(format!("the server answered {}", StatusCode::UNAUTHORIZED)))
}

/// Templates are synchronous and may be running on the engine's runtime, so this takes a thread of its own.
fn block_on(download: impl Future<Output = Result<String>> + Send + 'static) -> Result<String> {
    let run = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .context("cannot start")?
            .block_on(download)
    };
    crate::waiting::on_thread(run)?
}
