//! Somebody else's cluster. It says that it is healthy, and fails the test if it is asked for anything more.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use crate::support::Project;

pub struct Stranger {
    address: SocketAddr,
    certificate: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Stranger {
    pub fn start() -> Self {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
        #[expect(deprecated, reason = "ring is the one provider that rplay is built with")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let tls = tls.unwrap().with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key);
        let (tls, listener) = (Arc::new(tls.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
        let (address, requests) = (listener.local_addr().unwrap(), Arc::default());
        let log = Arc::downgrade(&requests);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| log.strong_count() > 0) {
                let (tls, log) = (tls.clone(), log.clone());
                std::thread::spawn(move || answer(stream, tls, &log));
            }
        });
        Self { address, certificate: identity.cert.pem(), requests }
    }

    /// Its one context is `work`.
    pub fn kubeconfig(&self) -> Json {
        let authority = BASE64_STANDARD.encode(&self.certificate);
        let cluster =
            json!({"server": format!("https://{}", self.address), "certificate-authority-data": authority});
        json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "work",
            "clusters": [{"name": "work", "cluster": cluster}],
            "users": [{"name": "work", "user": {"token": "work"}}],
            "contexts": [{"name": "work", "context": {"cluster": "work", "user": "work"}}],
        })
    }

    /// Makes it the cluster that kubectl and Helm use when they are told nothing.
    pub fn become_default_of(&self, project: &Project) {
        project.write("../home/.kube/config", self.kubeconfig().to_string());
    }

    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    #[track_caller]
    pub fn assert_untouched(&self) {
        assert_eq!(self.take_requests(), [""; 0], "requests went to a cluster that is not the site's");
    }
}

impl Drop for Stranger {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.assert_untouched();
        }
        // With the log gone, the next connection ends the thread.
        self.requests = Arc::default();
        let _ = TcpStream::connect(self.address);
    }
}

fn answer(stream: TcpStream, tls: Arc<rustls::ServerConfig>, log: &Weak<Mutex<Vec<String>>>) -> Option<()> {
    let mut stream =
        BufReader::new(rustls::StreamOwned::new(rustls::ServerConnection::new(tls).ok()?, stream));
    let head: Vec<_> =
        (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let status = if head.first()?.starts_with("GET /healthz") {
        "200 OK"
    } else {
        log.upgrade()?.lock().unwrap().push(head[0].clone());
        "403 Forbidden"
    };
    let stream = stream.get_mut();
    write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 2\r\n\r\nok").ok()?;
    stream.flush().ok()
}
