//! HTTP as the host sees it: the host resolves names and connects, with its own proxy settings and
//! trusted certificates. The controller speaks the protocol over that connection, unless the body is to stay on the host.

mod connection;
mod credentials;
mod fetcher;
pub mod form;
mod spelling;
mod spool;
mod tls;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::try_join;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, StatusCode};
use indexmap::IndexMap;
use url::Url;

use crate::error::{Context as _, Error, Result};
use crate::files::TempFile;
use crate::modules::arguments::List;
use crate::modules::files::paths::HostPath;
use crate::modules::{Arguments, arguments, choices};
use crate::target::Observer;
use crate::value::{Map, map};
use credentials::Credentials;
use spelling::Spelling;
pub use spool::Spool;

const MAX_REDIRECTS: usize = 10;
const MAX_BYTES_IN_MEMORY: usize = 256 << 20;

arguments! {
    pub struct Client {
        /// Further request headers. `Authorization` and `Cookie` do not follow a redirect to another host.
        headers: Map = default("{}"),
        /// Headers that are not sent again after a redirect.
        unredirected_headers: List<String> = default("[]"),
        /// The `User-Agent` header.
        http_agent: String = default("ansible-httpget"),
        /// The user for basic authentication.
        url_username: Option<String> = aliases(&["user", "username"]),
        /// That user's password.
        url_password: String = default("").secret().aliases(&["password"]),
        /// Send the password at once, without waiting for the server to ask.
        force_basic_auth: bool = default("false"),
        /// Without a user, take the login from the host's `~/.netrc`.
        use_netrc: bool = default("true"),
        /// Obey the host's `http_proxy`, `https_proxy` and `no_proxy`.
        use_proxy: bool = default("true"),
        /// Check the server's certificate.
        validate_certs: bool = default("true"),
        /// A PEM file on the host with the certificates to trust, instead of the host's own.
        ca_path: Option<HostPath>,
        /// A PEM file on the host with a client certificate, and perhaps its key.
        client_cert: Option<HostPath>,
        /// A PEM file on the host with the client certificate's key.
        client_key: Option<HostPath>,
        /// Undo a `gzip` content encoding.
        decompress: bool = default("true"),
        /// Ask for the content even if the destination is newer.
        pub force: bool = default("false"),
    }
}

choices! {
    pub enum Redirects { All = "all" | "yes", None = "none" | "no", Safe = "safe", Usual = "urllib2" }
}

#[derive(Clone)]
pub enum Payload {
    None,
    Bytes(Vec<u8>),
    /// A file on the controller, which is streamed.
    File(PathBuf),
}

#[derive(Clone)]
pub struct Request {
    pub url: Url,
    /// The URL's parts as they were written, which is how they are sent.
    spelling: Spelling,
    pub method: Method,
    /// The client's headers override these.
    pub headers: HeaderMap,
    pub payload: Payload,
    pub redirects: Redirects,
    /// The longest silence to bear.
    pub patience: Duration,
}

pub struct Response {
    /// Where the redirects ended, without any login.
    pub url: Url,
    pub redirected: bool,
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// The outcome in Ansible's words, such as `OK (12 bytes)` or `HTTP Error 404: Not Found`.
    pub message: String,
    pub cookies: IndexMap<String, String>,
}

/// Where the last response's body goes.
enum Sink<'a> {
    Controller(&'a mut (dyn Write + Send)),
    Host(fetcher::Fetcher<'a>),
}

/// The content of `url`, which must answer with 200.
pub async fn fetch(host: &Observer, url: &str, validate_certs: bool) -> Result<Vec<u8>> {
    let mut content = Memory::default();
    Client::plain(validate_certs)?.download(host, Request::get(url, 30)?, &mut content).await?;
    Ok(content.0)
}

/// A URL fit for a result or a message.
pub fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    match rest[..rest.find(['/', '?', '#']).unwrap_or(rest.len())].rfind('@') {
        Some(end) => format!("{scheme}://********{}", &rest[end..]),
        None => url.to_owned(),
    }
}

impl Request {
    pub fn get(url: &str, timeout: u32) -> Result<Self> {
        let parsed =
            Url::parse(url.trim()).with_context(|| format!("'{}' is not a URL", without_login(url)))?;
        if !matches!(parsed.scheme(), "http" | "https" | "file") {
            return Err(Error::failed(format!("the URL scheme '{}' is not supported", parsed.scheme()))
                .with_hint("start the URL with https://, http:// or file://"));
        }
        Ok(Self {
            spelling: Spelling::of(url.trim(), &parsed),
            url: parsed,
            method: Method::GET,
            headers: HeaderMap::new(),
            payload: Payload::None,
            redirects: Redirects::Usual,
            patience: Duration::from_secs(timeout.into()),
        })
    }

    fn attempt(&self) -> String {
        format!("cannot download {}", without_login(self.url.as_str()))
    }

    fn file_path(&self) -> Option<String> {
        let path = percent_encoding::percent_decode_str(self.url.path()).decode_utf8_lossy();
        (self.url.scheme() == "file").then(|| path.into_owned())
    }

    /// Lets the server answer 304 if its content is no newer than `mtime`.
    pub fn unless_older_than(&mut self, mtime: f64) -> Result<()> {
        let time = jiff::Timestamp::from_second(mtime as i64).context("the file's time is out of range")?;
        let date = time.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
        self.headers.insert(header::IF_MODIFIED_SINCE, header_value("If-Modified-Since", &date)?);
        Ok(())
    }

    /// Turns this into the request that a redirect asks for, if it is one to follow.
    fn redirect(&mut self, status: StatusCode, headers: &HeaderMap) -> Result<bool> {
        let reads = matches!(self.method, Method::GET | Method::HEAD);
        let keeps_method = matches!(status.as_u16(), 307 | 308);
        let allowed = match self.redirects {
            Redirects::All => true,
            Redirects::None => false,
            Redirects::Safe => reads,
            Redirects::Usual => reads || (self.method == Method::POST && !keeps_method),
        };
        let location = headers
            .get(header::LOCATION)
            .filter(|_| allowed && matches!(status.as_u16(), 301..=303 | 307 | 308));
        let Some(location) = location else { return Ok(false) };
        let location =
            percent_encoding::percent_encode(location.as_bytes(), spelling::UNSENDABLE).to_string();
        self.url = self.url.join(&location).context("the redirect is not a URL")?;
        self.spelling = Spelling::of(&location, &self.url);
        if !matches!(self.url.scheme(), "http" | "https") {
            return Err(Error::failed(format!("refusing a redirect to a '{}' URL", self.url.scheme())));
        }
        if !keeps_method {
            self.payload = Payload::None;
            self.headers.remove(header::CONTENT_TYPE);
            self.headers.remove(header::CONTENT_LENGTH);
            if !reads && (status != StatusCode::MOVED_PERMANENTLY || self.method == Method::POST) {
                self.method = Method::GET;
            }
        }
        Ok(true)
    }
}

impl Client {
    pub fn plain(validate_certs: bool) -> Result<Self> {
        Self::parse(map! { "validate_certs" => validate_certs }, "uri")
    }

    /// Like [`Client::send`], but any status other than 200 is an error.
    pub async fn download(
        &self,
        host: &Observer,
        request: Request,
        sink: &mut (dyn Write + Send),
    ) -> Result<()> {
        let attempt = request.attempt();
        self.send(host, request, sink).await.and_then(Response::require_ok).context(attempt)
    }

    /// Writes the last response's body to `sink`. A response of any status is not an error.
    pub async fn send(
        &self,
        host: &Observer,
        request: Request,
        sink: &mut (dyn Write + Send),
    ) -> Result<Response> {
        match request.file_path() {
            Some(path) => read_file(host, request.url, &path, sink).await,
            None => self.send_to(host, request, Sink::Controller(sink)).await,
        }
    }

    fn unpacks(&self, head: &http::response::Parts) -> bool {
        self.decompress && head.headers.get(header::CONTENT_ENCODING).is_some_and(|name| name == "gzip")
    }

    async fn send_to(&self, host: &Observer, mut request: Request, mut sink: Sink<'_>) -> Result<Response> {
        let (mut login, mut route) =
            try_join!(Credentials::find(self, host, &request.url), connection::Route::new(self, host))?;
        request.url = credentials::stripped(&request.url);
        request.headers.insert(header::USER_AGENT, header_value("User-Agent", &self.http_agent)?);
        if self.force {
            request.headers.remove(header::IF_MODIFIED_SINCE);
            request.headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        }
        for (name, value) in &self.headers {
            let name = name.to_string();
            let key =
                HeaderName::try_from(&name).with_context(|| format!("'{name}' cannot name a header"))?;
            request.headers.insert(key, header_value(&name, &value.to_string())?);
        }
        if let Some(login) = login.take_if(|login| login.at_once) {
            request.headers.insert(header::AUTHORIZATION, login.header()?);
        }

        let mut cookies = IndexMap::new();
        let mut redirected = false;
        for _ in 0..=MAX_REDIRECTS {
            let outgoing = route.outgoing(&request)?;
            let (head, body) = match &sink {
                Sink::Controller(_) => route.exchange(&request, outgoing).await?.map(Some).into_parts(),
                Sink::Host(fetcher) => (fetcher.exchange(self, &request, &outgoing).await?, None),
            };
            let from = request.url.clone();
            cookies.extend(head.headers.get_all(header::SET_COOKIE).iter().filter_map(cookie));
            if let Some(login) = login.take_if(|_| asks_for_password(&head)) {
                request.headers.insert(header::AUTHORIZATION, login.header()?);
            } else if request.redirect(head.status, &head.headers)? {
                redirected = true;
                for name in self.unredirected_headers.iter() {
                    request.headers.remove(name.as_str());
                }
                if from.host() != request.url.host()
                    || (from.scheme(), request.url.scheme()) == ("https", "http")
                {
                    request.headers.remove(header::AUTHORIZATION);
                    request.headers.remove(header::COOKIE);
                    (login, cookies) = (None, IndexMap::new());
                } else if !cookies.is_empty() {
                    request.headers.insert(header::COOKIE, header_value("Cookie", &cookie_line(&cookies))?);
                }
            } else {
                if let (Some(body), Sink::Controller(sink)) = (body, &mut sink) {
                    connection::receive(body, self.unpacks(&head), request.patience, *sink).await?;
                }
                let message = summary(&head);
                return Ok(Response {
                    url: from,
                    redirected,
                    status: head.status,
                    headers: head.headers,
                    message,
                    cookies,
                });
            }
        }
        Err(Error::failed(format!("gave up after {MAX_REDIRECTS} redirects")))
    }
}

impl Response {
    fn for_file(url: Url, size: u64) -> Self {
        let (headers, cookies, message) = (HeaderMap::new(), IndexMap::new(), format!("OK ({size} bytes)"));
        Self { url, redirected: false, status: StatusCode::OK, headers, message, cookies }
    }

    fn require_ok(self) -> Result<()> {
        if self.status == StatusCode::OK { Ok(()) } else { Err(Error::failed(self.message)) }
    }

    pub fn header(&self, name: &str) -> Option<String> {
        let values: Vec<_> = self
            .headers
            .get_all(name)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
            .collect();
        (!values.is_empty()).then(|| values.join(", "))
    }

    /// The value of `key` in a header such as `text/plain; charset="utf-8"`.
    pub fn parameter(&self, header: &str, key: &str) -> Option<String> {
        let header = self.header(header)?;
        let mut pairs = header.split(';').filter_map(|part| part.split_once('='));
        let (_, value) = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(key))?;
        Some(value.trim().trim_matches('"').to_owned())
    }

    /// What to call the content inside a folder. The server cannot make it lead anywhere else.
    pub fn file_name(&self) -> String {
        let names = [self.parameter("content-disposition", "filename"), Some(self.url.path().to_owned())];
        let mut last_parts = names.iter().flatten().filter_map(|name| name.rsplit('/').next());
        last_parts.find(|name| !matches!(*name, "" | "." | "..")).unwrap_or("index.html").to_owned()
    }
}

pub fn cookie_line(cookies: &IndexMap<String, String>) -> String {
    cookies.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ")
}

fn cookie(header: &HeaderValue) -> Option<(String, String)> {
    let (name, value) = header.to_str().ok()?.split(';').next()?.split_once('=')?;
    Some((name.trim().to_owned(), value.trim().to_owned()))
}

fn asks_for_password(head: &http::response::Parts) -> bool {
    let is_basic = |challenge: &HeaderValue| {
        String::from_utf8_lossy(challenge.as_bytes()).to_lowercase().contains("basic")
    };
    head.status == StatusCode::UNAUTHORIZED
        && head.headers.get_all(header::WWW_AUTHENTICATE).iter().any(is_basic)
}

fn summary(head: &http::response::Parts) -> String {
    if head.status.is_success() {
        let length = head.headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok());
        return format!("OK ({} bytes)", length.unwrap_or("unknown"));
    }
    let sent = head
        .extensions
        .get::<hyper::ext::ReasonPhrase>()
        .map(|reason| String::from_utf8_lossy(reason.as_bytes()));
    format!(
        "HTTP Error {}: {}",
        head.status.as_u16(),
        sent.as_deref().or(head.status.canonical_reason()).unwrap_or("")
    )
}

/// The error never quotes the value, which may be a token.
pub fn header_value(name: &str, value: &str) -> Result<HeaderValue> {
    HeaderValue::from_bytes(value.as_bytes())
        .map_err(|_| Error::failed(format!("the header '{name}' holds a line break or a control character")))
}

async fn read_file(host: &Observer, url: Url, path: &str, sink: &mut (dyn Write + Send)) -> Result<Response> {
    let copy = temp_file()?;
    if !host.download(path, copy.path()).await? {
        return Err(no_such_file(path));
    }
    let copied = std::fs::File::open(copy.path()).and_then(|mut file| std::io::copy(&mut file, sink));
    Ok(Response::for_file(url, copied.context("cannot store the content")?))
}

fn no_such_file(path: &str) -> Error {
    Error::failed(format!("No such file or directory: {path}"))
}

/// A private file on the controller for content on its way to or from a host.
pub fn temp_file() -> Result<TempFile> {
    TempFile::private().context("cannot create a temporary file on the controller")
}

/// A sink that refuses to grow without end.
#[derive(Default)]
pub struct Memory(pub Vec<u8>);

impl Write for Memory {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_BYTES_IN_MEMORY {
            return Err(std::io::Error::other(format!(
                "it is larger than {} MiB",
                MAX_BYTES_IN_MEMORY >> 20
            )));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_hidden() {
        assert_eq!(without_login("https://me:p@ss@example.test/a@b"), "https://********@example.test/a@b");
        assert_eq!(without_login("https://example.test/a@b"), "https://example.test/a@b");
    }
}
