//! One request that the host's Python or curl makes, so that the response's body never leaves the host.

use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::response::Parts;
use hyper::ext::ReasonPhrase;
use serde_json::json;

use super::connection::{Outgoing, authority, endpoint, silence};
use super::{Client, Payload, Request, tls};
use crate::error::{Context as _, Error, Result};
use crate::gate;
use crate::modules::Call;
use crate::modules::files::paths;
use crate::modules::system::facts::interpreter;
use crate::target::{Command, Content, Output, WriteOptions};

const PROBE_LIMIT: std::time::Duration = std::time::Duration::from_secs(30);
/// Prints the name of the first program that will do. `$1` may be several words.
const PROBE: &str = r#"[ "$1" ] && $1 -ISc 'import ssl, zlib; ssl.SSLCertVerificationError' && exec echo python
curl -q --request-target / --suppress-connect-headers --version | grep -qw https && echo curl"#;
/// The order comes on standard input, because it holds secrets. curl writes no file for an empty body.
const CURL: &str = r#": >"$1" && exec curl -q --config -"#;
const GUNZIP: &str = r#"[ ! -s "$1" ] || { mv "$1" "$1.gz" && gzip -d "$1.gz"; }"#;
const MOST_HEADERS: usize = 256;

pub enum Program {
    Python(String),
    Curl,
}

impl Program {
    pub async fn find(call: &Call) -> Result<Option<Self>> {
        let python = interpreter::find(call).await?.unwrap_or_default();
        let found = call.observer.query(Command::script(PROBE).arg(&python).deadline(PROBE_LIMIT)).await?;
        Ok(match found.stdout_text().lines().next_back() {
            Some("python") => Some(Self::Python(python)),
            Some("curl") => Some(Self::Curl),
            _ => None,
        })
    }
}

pub struct Fetcher<'a> {
    pub call: &'a Call,
    pub program: Program,
    /// Where the body goes, in a private folder.
    pub path: &'a str,
}

/// A request with the paths of all that it needs on the host.
struct Order<'a> {
    request: &'a Request,
    outgoing: &'a Outgoing,
    tls: Option<tls::Files>,
    payload: Option<String>,
}

impl Fetcher<'_> {
    pub async fn exchange(&self, client: &Client, request: &Request, outgoing: &Outgoing) -> Result<Parts> {
        let host = &self.call.observer;
        let tls = match outgoing.url.scheme() {
            "https" => Some(tls::Files::find(client, host).await?),
            _ => None,
        };
        let order = Order { request, outgoing, tls, payload: self.send_payload(&request.payload).await? };
        let command = match &self.program {
            Program::Python(python) => Command::script(r#"exec $1 -ISc "$2""#)
                .args([python, include_str!("fetch.py")])
                .stdin(order.for_python(self.path, client.decompress)?),
            Program::Curl => Command::script(CURL).arg(self.path).stdin(order.for_curl(self.path)?),
        };
        let output = host.query(command).await?;
        if !output.succeeded() {
            return Err(order.failure(&output)?);
        }
        let head = last_head(&output.stdout).ok_or_else(|| Error::failed("the response is not HTTP"))?;
        if matches!(self.program, Program::Curl) && client.unpacks(&head) {
            let unpacked = host.query(Command::script(GUNZIP).arg(self.path)).await?;
            unpacked.require_success("gzip").context("the response is not valid gzip")?;
        }
        Ok(head)
    }

    async fn send_payload(&self, payload: &Payload) -> Result<Option<String>> {
        let content = match payload {
            Payload::None => return Ok(None),
            Payload::Bytes(bytes) => Content::Bytes(bytes.clone()),
            Payload::File(path) => Content::LocalFile(path.clone()),
        };
        let path = paths::join(paths::parent(self.path), "payload");
        gate::aside(self.call.target.write(&path, content, &WriteOptions::default())).await?;
        Ok(Some(path))
    }
}

impl Order<'_> {
    fn for_python(&self, path: &str, decompress: bool) -> Result<String> {
        let Outgoing { url, target, headers, tunnel_headers, .. } = self.outgoing;
        // Python turns these back into bytes.
        let latin1 = |(name, value): (String, &[u8])| {
            (name, value.iter().copied().map(char::from).collect::<String>())
        };
        let (name, port) = endpoint(url)?;
        let tunnel = tunnel_headers.as_ref().map(|headers| {
            json!([name, port, spelt(headers).map(latin1).collect::<std::collections::BTreeMap<_, _>>()])
        });
        let tls = self.tls.as_ref().map(
            |files| json!({"name": name, "trusted": files.trusted, "certificate": files.certificate, "key": files.key}),
        );
        let order = json!({
            "endpoint": self.outgoing.first_hop()?,
            "tunnel": tunnel,
            "tls": tls,
            "method": self.request.method.as_str(),
            "target": target,
            "headers": spelt(headers).map(latin1).collect::<Vec<_>>(),
            "payload": self.payload,
            "patience": self.request.patience.as_secs_f64(),
            "decompress": decompress,
            "path": path,
        });
        Ok(crate::python::json::dumps(&order.into(), None, false, true))
    }

    fn for_curl(&self, path: &str) -> Result<Vec<u8>> {
        let Outgoing { url, proxy, target, headers, tunnel_headers } = self.outgoing;
        let mut config = b"silent\nshow-error\ngloboff\nhttp1.1\nsuppress-connect-headers\n".to_vec();
        let is_insecure = self.tls.as_ref().is_some_and(|files| files.trusted.is_none());
        config.extend(if is_insecure { &b"insecure\n"[..] } else { b"" });
        let mut set = |option: &str, value: &[u8]| {
            let escaped = value.iter().flat_map(|byte| match byte {
                b'\n' => vec![b'\\', b'n'],
                b'"' | b'\\' => vec![b'\\', *byte],
                _ => vec![*byte],
            });
            config.extend(option.bytes().chain(*b" \"").chain(escaped).chain(*b"\"\n"));
        };
        let seconds = self.request.patience.as_secs().to_string();
        let files = self.tls.as_ref();
        let options = [
            // After a final slash, curl would add the payload's name.
            ("url", Some(format!("{}://{}/-", url.scheme(), authority(url)?))),
            ("request-target", Some(target.clone())),
            ("request", Some(self.request.method.to_string())),
            ("proxy", Some(proxy.as_ref().map(authority).transpose()?.unwrap_or_default())),
            ("noproxy", Some(String::new())),
            ("upload-file", self.payload.clone()),
            ("cacert", files.and_then(|files| files.trusted.clone())),
            ("capath", files.and_then(|files| files.trusted.as_ref()).map(|_| "/dev/null".to_owned())),
            (
                "cert",
                files.and_then(|files| {
                    Some(files.certificate.as_ref()?.replace('\\', r"\\").replace(':', r"\:"))
                }),
            ),
            ("key", files.and_then(|files| files.key.clone())),
            ("connect-timeout", Some(seconds.clone())),
            ("speed-time", Some(seconds)),
            ("speed-limit", Some("1".to_owned())),
            ("dump-header", Some("-".to_owned())),
            ("output", Some(path.to_owned())),
        ];
        options
            .iter()
            .for_each(|(option, value)| value.iter().for_each(|value| set(option, value.as_bytes())));
        let line = |(name, value): (String, &[u8])| {
            [name.as_bytes(), if value.is_empty() { b";" } else { b": " }, value].concat()
        };
        spelt(headers).map(line).for_each(|line| set("header", &line));
        tunnel_headers.iter().flat_map(spelt).map(line).for_each(|line| set("proxy-header", &line));
        for unwanted in [header::ACCEPT, header::EXPECT].iter().filter(|name| !headers.contains_key(*name)) {
            set("header", format!("{unwanted}:").as_bytes());
        }
        Ok(config)
    }

    fn failure(&self, output: &Output) -> Result<Error> {
        let said = output.stderr_text();
        let said = said.trim().lines().find(|line| !line.is_empty()).unwrap_or_default();
        let reason = said.strip_prefix(&format!("curl: ({}) ", output.rc)).unwrap_or(said);
        let (name, port) = self.outgoing.first_hop()?;
        Ok(Error::failed(match output.rc {
            28 => return Ok(silence(self.request.patience)),
            5..=7 => format!("cannot connect to {name} port {port}: {reason}"),
            18 | 56 => format!("the response broke off: {reason}"),
            23 => format!("cannot store the response in the host's temporary folder: {reason}"),
            35 | 58 | 77 => format!("the TLS handshake failed: {reason}"),
            60 if !reason.contains(tls::REFUSED) => format!("{} {reason}", tls::REFUSED),
            60 => reason.to_owned(),
            61 => format!("the response is not valid gzip: {reason}"),
            _ => format!("the connection failed: {reason}"),
        }))
    }
}

/// Names as they are usually written.
fn spelt(headers: &HeaderMap) -> impl Iterator<Item = (String, &[u8])> {
    let capital =
        |word: &str| word.get(..1).map(|first| first.to_uppercase() + &word[1..]).unwrap_or_default();
    headers.iter().map(move |(name, value)| {
        (name.as_str().split_inclusive('-').map(capital).collect(), value.as_bytes())
    })
}

/// Interim responses come before it, and trailers after.
fn last_head(mut text: &[u8]) -> Option<Parts> {
    loop {
        let mut room = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut parsed = httparse::Response::new(&mut room);
        let httparse::Status::Complete(length) = parsed.parse(text).ok()? else { return None };
        if parsed.code? < 200 {
            text = &text[length..];
            continue;
        }
        let (mut head, ()) = http::Response::builder().status(parsed.code?).body(()).ok()?.into_parts();
        for header in parsed.headers {
            head.headers
                .append(HeaderName::try_from(header.name).ok()?, HeaderValue::from_bytes(header.value).ok()?);
        }
        head.extensions.insert(ReasonPhrase::try_from(parsed.reason?.as_bytes()).ok()?);
        return Some(head);
    }
}
