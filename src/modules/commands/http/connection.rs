//! One request on a connection of its own, perhaps through a proxy.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{self, HeaderMap, HeaderValue};
use http::{Method, Response};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::io::AsyncReadExt;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use url::Url;

use super::credentials::{Credentials, stripped};
use super::{Client, Payload, Request, header_value, tls};
use crate::error::{Context as _, Error, Result};
use crate::target::{Observer, Stream};

type Body = UnsyncBoxBody<Bytes, io::Error>;

/// A request as it goes out.
pub struct Outgoing {
    /// Without any login.
    pub url: Url,
    pub proxy: Option<Url>,
    pub target: String,
    pub headers: HeaderMap,
    /// Those for the proxy, if it must open a tunnel.
    pub tunnel_headers: Option<HeaderMap>,
}

impl Outgoing {
    pub fn first_hop(&self) -> Result<(&str, u16)> {
        endpoint(self.proxy.as_ref().unwrap_or(&self.url))
    }
}

/// How the host reaches servers.
pub struct Route<'a> {
    client: &'a Client,
    host: &'a Observer,
    http_proxy: Option<String>,
    https_proxy: Option<String>,
    no_proxy: String,
    tls: Option<TlsConnector>,
}

impl<'a> Route<'a> {
    pub async fn new(client: &'a Client, host: &'a Observer) -> Result<Self> {
        let mut settings = [None, None, None];
        for (setting, name) in settings.iter_mut().zip(["http_proxy", "https_proxy", "no_proxy"]) {
            let value = host.variable(name).await?.or(host.variable(&name.to_uppercase()).await?);
            *setting = value.filter(|value| client.use_proxy && !value.is_empty());
        }
        let [http_proxy, https_proxy, no_proxy] = settings;
        Ok(Self { client, host, http_proxy, https_proxy, no_proxy: no_proxy.unwrap_or_default(), tls: None })
    }

    pub fn outgoing(&self, request: &Request) -> Result<Outgoing> {
        let url = stripped(&request.url);
        let (mut target, written) = (request.spelling.target()?, &request.spelling.authority);
        let proxy = self.proxy_for(&url)?;
        let proxy_login = proxy.as_ref().and_then(|proxy| Credentials::in_url(proxy, true));
        let proxy_login = proxy_login
            .map(|login| Ok::<_, Error>((header::PROXY_AUTHORIZATION, login.header()?)))
            .transpose()?;

        let (mut headers, mut tunnel_headers) = (request.headers.clone(), None);
        if proxy.is_some() && url.scheme() == "https" {
            let host = (header::HOST, header_value("Host", &authority(&url)?)?);
            tunnel_headers = Some([host].into_iter().chain(proxy_login).collect());
        } else if proxy.is_some() {
            target = format!("http://{written}{target}");
            headers.extend(proxy_login);
        }
        let length = match &request.payload {
            Payload::None => 0,
            Payload::Bytes(bytes) => bytes.len() as u64,
            Payload::File(path) => {
                path.metadata().with_context(|| format!("cannot read {}", path.display()))?.len()
            }
        };
        let host_header = header_value("Host", written)?;
        headers.entry(header::HOST).or_insert(host_header);
        headers.entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
        if length > 0 || matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(header::CONTENT_LENGTH, length.into());
        }
        Ok(Outgoing { url, proxy, target, headers, tunnel_headers })
    }

    pub async fn exchange(&mut self, request: &Request, outgoing: Outgoing) -> Result<Response<Incoming>> {
        let ((name, port), patience) = (outgoing.first_hop()?, request.patience);
        let mut stream = self.host.connect(name, port, patience).await?;
        let Outgoing { url, target, headers, tunnel_headers, .. } = outgoing;
        if let Some(headers) = tunnel_headers {
            stream =
                timeout(patience, tunnel(stream, &url, headers)).await.map_err(|_| silence(patience))??;
        }
        if url.scheme() == "https" {
            stream = self.secure(stream, &url, patience).await?;
        }

        let moving = Arc::new(AtomicBool::new(false));
        let body = body(&request.payload, moving.clone()).await?;
        let message = http::Request::builder().method(request.method.clone()).uri(target).body(body);
        let mut message = message.context("the URL cannot be requested")?;
        *message.headers_mut() = headers;

        let mut answer = std::pin::pin!(ask(stream, message));
        loop {
            match timeout(patience, &mut answer).await {
                Ok(response) => return response,
                Err(_) if moving.swap(false, Ordering::Relaxed) => {}
                Err(_) => return Err(silence(patience)),
            }
        }
    }

    async fn secure(&mut self, stream: Stream, url: &Url, patience: Duration) -> Result<Stream> {
        let connector = match self.tls.take() {
            Some(connector) => connector,
            None => tls::connector(self.client, self.host).await?,
        };
        let name = ServerName::try_from(endpoint(url)?.0.to_owned())
            .context("the URL's host cannot be used for TLS")?;
        let handshake = timeout(patience, self.tls.insert(connector).connect(name, stream)).await;
        Ok(Box::new(handshake.map_err(|_| silence(patience))?.map_err(tls::explain)?))
    }

    fn proxy_for(&self, url: &Url) -> Result<Option<Url>> {
        let proxy = if url.scheme() == "https" { &self.https_proxy } else { &self.http_proxy };
        let (name, port) = endpoint(url)?;
        let Some(proxy) = proxy.as_ref().filter(|_| !is_exempt(&self.no_proxy, name, port)) else {
            return Ok(None);
        };
        let spelt = if proxy.contains("://") { proxy.clone() } else { format!("http://{proxy}") };
        match Url::parse(&spelt) {
            Ok(proxy) if proxy.scheme() == "http" => Ok(Some(proxy)),
            _ => Err(Error::failed(format!("the host's {}_proxy is not an http:// URL", url.scheme()))
                .with_hint("correct it, or set use_proxy to false")),
        }
    }
}

fn is_exempt(no_proxy: &str, name: &str, port: u16) -> bool {
    no_proxy.split(',').map(|entry| entry.trim().trim_start_matches('.').to_lowercase()).any(|entry| {
        let covers = |subject: &str| subject == entry || subject.ends_with(&format!(".{entry}"));
        entry == "*" || covers(name) || covers(&format!("{name}:{port}"))
    })
}

/// The host and the port, even if that is the usual one.
pub fn authority(url: &Url) -> Result<String> {
    Ok(format!("{}:{}", url.host_str().unwrap_or_default(), endpoint(url)?.1))
}

pub fn endpoint(url: &Url) -> Result<(&str, u16)> {
    let name = url.host_str().map(|name| name.trim_matches(['[', ']']));
    name.zip(url.port_or_known_default()).ok_or_else(|| Error::failed("the URL names no host"))
}

pub fn silence(patience: Duration) -> Error {
    Error::failed(format!("timed out after {} seconds without an answer", patience.as_secs()))
}

async fn ask(stream: Stream, request: http::Request<Body>) -> Result<Response<Incoming>> {
    let handshake = http1::Builder::new().title_case_headers(true).handshake(TokioIo::new(stream)).await;
    let (mut sender, connection) = handshake.context("the connection failed")?;
    // This ends when the response has been read or dropped.
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await.context("the connection failed")
}

async fn tunnel(proxy: Stream, url: &Url, headers: HeaderMap) -> Result<Stream> {
    let connect = http::Request::connect(authority(url)?).body(Body::default());
    let mut connect = connect.context("the URL cannot be requested")?;
    *connect.headers_mut() = headers;
    let response = ask(proxy, connect).await?;
    if !response.status().is_success() {
        return Err(Error::failed(format!("the proxy answered {}", response.status())));
    }
    Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await.context("the proxy opened no tunnel")?)))
}

/// `moving` is set as a file goes out, so that a long upload is not taken for silence.
async fn body(payload: &Payload, moving: Arc<AtomicBool>) -> Result<Body> {
    let path = match payload {
        Payload::None => return Ok(Body::default()),
        Payload::Bytes(bytes) => {
            let whole = Full::new(Bytes::from(bytes.clone())).map_err(|never| match never {});
            return Ok(whole.boxed_unsync());
        }
        Payload::File(path) => path,
    };
    let file =
        tokio::fs::File::open(path).await.with_context(|| format!("cannot read {}", path.display()))?;
    let chunks = stream::try_unfold(file, |mut file| async move {
        let mut chunk = Vec::with_capacity(64 << 10);
        let more = file.read_buf(&mut chunk).await? > 0;
        io::Result::Ok(more.then(|| (Frame::data(Bytes::from(chunk)), file)))
    });
    Ok(StreamBody::new(chunks.inspect(move |_| moving.store(true, Ordering::Relaxed))).boxed_unsync())
}

/// Fails if the body is shorter than it was announced to be.
pub async fn receive(
    mut body: Incoming,
    gzip: bool,
    patience: Duration,
    sink: &mut (dyn Write + Send),
) -> Result<()> {
    const STORING: &str = "cannot store the response";
    let mut decoder = flate2::write::MultiGzDecoder::new(Vec::new());
    let mut decoding = false;
    while let Some(frame) = timeout(patience, body.frame()).await.map_err(|_| silence(patience))? {
        let Ok(bytes) = frame.context("the response broke off")?.into_data() else { continue };
        if !gzip {
            sink.write_all(&bytes).context(STORING)?;
            continue;
        }
        decoding = true;
        // Small pieces keep the expanded form small too.
        for piece in bytes.chunks(4096) {
            decoder.write_all(piece).context("the response is not valid gzip")?;
            sink.write_all(&std::mem::take(decoder.get_mut())).context(STORING)?;
        }
    }
    if decoding {
        sink.write_all(&decoder.finish().context("the response is not valid gzip")?).context(STORING)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::is_exempt;

    #[test]
    fn no_proxy_matches_whole_labels() {
        let list = "localhost, .lab.test,db:5432";
        assert!(
            is_exempt(list, "a.lab.test", 80)
                && is_exempt(list, "lab.test", 80)
                && is_exempt(list, "db", 5432)
        );
        assert!(!is_exempt(list, "mylab.test", 80) && !is_exempt(list, "db", 80) && !is_exempt("", "db", 80));
    }
}
