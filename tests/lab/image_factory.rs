//! A stand-in for the Talos image factory's schematic endpoint. Like the real one it names a schematic
//! by its SHA-256, but it hashes the text as sent, and knows one extension that does not exist.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

/// A schematic that names this extension is refused.
pub const UNKNOWN_EXTENSION: &str = "siderolabs/no-such-extension";

pub struct ImageFactory {
    address: SocketAddr,
    schematics: Arc<Mutex<Vec<String>>>,
    stopping: Arc<AtomicBool>,
}

impl ImageFactory {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let factory = Self {
            address: listener.local_addr().unwrap(),
            schematics: Arc::default(),
            stopping: Arc::default(),
        };
        let (schematics, stopping) = (factory.schematics.clone(), factory.stopping.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopping.load(Ordering::SeqCst)) {
                // A client that hangs up early is no fault of the server's.
                let _ = answer(&stream, &schematics);
            }
        });
        factory
    }

    /// For talconfig's `imageFactory.registryURL`, with `protocol: http`.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Every schematic accepted so far.
    pub fn schematics(&self) -> Vec<String> {
        self.schematics.lock().unwrap().clone()
    }
}

impl Drop for ImageFactory {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

fn answer(mut stream: &TcpStream, schematics: &Mutex<Vec<String>>) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length =
        head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    let (status, reply) = if !head.first().is_some_and(|line| line.starts_with("POST /schematics ")) {
        ("404 Not Found", "not found".to_owned())
    } else if body.contains(UNKNOWN_EXTENSION) {
        ("400 Bad Request", "unknown extension".to_owned())
    } else {
        let reply = format!(r#"{{"id":"{}"}}"#, hex::encode(Sha256::digest(&body)));
        schematics.lock().unwrap().push(body);
        ("201 Created", reply)
    };
    write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{reply}", reply.len())
}
