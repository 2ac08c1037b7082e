//! gRPC over TLS on a machine's port 50000, with apid's routing and the lab's mishaps.

use std::sync::Arc;

use bytes::Bytes;
use h2::RecvStream;
use h2::server::SendResponse;
use http::{HeaderMap, Request, Response};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::api::{self, Call};
use super::machine::{Mishap, Stage};
use super::network;
use super::pki::{self, Listener};
use super::wire::{Answer, Code, Message, Status, message, refuse};
use super::world::Shared;

pub const PORT: u16 = 50000;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// Keeps the machine's port as its `listener` says. Each change drops every connection.
pub async fn serve(shared: Shared, index: usize) {
    let mut wanted = shared.lock().machines[index].listener.subscribe();
    loop {
        let listener = wanted.borrow_and_update().clone();
        let accept = async {
            let Some(listener) = listener else { return std::future::pending().await };
            assert!(
                listener.address.is_loopback(),
                "a config gave a lab node the address {}",
                listener.address
            );
            let socket = bind(listener.address, PORT).await;
            shared.lock().machines[index].listening = true;
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = socket.accept().await {
                while connections.try_join_next().is_some() {}
                connections.spawn(converse(shared.clone(), index, listener.clone(), stream));
            }
        };
        tokio::select! {
            () = accept => panic!("the Talos lab cannot accept connections"),
            _ = wanted.changed() => {}
        }
    }
}

/// A child that another test is starting holds copies of all sockets for a moment, the old listener's too.
pub async fn bind(address: std::net::IpAddr, port: u16) -> TcpListener {
    for _ in 0..1000 {
        match TcpListener::bind((address, port)).await {
            Err(error) if error.kind() == std::io::ErrorKind::AddrInUse => {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
            bound => return bound.unwrap(),
        }
    }
    panic!("port {port} of {address} stays in use");
}

#[derive(Clone)]
struct Connection {
    shared: Shared,
    index: usize,
    /// None in maintenance mode, where nobody shows a certificate.
    roles: Option<Vec<String>>,
    cut: Arc<Notify>,
}

async fn converse(shared: Shared, index: usize, listener: Listener, stream: TcpStream) -> Option<()> {
    // A firewall drops the packets of new connections, and lets those that are open go on.
    if !network::admits(&shared.lock().machines[index], stream.peer_addr().ok()?.ip()) {
        return tokio::io::copy(&mut { stream }, &mut tokio::io::sink()).await.ok().map(drop);
    }
    stream.set_nodelay(true).ok()?;
    let stream = tokio_rustls::TlsAcceptor::from(listener.tls).accept(stream).await.ok()?;
    let roles = stream.get_ref().1.peer_certificates().map(|chain| pki::roles(&chain[0]));
    let connection = Connection { shared, index, roles, cut: Arc::default() };
    let mut requests = h2::server::handshake(stream).await.ok()?;
    let mut calls = JoinSet::new();
    loop {
        tokio::select! {
            request = requests.accept() => {
                let (request, respond) = request?.ok()?;
                calls.spawn(connection.clone().handle(request, respond));
            }
            () = connection.cut.notified() => return None,
        }
    }
}

impl Connection {
    async fn handle(self, request: Request<RecvStream>, respond: SendResponse<Bytes>) -> Option<()> {
        let (head, mut body) = request.into_parts();
        let mut frame = Vec::new();
        while let Some(piece) = body.data().await {
            let piece = piece.ok()?;
            body.flow_control().release_capacity(piece.len()).ok()?;
            frame.extend(piece);
        }
        let (path, request) = (head.uri.path().to_owned(), join(&frame)?);
        let header = |name| head.headers.get(name).map(|value| value.to_str().unwrap().to_owned());
        let fan_out = header("nodes").filter(|_| self.roles.is_some());
        if fan_out.is_some() && path.starts_with("/cosi.") {
            let text = "one-2-many proxying is not supported for COSI methods";
            return send(respond, refuse(Code::InvalidArgument, text));
        }
        let answer = match self.route(fan_out.clone().or(header("node"))) {
            Ok(index) => self.answer(Call { index, path, request, roles: self.roles.clone() }).await,
            Err(status) => return send(respond, Err(status)),
        };
        let is_stream = head.uri.path().rsplit('/').next().is_some_and(api::is_stream);
        send(respond, wrap(answer, fan_out, is_stream))
    }

    fn route(&self, target: Option<String>) -> Result<usize, Status> {
        match target.filter(|_| self.roles.is_some()) {
            Some(target) => network::route(&mut self.shared.lock(), self.index, &target),
            None => Ok(self.index),
        }
    }

    async fn answer(&self, call: Call) -> Result<Answer, Status> {
        let (index, method) = (call.index, call.method().to_owned());
        let mishap = {
            let mishaps = &mut self.shared.lock().machines[index].faults.mishaps;
            mishaps.iter().position(|(name, _)| *name == method).map(|at| mishaps.remove(at).1)
        };
        let answer = match &mishap {
            Some(Mishap::Refuse(status)) => Err(status.clone()),
            Some(Mishap::LoseRequest | Mishap::Hang) => refuse(Code::Unavailable, "never sent"),
            _ => {
                let shared = self.shared.clone();
                tokio::task::spawn_blocking(move || api::answer(&shared, &call)).await.unwrap()
            }
        };
        match mishap {
            // It is the control plane's connection that breaks, and it says so.
            Some(Mishap::LoseRequest | Mishap::LoseReply) if index != self.index => {
                return refuse(Code::Unavailable, "error reading from server: EOF");
            }
            Some(Mishap::LoseRequest | Mishap::LoseReply) => self.cut.notify_one(),
            Some(Mishap::Hang | Mishap::HangAfterActing) => self.shared.lock().note(index, "hangs"),
            _ if self.shared.lock().machines[index].stage == Stage::Off => self.cut.notify_one(),
            _ => return answer,
        }
        std::future::pending().await
    }
}

/// The messages of a request. Those of an upload read as one whose fields repeat.
fn join(mut frames: &[u8]) -> Option<Message> {
    let mut joined = message();
    while let Some(([_, length @ ..], rest)) = frames.split_first_chunk::<5>() {
        let (content, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        joined.0.extend(content);
        frames = rest;
    }
    Some(joined)
}

/// Under the `nodes` header, a node's failure travels as metadata in a call that succeeds.
fn wrap(
    answer: Result<Answer, Status>,
    node: Option<String>,
    is_stream: bool,
) -> Result<Vec<Message>, Status> {
    let metadata = node.map(|node| message().with(1, node));
    let label = |item: Message| Message([message().with_each(1, &metadata).0, item.0].concat());
    match (answer, &metadata) {
        (Ok(Answer::Item(item)), _) => Ok(vec![message().with(1, label(item))]),
        (Ok(Answer::Stream(items)), _) => Ok(items.into_iter().map(label).collect()),
        (Ok(Answer::Plain(messages)), _) => Ok(messages),
        (Err(status), None) => Err(status),
        (Err(Status(code, text)), Some(metadata)) => {
            let status = message().with_number(1, code as u64).with(2, &text);
            let item = message().with(1, metadata.clone().with(2, text).with(3, status));
            Ok(vec![if is_stream { item } else { message().with(1, item) }])
        }
    }
}

fn send(mut respond: SendResponse<Bytes>, answer: Result<Vec<Message>, Status>) -> Option<()> {
    let head = Response::builder().header("content-type", "application/grpc");
    match answer {
        Ok(messages) => {
            let mut body = respond.send_response(head.body(()).unwrap(), false).ok()?;
            for Message(bytes) in messages {
                body.send_data(
                    [&[0][..], &(bytes.len() as u32).to_be_bytes(), &bytes].concat().into(),
                    false,
                )
                .ok()?;
            }
            body.send_trailers(HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())])).ok()
        }
        Err(Status(code, text)) => {
            let text = utf8_percent_encode(&text, ESCAPED).to_string();
            let head = head.header("grpc-status", code as u16).header("grpc-message", text);
            respond.send_response(head.body(()).unwrap(), true).ok().map(drop)
        }
    }
}
