//! A small web server on loopback, with and without TLS, which also acts as a proxy to itself.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;
use sha2::Digest;
use tokio::net::TcpSocket;

/// The content of `/file`.
pub const FILE: &str = "downloaded\n";

pub struct WebServer {
    pub http_port: u16,
    pub https_port: u16,
    /// Reserved, but nothing listens.
    pub closed_port: u16,
    /// Self-signed for 127.0.0.1, as PEM.
    pub certificate: String,
    stopped: Arc<AtomicBool>,
    _reservation: TcpSocket,
}

impl WebServer {
    pub fn start() -> Self {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
        #[expect(deprecated, reason = "ring is the only provider built, so there is nothing to choose")]
        let config = ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key);
        let config = Arc::new(config.unwrap());
        let stopped = Arc::new(AtomicBool::new(false));
        let https_port = listen(&stopped, move |socket| {
            let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            answer(&mut stream)?;
            stream.conn.send_close_notify();
            stream.flush()
        });
        let http_port = listen(&stopped, move |mut socket| {
            if answer(&mut socket)? == "CONNECT" {
                let mut inner = TcpStream::connect((Ipv4Addr::LOCALHOST, https_port))?;
                let (mut from, mut to) = (socket.try_clone()?, inner.try_clone()?);
                thread::spawn(move || io::copy(&mut from, &mut to));
                io::copy(&mut inner, &mut socket)?;
            }
            Ok(())
        });
        let reservation = TcpSocket::new_v4().unwrap();
        reservation.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let closed_port = reservation.local_addr().unwrap().port();
        Self {
            http_port,
            https_port,
            closed_port,
            certificate: identity.cert.pem(),
            stopped,
            _reservation: reservation,
        }
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        for port in [self.http_port, self.https_port] {
            // This wakes the listener.
            let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, port));
        }
    }
}

fn listen(
    stopped: &Arc<AtomicBool>,
    serve: impl Fn(TcpStream) -> io::Result<()> + Clone + Send + 'static,
) -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (port, stopped) = (listener.local_addr().unwrap().port(), stopped.clone());
    thread::spawn(move || {
        for socket in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
            let serve = serve.clone();
            thread::spawn(move || serve(socket));
        }
    });
    port
}

/// Answers one request, and returns its method.
fn answer(stream: &mut (impl Read + Write)) -> io::Result<String> {
    let mut reader = BufReader::new(&mut *stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ');
    let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let header = |name: &str| {
        head.iter()
            .filter_map(|line| line.split_once(": "))
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    };
    let mut sent = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut sent)?;

    let text = |status, headers: &str, body: &str| (status, headers.to_owned(), body.as_bytes().to_vec());
    let (status, headers, body) = match target.split('?').next().unwrap_or_default() {
        _ if method == "CONNECT" => {
            return stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").map(|()| method.to_owned());
        }
        "/file" if header("if-modified-since").is_some() => text("304 Not Modified", "", ""),
        "/file" | "/" => text("200 OK", "Content-Type: text/plain\r\nSet-Cookie: seen=1; Path=/\r\n", FILE),
        _ if let Some(size) = target.strip_prefix("/zeros/").and_then(|size| size.parse().ok()) => {
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {size}\r\n\r\n")?;
            return io::copy(&mut io::repeat(0).take(size), stream).map(|_| method.to_owned());
        }
        "/named" => text("200 OK", "Content-Disposition: attachment; filename=\"../given.txt\"\r\n", FILE),
        "/sums" => {
            text("200 OK", "", &format!("00  other\n{}  file\n", hex::encode(sha2::Sha256::digest(FILE))))
        }
        "/moved" => text("302 Found", "Location: /echo\r\n", ""),
        "/kept" => text("307 Temporary Redirect", "Location: /echo\r\n", ""),
        "/circle" => text("302 Found", "Location: /circle\r\n", ""),
        "/elsewhere" => {
            let port = header("host").and_then(|host| host.rsplit(':').next()).unwrap_or_default();
            text("302 Found", &format!("Location: http://localhost:{port}/echo\r\n"), "")
        }
        "/private" if header("authorization").is_none() => {
            text("401 Unauthorized", "WWW-Authenticate: Basic realm=\"lab\"\r\n", "")
        }
        "/missing" => {
            text("404 Not Found", "Content-Type: application/problem+json\r\n", r#"{"reason": "gone"}"#)
        }
        "/forged" => text("200 OK", "Ansible-Facts: forged\r\nChanged: true\r\n", ""),
        "/gzip" => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
            encoder.write_all(FILE.as_bytes())?;
            ("200 OK", "Content-Encoding: gzip\r\n".to_owned(), encoder.finish()?)
        }
        "/short" => {
            return stream
                .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf")
                .map(|()| method.to_owned());
        }
        "/silent" => return stream.read(&mut [0]).map(|_| method.to_owned()),
        _ => {
            let headers = ["content-type", "authorization", "user-agent", "x-token"]
                .map(|name| (name.to_owned(), json!(header(name))));
            let echo = json!({"method": method, "target": target, "body": String::from_utf8_lossy(&sent), "headers": serde_json::Map::from_iter(headers)});
            text("200 OK", "Content-Type: application/json\r\n", &echo.to_string())
        }
    };
    write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n{headers}\r\n",
        body.len()
    )?;
    stream.write_all(if method == "HEAD" { &[] } else { &body })?;
    Ok(method.to_owned())
}
