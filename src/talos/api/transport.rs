//! gRPC calls over one TLS connection, each with a deadline.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use http::uri::PathAndQuery;
use hyper_util::rt::TokioIo;
use prost::Message;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::{Instant, timeout, timeout_at};
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};
use tonic_prost::ProstCodec;

use super::address::DEFAULT_PORT;
use super::{Address, Cause, Failure, Reply, tls};

const LARGEST_MESSAGE: usize = 32 << 20;
const GREETING_DEADLINE: Duration = Duration::from_secs(3);

/// Never reconnects: after a reboot, the node must prove who it is again.
#[derive(Clone)]
pub(super) struct Transport {
    grpc: Grpc<Channel>,
    pub node: Arc<Address>,
    /// The control plane at the other end of the connection, if that is not the node.
    pub relay: Option<Arc<Address>>,
}

impl Transport {
    pub async fn open(address: &Address, config: Arc<rustls::ClientConfig>) -> Reply<Self> {
        let mut stream = BufReader::new(tls::open(address, config).await?);
        // Under TLS 1.3 a refused client certificate shows only on the first read, and hyper hides the alert.
        if let Ok(Err(error)) = timeout(GREETING_DEADLINE, stream.fill_buf()).await {
            return Err(Failure::from_io(&error));
        }
        let mut stream = Some(TokioIo::new(stream));
        let connector = tower::service_fn(move |_| {
            std::future::ready(stream.take().ok_or_else(|| io::Error::from(io::ErrorKind::ConnectionReset)))
        });
        let authority = address.authority(address.port());
        let origin = format!("https://{authority}").parse().map_err(Failure::garbled)?;
        // With `https` here, tonic would add a second layer of TLS.
        let endpoint = Endpoint::from_shared(format!("http://{authority}")).map_err(Failure::garbled)?;
        let channel = endpoint.origin(origin).connect_with_connector(connector).await.map_err(lost)?;
        let grpc = Grpc::new(channel).max_decoding_message_size(LARGEST_MESSAGE);
        Ok(Self { grpc, node: address.clone().into(), relay: None })
    }

    pub fn passing_on_to(&self, node: &Address) -> Option<Self> {
        let relay = Some(self.node.clone());
        (node.port() == DEFAULT_PORT).then(|| Self {
            grpc: self.grpc.clone(),
            node: node.clone().into(),
            relay,
        })
    }

    /// A call with one reply. On the wire that is a stream of one message.
    pub async fn unary<R: Message + Default + 'static>(
        &self,
        method: &'static str,
        request: impl Message + 'static,
        limit: Duration,
    ) -> Reply<R> {
        let mut replies = self.stream(method, request, limit).await?;
        match (replies.next().await?, replies.next().await?) {
            (Some(reply), None) => Ok(reply),
            _ => Err(Failure::garbled(format_args!("{method} did not give one message"))),
        }
    }

    /// A call that sends a stream, and whose reply says nothing. It is for control planes, which are never relayed.
    pub async fn upload(
        &self,
        method: &'static str,
        pieces: impl futures_util::Stream<Item: Message + 'static> + Send + 'static,
        limit: Duration,
    ) -> Reply<()> {
        let mut grpc = self.grpc.clone();
        let call = async {
            grpc.ready().await.map_err(lost)?;
            let (request, path) = (tonic::Request::new(pieces), PathAndQuery::from_static(method));
            let response = grpc.client_streaming(request, path, ProstCodec::default()).await;
            response.map(tonic::Response::into_inner).map_err(Failure::from_status)
        };
        timeout(limit, call).await.map_err(|_| late(limit))?
    }

    /// `limit` covers the whole stream.
    pub async fn stream<R: Message + Default + 'static>(
        &self,
        method: &'static str,
        request: impl Message + 'static,
        limit: Duration,
    ) -> Reply<Replies<R>> {
        let deadline = Instant::now() + limit;
        let mut grpc = self.grpc.clone();
        let call = async {
            grpc.ready().await.map_err(lost)?;
            let path = PathAndQuery::from_static(method);
            let mut request = tonic::Request::new(request);
            // With `node`, unlike `nodes`, the replies and errors are the node's own.
            if self.relay.is_some() {
                request.metadata_mut().insert("node", self.node.host().parse().map_err(Failure::garbled)?);
            }
            let response = grpc.server_streaming(request, path, ProstCodec::default()).await;
            response.map_err(|status| match &self.relay {
                Some(relay) => Failure::from_relayed_status(status, relay),
                None => Failure::from_status(status),
            })
        };
        let response = timeout_at(deadline, call).await.map_err(|_| late(limit))??;
        Ok(Replies { stream: response.into_inner(), deadline, limit })
    }
}

pub(super) struct Replies<R> {
    stream: tonic::Streaming<R>,
    deadline: Instant,
    limit: Duration,
}

impl<R: Message> Replies<R> {
    pub async fn next(&mut self) -> Reply<Option<R>> {
        // `timeout_at` alone would never stop a stream that always has more.
        if Instant::now() > self.deadline {
            return Err(late(self.limit));
        }
        let message = timeout_at(self.deadline, self.stream.message()).await;
        message.map_err(|_| late(self.limit))?.map_err(Failure::from_status)
    }

    /// For streams that are small by nature.
    pub async fn all(mut self) -> Reply<Vec<R>> {
        let (mut messages, mut size) = (Vec::new(), 0);
        while let Some(message) = self.next().await? {
            size += size_of::<R>() + message.encoded_len();
            if size > LARGEST_MESSAGE {
                return Err(Failure::garbled("it is larger than 32 MiB"));
            }
            messages.push(message);
        }
        Ok(messages)
    }
}

fn lost(error: tonic::transport::Error) -> Failure {
    Failure::new(Cause::Silence, format!("the connection was lost: {error}"))
}

fn late(limit: Duration) -> Failure {
    Failure::new(Cause::Silence, format!("no reply within {} s", limit.as_secs()))
}
